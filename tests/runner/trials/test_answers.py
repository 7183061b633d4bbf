from fimbench.runner.trials.answers import Answer, load_or_compute


def test_only_an_identical_file_of_the_same_job_reuses_an_answer(tmp_path):
    path = tmp_path / "output.txt"

    def get_digest(content, job_key, computed_digest):
        path.write_bytes(content)
        answer = load_or_compute(path, job_key, tmp_path, lambda: Answer({1: 1}, computed_digest))
        return answer.digest

    content = b"1 (5)\n" * 100_000
    assert get_digest(content, "job", "first") == "first"
    assert get_digest(content, "job", "second") == "first"
    assert get_digest(content[:-3] + b"6)\n", "job", "last line differs") == "last line differs"
    assert get_digest(content, "other job", "other") == "other"
