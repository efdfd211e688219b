"""Standard output and error that cannot crash the command or change a gate's exit code."""

import errno
import io
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

from council_flow.cli.output import in_github_actions, say

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer


class _Sink(io.FileIO):
    """A pipe or file that remembers its first failure, and discards whatever comes after."""

    failure: OSError | None = None

    def write(self, data: "ReadableBuffer", /) -> int:
        """Write the data. From the first `OSError` on, which is kept in `failure`, only pretend to."""
        if not self.failure:
            try:
                return super().write(data)
            except OSError as error:
                self.failure = error
        # Claim that it was all written, so that the buffer above does not try again.
        return memoryview(data).nbytes

    def isatty(self) -> bool:
        """Return `False` always, even over a terminal that a CI job was given."""
        return False


def _guard(name: str) -> _Sink | None:
    """Replace `sys.stdout` or `sys.stderr`, as `name` says, with a stream whose writes cannot fail.

    Return its `_Sink`, or `None` if the stream was not replaced: it is a terminal outside GitHub Actions, or
    is not the process's own. A text stream is also set to escape what it cannot encode and, unless it is a
    terminal, to UTF-8.
    """
    stream: Any = getattr(sys, name)
    if not isinstance(stream, io.TextIOWrapper):
        return None
    # Windows would write a file or a pipe in a legacy code page. A terminal keeps the encoding that it shows.
    encoding = stream.encoding if stream.isatty() else "utf-8"
    stream.reconfigure(encoding=encoding, errors="backslashreplace")
    # A job's log is no screen, even where a container gives the job a terminal.
    if stream is not getattr(sys, f"__{name}__") or (stream.isatty() and not in_github_actions()):
        return None
    sink = _Sink(stream.fileno(), "w", closefd=False)
    guarded = io.TextIOWrapper(io.BufferedWriter(sink), stream.encoding, stream.errors, line_buffering=True)
    setattr(sys, name, guarded)
    return sink


@contextmanager
def guarded_streams() -> Iterator[None]:
    """Keep a failed write to standard output or error from stopping the block.

    If standard output failed, exit code 0 becomes 1, and any other code is kept.
    """
    stdout = _guard("stdout")
    _guard("stderr")
    try:
        yield
    except SystemExit as ending:
        if stdout and not sys.stdout.closed:
            sys.stdout.flush()
        if not (stdout and stdout.failure):
            raise
        if stdout.failure.errno != errno.EPIPE:  # A reader such as `head` leaves on purpose.
            say(f"error: cannot write to standard output: {stdout.failure.strerror}; send it somewhere else")
        sys.exit(ending.code or 1)
