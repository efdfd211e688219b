"""What differs on Windows, simulated by telling the one module that asks that it runs there."""

import errno
import os
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest

from council_flow import posix
from council_flow.errors import StorageError
from council_flow.files import write_atomic
from council_flow.providers.agents.doctor import examine_agents


@pytest.fixture
def windows(monkeypatch):
    monkeypatch.setattr(posix, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setenv("PATHEXT", ".COM;.EXE;.BAT;.CMD")


def test_programs_come_from_path_alone(windows, project, tmp_path_factory, monkeypatch):
    installed = tmp_path_factory.mktemp("bin")
    for planted in ("claude.bat", "git.exe"):
        (project / planted).write_text("#!/bin/sh\n: > ran\n")
        (project / planted).chmod(0o755)
    (installed / "git.exe").touch()
    monkeypatch.setenv("PATH", os.pathsep.join(["", ".", str(installed)]))
    assert posix.find_program("git") == posix.find_program("git.exe") == str(installed / "git.exe")
    assert examine_agents(project)["claude-cli"]["path"] is None
    assert posix.command_for("git") == str(installed / "git.exe")
    with pytest.raises(FileNotFoundError):
        posix.command_for("claude")


def test_windows_is_told_not_to_search_the_current_directory(windows, monkeypatch):
    monkeypatch.setenv("NoDefaultCurrentDirectoryInExePath", "")
    posix.ignore_programs_in_current_directory()
    assert os.environ["NoDefaultCurrentDirectoryInExePath"] == "1"  # noqa: SIM112


def test_redirected_output_is_utf_8_whatever_the_code_page():
    topic = "Café → 東京?"
    command = [sys.executable, "-m", "council_flow", "run", "quick", topic, "--dry-run", "-m", "openai:m"]
    done = subprocess.run(command, env={**os.environ, "PYTHONIOENCODING": "cp1252"}, capture_output=True)
    assert topic in done.stdout.decode("utf-8")


def test_a_file_that_is_open_in_excel_says_so(windows, project, monkeypatch):
    def refuse(source, target):
        raise PermissionError(errno.EACCES, "Access is denied")

    (project / "results.csv").write_text("old")
    monkeypatch.setattr(Path, "replace", refuse)
    with pytest.raises(StorageError) as refusal:
        write_atomic(project / "results.csv", "new")
    assert refusal.value.help.startswith("close the file") and "disk space" not in refusal.value.help
    assert [file.read_text() for file in project.iterdir()] == ["old"]


def test_a_directory_lock_leaves_no_file_in_it(windows, project):
    with posix.waiting_for_directory(project):
        assert list(project.iterdir()) == []
