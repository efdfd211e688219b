"""Every call that only POSIX systems have, each with the nearest thing elsewhere."""

import contextlib
import errno
import os
import shutil
import signal
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import IO, TYPE_CHECKING

if TYPE_CHECKING:
    from subprocess import Popen

if sys.platform == "win32":
    import msvcrt
else:
    import fcntl


def ignore_programs_in_current_directory() -> None:
    """Stop Windows from looking for a program in the current directory, which may be a stranger's project.

    This holds for whatever this process and its children start by name, such as git or the user's editor.
    """
    if sys.platform == "win32":
        os.environ["NoDefaultCurrentDirectoryInExePath"] = "1"  # noqa: SIM112


# This runs on import, so that it covers the Python API as well as the command.
ignore_programs_in_current_directory()


def find_program(name: str) -> str | None:
    """Return the absolute path of a program on `PATH`, or `None` if it is not there."""
    if sys.platform != "win32" or Path(name).name != name:
        found = shutil.which(name)
        return str(Path(found).absolute()) if found else None
    # On Windows, Python 3.11's `shutil.which` always looks in the current directory first.
    extensions = (os.environ.get("PATHEXT") or ".COM;.EXE;.BAT;.CMD").lower().split(";")
    if name.lower().endswith(tuple(filter(None, extensions))):
        file_names = [name]
    else:
        file_names = [name + extension for extension in extensions if extension]
    for entry in os.get_exec_path():
        folder = Path(entry.strip('"'))
        if not folder.is_absolute():  # An empty entry would mean the current directory.
            continue
        for file_name in file_names:
            if os.path.isfile(folder / file_name):  # noqa: PTH113 (never raises)
                return str(folder / file_name)
    return None


def command_for(name: str) -> str:
    """Return the command to give a library that starts a program by name.

    On Windows a bare name becomes its absolute path on `PATH`, so that the library does not search the
    current directory, and `FileNotFoundError` is raised if it is not there. Otherwise the name is unchanged.
    """
    if sys.platform != "win32" or Path(name).name != name:
        return name
    found = find_program(name)
    if found is None:
        raise FileNotFoundError(errno.ENOENT, "No such program on PATH", name)
    return found


def may_be_open_elsewhere(error: OSError) -> bool:
    """Tell whether a write may have failed because another program has the file open, as Windows forbids."""
    return sys.platform == "win32" and isinstance(error, PermissionError)


def sync_directory(path: Path) -> None:
    """Make a file's creation or renaming in this directory survive a power cut."""
    if sys.platform == "win32":
        return  # Windows cannot open a directory.
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def stop_signals() -> list[signal.Signals]:
    """List the signals that ask a process to stop. A closed terminal is one, unless under `nohup`."""
    if sys.platform == "win32" or signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:
        return [signal.SIGTERM]
    return [signal.SIGTERM, signal.SIGHUP]


def end_group(leader: "Popen[bytes]", *, force: bool) -> None:
    """Send SIGTERM, or SIGKILL with `force`, to a process's whole group, without waiting for it to end.

    The process must have been started in a session of its own. Windows has no such groups, so there it ends
    the one process.
    """
    if sys.platform == "win32":
        leader.kill()
        return
    # macOS answers "not permitted" for a group of zombies.
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(leader.pid, signal.SIGKILL if force else signal.SIGTERM)


def try_lock(file: IO[bytes], *, shared: bool = False) -> bool:
    """Lock an open file until it is closed. Return false at once if someone else's lock is in the way."""
    try:
        if sys.platform == "win32":
            # Its locks are never shared, and bar reading, so this one lies far past the end of the file.
            file.seek(2**31 - 2)
            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            fcntl.flock(file, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | fcntl.LOCK_NB)
    except (BlockingIOError, PermissionError):
        return False
    return True


@contextlib.contextmanager
def waiting_for_directory(path: Path) -> Iterator[None]:
    """Wait until nobody else has a directory locked, and lock it during the block. Leave no file in it.

    On POSIX, the block runs without a lock if the directory cannot be opened or locked.
    """
    with contextlib.ExitStack() as stack:
        if sys.platform == "win32":
            import hashlib
            import tempfile

            from filelock import FileLock

            # Windows cannot lock a directory, so a file in the user's own temporary folder is locked.
            digest = hashlib.sha256(os.fsencode(os.path.normcase(path.resolve()))).hexdigest()
            stack.enter_context(FileLock(Path(tempfile.gettempdir(), f"council-{digest}.lock")))
        else:
            with contextlib.suppress(OSError):  # A network file system may lock only files.
                descriptor = os.open(path, os.O_RDONLY)
                stack.callback(os.close, descriptor)
                fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield


def hold(file: IO[bytes]) -> None:
    """Lock an open file for as long as this process or any child keeps it open.

    Waits for any other holder. Does nothing on Windows, or where the file system has no locks.
    """
    if sys.platform != "win32":
        with contextlib.suppress(OSError):  # Where the file system has no locks, `is_held` says so.
            fcntl.flock(file, fcntl.LOCK_EX)


def is_held(path: Path) -> bool | None:
    """Tell whether the lock that `hold` took is still there, or return `None` where that cannot be told."""
    if sys.platform == "win32":
        return None
    try:
        with path.open("rb") as file:
            return not try_lock(file, shared=True)
    except OSError:
        return None


def physical_memory() -> int | None:
    """Return the bytes of memory that this machine has, or `None` where that cannot be told."""
    if sys.platform == "win32":
        return None
    return os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")
