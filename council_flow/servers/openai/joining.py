"""Giving a request its run: the one that the same request began before, or else a new one.

Clients send no idempotency key, so a retry is known only by asking the same question. A small file for each
question names its run until the answer has been delivered, so that a retry also finds it after a restart.
An answer that is sent just as its client times out counts as delivered, and yet is lost. OpenAI's SDKs mark
their retries, so such a request still gets that answer.
"""

import asyncio
import contextlib
import hashlib
import secrets
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from council_flow import Plan
from council_flow.api import serving
from council_flow.errors import StorageError, UsageError
from council_flow.record import Record
from council_flow.servers.openai.chores import is_chore
from council_flow.servers.openai.question import Question
from council_flow.servers.service import ServerJob, Service

JOIN_SECONDS = 3600
"""How long after its last request a run with an undelivered answer is still joined."""


class _Undelivered(Record):
    """What the file of a question holds."""

    run: str
    failures: int = 0
    """How many requests have been told that the run failed."""


@dataclass
class _Askers:
    """The requests that wait for the answer to one question."""

    count: int = 0
    job: ServerJob | None = None
    turn: asyncio.Lock = field(default_factory=asyncio.Lock)
    """Held while one of them looks for the run, so that only the first makes a new one."""


class _Delivered:
    """The run that last answered each question, for as long as a retry may come."""

    def __init__(self) -> None:
        self._runs: OrderedDict[str, tuple[str, float]] = OrderedDict()
        """By a question's hash: the run that answered it, and when the answer was sent. Oldest first."""

    def add(self, key: str, run: str) -> None:
        self._runs[key] = run, time.monotonic()
        self._runs.move_to_end(key)
        self._forget_old()

    def run_for(self, key: str) -> str | None:
        self._forget_old()
        return self._runs[key][0] if key in self._runs else None

    def _forget_old(self) -> None:
        while self._runs:
            _, delivered_at = next(iter(self._runs.values()))
            if time.monotonic() - delivered_at <= JOIN_SECONDS:
                return
            self._runs.popitem(last=False)


class Attendance:
    """One request's part in a run."""

    def __init__(self, job: ServerJob, path: Path, delivered: _Delivered) -> None:
        self.job, self._path, self._delivered = job, path, delivered

    def delivered(self) -> None:
        """Record that the answer has gone out. The same request then asks for a new one.

        Call it only after sending. The other way round, a kill in between would make the retry pay again.
        """
        self._delivered.add(self._path.name, self.job.name)
        known = _read(self._path)
        if known and known.run == self.job.name:
            self._path.unlink(missing_ok=True)

    def count_failure(self) -> int:
        """Record that the request is being told of a failure, and return how many have been."""
        known = _read(self._path)
        failures = known.failures + 1 if known else 1
        _write(self._path, _Undelivered(self.job.name, failures))
        return failures


class Joiner:
    """Starts the runs that requests ask for, and stops one when nobody waits for it any more."""

    def __init__(self, service: Service) -> None:
        """Make the folder of undelivered questions, and clear the old ones out of it."""
        self._service, self._offer = service, service.offer
        self._folder = serving.server_folder(self._offer.project.path, "requests")
        self._askers: dict[str, _Askers] = {}
        self._delivered = _Delivered()
        for path in self._folder.iterdir():
            if path.is_file() and _read(path) is None:
                path.unlink(missing_ok=True)

    @contextlib.asynccontextmanager
    async def attend(self, question: Question, via: str, is_retry: bool) -> AsyncIterator[Attendance]:
        """Keep the question's run going during the block.

        `via` is as for `Service.start`. With `is_retry`, the client has said that it got no answer before.
        """
        key = self._key(question)
        path = self._folder / key
        askers = self._askers.setdefault(key, _Askers())
        askers.count += 1
        try:
            async with askers.turn:
                job = await self._earlier_job(path, via, is_retry) or await self._new_job(question, path, via)
                askers.job = job
            yield Attendance(job, path, self._delivered)
        finally:
            askers.count -= 1
            if not askers.count:
                del self._askers[key]
                if askers.job and not askers.job.task.done():
                    askers.job.stop()
                with contextlib.suppress(OSError):
                    if path.exists():
                        path.touch()  # The time in which a retry may come starts now.

    def _key(self, question: Question) -> str:
        """Hash all that decides the answer. A server that is restarted with other models asks afresh."""
        spec = self._offer.council(question.council)
        facts = (question, spec.sha256, self._offer.models, repr(self._offer.plan_options))
        return hashlib.sha256(msgspec.json.encode(facts)).hexdigest()

    async def _earlier_job(self, path: Path, via: str, is_retry: bool) -> ServerJob | None:
        """Join or continue the run that the file names or, for a retry, that last answered the question.

        Return `None` if there is no such run.
        """
        waiting_for = self._askers[path.name].job
        if waiting_for and not waiting_for.task.done():  # However long ago it began.
            return await self._service.resume(waiting_for.name, via)
        known = _read(path)
        name = known.run if known else None
        if name is None and is_retry:
            name = self._delivered.run_for(path.name)
        if name is None:
            return None
        try:
            return await self._service.resume(name, via)
        except UsageError as error:
            if error.code in ("no-run", "unreadable-journal"):
                return None
            raise

    async def _new_job(self, question: Question, path: Path, via: str) -> ServerJob:
        """Start a run for the question, and name it in the file."""
        self._service.require_place()  # Before any work is spent on the request.
        job = await self._service.start(await asyncio.to_thread(self._plan, question), via)
        _write(path, _Undelivered(job.name))
        return job

    def _plan(self, question: Question) -> Plan:
        """Compile the council that is asked for or, for a chore, one call."""
        spec = self._offer.single if is_chore(question.topic) else self._offer.council(question.council)
        # The default seed comes from the topic, so "regenerate" would get the same words from a local model.
        seed = secrets.randbits(32) if question.seed is None else question.seed
        plan = self._offer.plan(
            spec, question.topic, history=question.history, seed=seed, schema=question.schema
        )
        if serving.needs_host(plan):
            raise UsageError(
                f"{question.council} has turns for a host, which a chat cannot take",
                "ask it in the web app, or choose another council",
            )
        return serving.in_one_call(plan) if spec is self._offer.single else plan


def _read(path: Path) -> _Undelivered | None:
    """Read a question's file. Return `None` if it is absent, damaged or too old to be joined."""
    try:
        if time.time() - path.stat().st_mtime > JOIN_SECONDS:
            return None
        return msgspec.json.decode(path.read_bytes(), type=_Undelivered)
    except (OSError, ValueError):
        return None


def _write(path: Path, undelivered: _Undelivered) -> None:
    """Write a question's file. On a full disk the run reports the error itself, so this one is dropped."""
    # Written in place, a file that a kill left empty would make the retry pay for a new run.
    with contextlib.suppress(StorageError):
        serving.write_atomic(path, msgspec.json.encode(undelivered))
