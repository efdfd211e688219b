"""The command as a real process, on pipes or on a pseudo-terminal."""

import contextlib
import os
import pty
import re
import select
import subprocess
import sys
import termios
import time

PATIENCE = 120


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


@contextlib.contextmanager
def process(*arguments, before="", **streams):
    """`before` is Python that runs first."""
    code = f"{before}\nfrom council_flow.cli.main import main; main()"
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **streams}
    environment = {**os.environ, "TERM": "xterm", "COLUMNS": "100", "LINES": "30"}
    with subprocess.Popen(
        [sys.executable, "-c", code, *arguments],
        text=True,
        env=environment,
        start_new_session=True,
        **streams,
    ) as child:
        try:
            yield child
        finally:
            child.kill()


class Terminal:
    def __init__(self, child, descriptor):
        self.child, self.descriptor = child, descriptor
        self.raw, self._read_to = b"", 0

    @property
    def text(self):
        return re.sub(r"\x1b\[[\d;?]*[a-zA-Z]|\r", "", self.raw.decode(errors="replace"))

    def _read(self):
        if select.select([self.descriptor], [], [], 0.02)[0]:
            try:
                data = os.read(self.descriptor, 65536)
            except OSError:  # Linux, once the other end has closed.
                data = b""
            self.raw += data
            return bool(data)
        return True

    def expect(self, words):
        """What was shown from the last expectation to these words."""

        def shown():
            assert self._read() or words in self.text[self._read_to :], f"no {words!r} in:\n{self.text}"
            return words in self.text[self._read_to :]

        until(shown)
        start, self._read_to = self._read_to, self.text.index(words, self._read_to) + len(words)
        return self.text[start : self._read_to]

    def type(self, keys):
        os.write(self.descriptor, keys.encode())

    def hang_up(self):
        """Close the terminal, as closing its window does."""
        with open(os.devnull, "rb") as nothing:  # noqa: PTH123
            os.dup2(nothing.fileno(), self.descriptor, inheritable=False)

    def finish(self):
        until(lambda: not self._read())
        return self.child.wait(PATIENCE)


@contextlib.contextmanager
def terminal(*arguments, before=""):
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (30, 100))
    # Under nohup the command would inherit an ignored hang-up.
    controlling = (
        "import fcntl, signal, termios; fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
        f"signal.signal(signal.SIGHUP, signal.SIG_DFL)\n{before}"
    )
    try:
        with process(*arguments, before=controlling, stdin=theirs, stdout=theirs, stderr=theirs) as child:
            os.close(theirs)
            yield Terminal(child, ours)
    finally:
        os.close(ours)
