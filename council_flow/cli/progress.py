"""Progress on standard error: live on a terminal, plain lines elsewhere."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import IO, Any, cast

from council_flow import Observer
from council_flow.cli.output import say


class _Screen:
    """Standard error on a terminal, whose closing must not end a run whose calls are being paid for."""

    def __init__(self) -> None:
        self._stream = sys.stderr
        self._shown = [stream.fileno() for stream in (sys.stdout, sys.stderr) if stream.isatty()]

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)

    def write(self, text: str) -> None:
        with contextlib.suppress(OSError):
            self._stream.write(text)

    def flush(self) -> None:
        with contextlib.suppress(OSError):
            self._stream.flush()

    def release(self) -> None:
        """If the terminal has gone, discard whatever else is printed there, so that the exit code holds."""
        for descriptor in self._shown:
            if not os.isatty(descriptor):
                nowhere = os.open(os.devnull, os.O_WRONLY)
                os.dup2(nowhere, descriptor)
                os.close(nowhere)


@contextlib.contextmanager
def watching() -> Iterator[Observer]:
    if not sys.stderr.isatty():
        yield Observer(say)
        return
    from council_flow.cli.live import LiveView

    screen = _Screen()
    view = LiveView(cast("IO[str]", screen))
    try:
        with view.live:
            yield view
    finally:
        screen.release()
