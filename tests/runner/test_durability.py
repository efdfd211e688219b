"""The record of a call is on the disk before the call is sent, so a power cut cannot hide what was bought."""

import os
from pathlib import Path

from tests.runner.councils import turn_of, write_spec


def test_a_calls_start_is_synced_before_its_request_arrives(start, server, monkeypatch):
    journal = Path("run/journal.jsonl").resolve()
    durable = [b""]
    real_fsync = os.fsync

    def fsync(descriptor):
        is_journal = journal.exists() and os.path.samestat(os.fstat(descriptor), journal.stat())
        written = journal.read_bytes() if is_journal else durable[0]
        real_fsync(descriptor)
        durable[0] = written

    monkeypatch.setattr(os, "fsync", fsync)
    was_durable = {}

    def note(seen):
        turn = turn_of(seen)
        was_durable[turn] = f'"type":"call-started","attempt":"{turn}.1"'.encode() in durable[0]

    server.script = note
    assert start(write_spec("ab", output={"chair": False})).code == 0
    assert was_durable == dict.fromkeys(["one.a", "one.b", "two.a", "two.b"], True)
