"""Making the blocking twin of an async function, for callers that have no event loop or cannot await."""

import contextlib
import functools
from collections.abc import Callable, Coroutine
from typing import Any, ParamSpec, TypeVar

P = ParamSpec("P")
T = TypeVar("T")


def blocking(function: Callable[P, Coroutine[Any, Any, T]]) -> Callable[P, T]:
    """Make a blocking version of an `..._async` function, with the same arguments and no `_async` suffix."""

    @functools.wraps(function)
    def twin(*args: P.args, **kwargs: P.kwargs) -> T:
        """Run the coroutine to its end, on another thread if this one already has a running loop."""
        import asyncio

        try:
            asyncio.get_running_loop()
        except RuntimeError:
            pass
        else:
            return _on_another_thread(function(*args, **kwargs))
        return asyncio.run(function(*args, **kwargs))

    twin.__name__ = function.__name__.removesuffix("_async")
    twin.__qualname__ = function.__qualname__.removesuffix("_async")
    return twin


def _on_another_thread(work: Coroutine[Any, Any, T]) -> T:
    """Run a coroutine on a new thread and return its result.

    This is for a caller whose thread already has a running loop, as a notebook's does. An interrupt cancels
    the work and waits for that, so nothing goes on spending behind the caller's back.
    """
    import asyncio
    from concurrent.futures import ThreadPoolExecutor, wait

    loop = asyncio.new_event_loop()
    task = loop.create_task(work)

    def drive() -> T:
        with asyncio.Runner(loop_factory=lambda: loop) as runner:
            return runner.run(asyncio.wait_for(task, None))

    with ThreadPoolExecutor(1) as thread:
        try:
            outcome = thread.submit(drive)
            # A signal that the system hands to another thread does not end a wait that has no time limit.
            while not outcome.done():
                wait([outcome], timeout=0.1)
            return outcome.result()
        except KeyboardInterrupt:
            with contextlib.suppress(RuntimeError):  # The loop has closed, so the work is over.
                loop.call_soon_threadsafe(task.cancel)
            raise
