import subprocess

import pytest


@pytest.fixture
def commit():
    """Makes the project a git repository, and gives a function that commits all of it."""

    def git(*arguments):
        identity = ["-c", "user.name=test", "-c", "user.email=test@example.com"]
        subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)

    def commit_all():
        git("add", "--all")
        git("commit", "--allow-empty", "--message", "Change")

    git("init", "--initial-branch=main")
    return commit_all
