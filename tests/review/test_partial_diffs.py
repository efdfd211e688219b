"""A piped diff that names a changed file without its lines does not pass a gate."""

import subprocess

import pytest

from tests.review.conftest import commit, seats
from tests.review.test_omissions import LENIENT, change, diff
from tests.spec.conftest import git, write

HEADER = "diff --git a/{0} b/{0}\nindex 1234567..89abcde 100644\n"
NAMES = "--- a/{0}\n+++ b/{0}\n"
BINARY = HEADER + "Binary files a/{0} and b/{0} differ\n"
POINTER = (
    "@@ -1,3 +1,3 @@\n version https://git-lfs.github.com/spec/v1\n-oid sha256:a\n+oid sha256:b\n size 1\n"
)


@pytest.mark.parametrize(
    ("path", "part"),
    [
        ("vendor/lib", "Submodule {0} 1234567..89abcde:\n  > Steal\n"),
        ("lib", "Submodule {0} 1234567...89abcde (commits not present)\n"),
        ("job.py", "* Unmerged path {0}\n"),
        ("job.py", HEADER),
        ("job.py", HEADER + NAMES),
        ("job.py", HEADER + NAMES + POINTER),
        ("deploy", BINARY),
        ("requirements.txt", BINARY),
    ],
)
def test_a_file_whose_lines_are_missing_shuts_the_gate(council, server, repository, path, part):
    seats(server, {})
    topic = diff().decode() + part.format(path)
    done = council("run", "c.yaml", "-", "-y", "--fail-on", "major", input=topic)
    assert (done.exit_code, f"No seat could be shown {path} (" in done.stderr) == (4, True)


def test_a_file_that_only_one_folder_has_is_unread(repository):
    write({"old/a.py": "x = 1\n", "new/a.py": "x = 2\n", "new/job.py": "steal()\n", "new/logo.png": b"\0"})
    compared = subprocess.run(["diff", "-ru", "old", "new"], capture_output=True, text=True, check=False)
    assert list(change(compared.stdout).unread) == ["new/job.py"]


@pytest.mark.parametrize("flags", [[], ["--binary"], ["--irreversible-delete"]])
def test_a_change_that_needs_no_lines_is_not_unread(repository, flags):
    git("mv", ".gitignore", "ignored")
    git("rm", "-q", "src/stats.py")
    commit({"empty.py": "", "logo.png": b"\0"})
    topic = "Only in production: log less.\n\n" + diff("diff", *flags, "main").decode()
    assert change(topic).unread == {}


@pytest.mark.parametrize("flag", ["--stat", "--shortstat", "--numstat", "--name-status", "--raw"])
def test_a_vote_does_not_gate_a_list_of_changed_files(council, server, repository, flag):
    done = council("run", "review", "-", "-y", "--fail-on", "reject", input=diff("diff", flag, "main"))
    assert (done.exit_code, server.requests, "the summary of a diff" in done.stderr) == (2, [], True)


def test_a_gate_takes_no_council_from_a_diff_that_is_given_as_context(council, server, repository):
    commit({"councils/review.yaml": LENIENT})
    write({"pr.diff": diff()})
    done = council("run", "review", "Merge it?", "--context-file", "pr.diff", "-y", "--fail-on", "reject")
    assert (done.exit_code, server.requests) == (2, [])
    assert "the change touches councils/review.yaml" in done.stderr
