"""The timeout of a call. It counts silence, so a reply that is still arriving is never cut off."""

import asyncio
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

KEEP_ALIVE_TIMEOUTS = 12
"""How many timeouts a call may last on keep-alives alone. Without a bound, a stuck server would hang it."""
_SECOND_LOOK_SECONDS = 0.1


class Heartbeat:
    """Records a call's signs of life. A provider may report them from any thread."""

    def __init__(self) -> None:
        self._progress_at = self._heard_at = time.monotonic()

    def progress(self) -> None:
        """Note that the work has advanced: more of the reply, of its reasoning or of the prompt was done."""
        self._progress_at = self._heard_at = time.monotonic()

    def keep_alive(self) -> None:
        """Note that the other side is still there, though it has shown no progress."""
        self._heard_at = time.monotonic()

    @asynccontextmanager
    async def timeout(self, seconds: float) -> AsyncIterator[None]:
        """Cancel the block with `TimeoutError` once the call has been silent for that many seconds.

        Keep-alives break the silence, but a call with no progress ends after `KEEP_ALIVE_TIMEOUTS` times as
        long.
        """
        loop = asyncio.get_running_loop()
        next_check: asyncio.TimerHandle

        def check(was_silent: bool) -> None:
            """Cancel the call if two checks in a row find it silent, or else schedule the next check."""
            nonlocal next_check
            deadline = min(self._heard_at + seconds, self._progress_at + KEEP_ALIVE_TIMEOUTS * seconds)
            seconds_left = deadline - time.monotonic()
            is_on_time = loop.time() - next_check.when() < _SECOND_LOOK_SECONDS
            if seconds_left > 0:
                next_check = loop.call_later(seconds_left, check, False)
            elif was_silent and is_on_time:
                cancellation.reschedule(loop.time())
            else:
                # A slow subscriber may have held up the event loop, with the reply waiting to be read.
                next_check = loop.call_later(_SECOND_LOOK_SECONDS, check, True)

        self.progress()
        async with asyncio.timeout(None) as cancellation:
            next_check = loop.call_later(seconds, check, False)
            try:
                yield
            finally:
                next_check.cancel()
