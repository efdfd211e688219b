"""CPU time and peak memory of the whole `council` process as it refuses input past each limit.

python -m benchmarks.limits [WORD]      only the cases whose name holds WORD

Exits 1 if a refusal is missing or passes 2 s or 300 MB.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path

from tests.spec.oversized import ALONE, CASES, LIBRARY, MIB, RUN, Case, many, spec
from tests.support.server import Response, ScriptedServer
from tests.support.standins import StandIns

COUNCIL = ("-m", "council_flow")
SECONDS, MEGABYTES = 2, 300
_HALTS = Case("", spec(ALONE + "on_failure: halt\n"), exit_code=5)
REPLIES = {
    "reply of 20 MiB, ollama": replace(_HALTS, says="1 MiB", command=(*RUN, "-m", "ollama:m")),
    "reply of 20 MiB, openai": replace(_HALTS, says="1 MiB", command=(*RUN, "-m", "openai:m")),
    "endless agent output": replace(
        _HALTS, says="8 MiB", command=(*RUN, "-m", "claude-cli", "--config-reviewed")
    ),
}
SLOW_TO_WRITE = {
    "library of 100,001 files": Case(
        "limit of 100,000", lambda: many("notes/NUMBER.md", 100_001, "A"), LIBRARY
    )
}
# A child's peak memory starts from its parent's, so a small process stands between them.
_METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ), 0)
print("", os.waitstatus_to_exitcode(status), usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
"""


@dataclass
class Measured:
    output: str
    exit_code: int
    seconds: float
    megabytes: float


class Environment(dict[str, str]):
    """All that the measured process inherits."""

    setenv = dict.__setitem__


def measure(arguments: tuple[str, ...], folder: Path, environment: Environment) -> Measured:
    output = subprocess.run(
        [sys.executable, "-S", "-c", _METER, *arguments],
        cwd=folder,
        env={**environment, "HOME": str(folder)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=True,
    ).stdout
    output, code, seconds, peak = output.rsplit(" ", 3)
    return Measured(
        output, int(code), float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 976.6)
    )


def refusals(word: str, environment: Environment) -> bool:
    held = True
    for name, case in (CASES | REPLIES | SLOW_TO_WRITE).items():
        if word not in name:
            continue
        with tempfile.TemporaryDirectory() as scratch:
            case.write(folder := Path(scratch))
            if case.before:
                measure((*COUNCIL, *case.before), folder, environment)
            found = measure((*COUNCIL, *case.command), folder, environment)
        refused = found.exit_code == case.exit_code and case.says in found.output
        quick = found.seconds <= SECONDS and found.megabytes <= MEGABYTES
        note = f"  NOT REFUSED: {found.output[:300]!r}" if not refused else "" if quick else "  OVER"
        print(f"{name:36} {found.seconds:5.2f} s {found.megabytes:5.0f} MB{note}", flush=True)
        held &= refused and quick
    return held


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("word", nargs="?", default="")
    word = parser.parse_args().word
    flood = Response(text="word " * 4 * MIB, piece=4096)
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer(lambda seen: flood) as server:
        environment = Environment(OPENAI_BASE_URL=f"{server.url}/v1", OLLAMA_HOST=server.url, PATH=os.defpath)
        StandIns(scratch, environment).script("claude", {"fault": "flood"})
        held = refusals(word, environment)
    sys.exit(not held)


if __name__ == "__main__":
    main()
