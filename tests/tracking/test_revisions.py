from dataclasses import replace

import pytest

from fimbench.errors import InputError
from fimbench.mining.miner_config import Build, Dependencies, MinerConfig
from fimbench.tracking.revisions import list_commits, reject_working_tree_imports, track_entry

FUNCTION = MinerConfig("lib", "lib", python="entry.py:mine")


def test_a_range_follows_first_parents_from_the_branch_point(repository):
    repository.commit("base")
    repository.run_git("switch", "-c", "topic")
    repository.commit("on topic")
    repository.run_git("switch", "main")
    repository.commit("on main")

    def list_subjects(commit_range):
        return [commit.subject for commit in list_commits(repository.directory, commit_range)]

    assert list_subjects("main..topic") == ["base", "on topic"]
    repository.run_git("merge", "topic", "-m", "merge")
    assert list_subjects("main~2..") == ["base", "on main", "merge"]


def test_a_subject_may_be_empty_or_contain_a_carriage_return(repository):
    for subject in "first\rsecond", "":
        repository.run_git("commit", "--allow-empty", "--allow-empty-message", "-m", subject)
    commits = list_commits(repository.directory, "main~1..main")
    assert [commit.subject for commit in commits] == ["first second", ""]
    assert commits[-1].hash == repository.run_git("rev-parse", "HEAD")


@pytest.mark.parametrize(
    ("commit_range", "message"),
    [
        ("main", "must be OLD..NEW"),
        ("main~1...main", "must be OLD..NEW"),
        ("main..main~1", "has 0 commits"),
        ("v9..main", "no commit 'v9'"),
        ("--all..main", "no commit '--all'"),
    ],
)
def test_a_bad_range_is_refused(repository, commit_range, message):
    repository.commit("first")
    repository.commit("second")
    with pytest.raises(InputError, match=message):
        list_commits(repository.directory, commit_range)


def test_an_entry_is_pinned_by_its_source_or_its_requirement(repository):
    (repository.directory / "python").mkdir()
    commit, url = repository.commit("first"), repository.directory.as_uri()

    def pin(**keys):
        return track_entry(replace(FUNCTION, **keys), repository.directory).pin_to_commit(commit)

    assert pin().source == {"git": ".", "commit": commit}
    assert pin(source={"path": "python"}).source == {"git": "python", "commit": commit}
    assert pin(requires=["six==1.0", "."]).requires == ["six==1.0", f"git+{url}@{commit}"]
    assert pin(requires=["./python"]).requires == [f"git+{url}@{commit}#subdirectory=python"]
    assert pin(requires=[f"lib @ git+{url}@main"]).requires == [f"lib @ git+{url}@{commit}"]
    for keys in {"python": None, "use": "eclat"}, {"python": "../entry.py:mine"}:
        with pytest.raises(InputError, match="names no repository"):
            pin(**keys)


def test_an_import_from_the_working_tree_is_refused(repository):
    repository.commit("first", {"library.py": ""})
    dependencies = Dependencies.from_files([repository.directory / "library.py"], "")
    built = Build(*[""] * len(Build._fields))
    config = replace(FUNCTION, built=built, dependencies=dependencies)
    with pytest.raises(InputError, match="from the working tree"):
        reject_working_tree_imports(config, repository.directory)
