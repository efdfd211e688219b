"""Stopping cleanly when the process is told to."""

import signal

from council_flow.posix import stop_signals


def interrupt_on_stop_signals() -> None:
    """Install handlers that turn stop signals, such as SIGTERM, into Ctrl-C.

    Agent CLIs then end too, and a run records why it stopped.
    """
    for number in stop_signals():
        signal.signal(number, lambda *_: signal.raise_signal(signal.SIGINT))
    signal.signal(signal.SIGINT, signal.default_int_handler)
