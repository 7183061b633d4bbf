import subprocess

import pytest


class Repository:
    def __init__(self, directory):
        self.directory = directory
        directory.mkdir()
        self.run_git("init", "--initial-branch=main")

    def run_git(self, *arguments):
        settings = "user.name=A", "user.email=a@example.org", "commit.gpgsign=false"
        options = [part for setting in settings for part in ("-c", setting)]
        command = ["git", "-C", self.directory, *options, *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, subject, files=frozendict()):
        for name, text in files.items():
            (self.directory / name).write_text(text, "utf-8")
        self.run_git("add", ".")
        self.run_git("commit", "--allow-empty", "-m", subject)
        return self.run_git("rev-parse", "HEAD")


@pytest.fixture
def repository(tmp_path):
    return Repository(tmp_path / "my library")
