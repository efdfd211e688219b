"""CPU time and peak memory of the whole `council` process as it refuses input past each limit.

python -m benchmarks.limits [WORD...]      only the cases whose name holds one of the words

A server is started for each request to `council serve`, and measured until it has refused. For the limit on
runs at once, the time is the client's wait, since the other runs' work would count too. A page or a search
past its limit is a failed lookup, so the whole run is measured. The limits on waiting for a download, a tool
or a repository are left out, since they are longer than 2 s by design.

Exits 1 if a refusal is missing or passes 2 s or 300 MB.
"""

import argparse
import json
import os
import random
import re
import signal
import subprocess
import sys
import tempfile
import threading
from dataclasses import dataclass, replace
from pathlib import Path

from PIL import Image

from benchmarks.limits_served import SERVED, TOKEN, ServedCase
from benchmarks.measure import ROOT
from tests.pictures.material import encoded
from tests.sources.wordy import WORDY_SUFFIXES, wordy
from tests.spec.oversized import ALONE, CASES, LIBRARY, MIB, RUN, Case, context, many, spec
from tests.support.server import Response, ScriptedServer, Seen
from tests.support.standins import StandIns
from tests.support.web import Sent, Site

COUNCIL = ("-m", "council_flow")
SECONDS, MEGABYTES = 2, 300
_HALTS = Case("", spec(ALONE + "on_failure: halt\n"), exit_code=5)
REPLIES = {
    "reply of 20 MiB, ollama": replace(_HALTS, says="1 MiB", command=(*RUN, "-m", "ollama:m")),
    "reply of 20 MiB, openai": replace(_HALTS, says="1 MiB", command=(*RUN, "-m", "openai:m")),
    "endless agent output": replace(
        _HALTS, says="8 MiB", command=(*RUN, "-m", "claude-cli", "--config-reviewed")
    ),
    "host's reply that is slow to check": Case(
        "checking it passed the limit",
        lambda: {
            "spec.yaml": ALONE.replace("id: r", "id: r, schema: {pattern: '^(a|aa)+$'}"),
            "m.md": json.dumps("a" * 80 + "!"),
        },
        ("host", "--run-dir", "run", "--message-file", "m.md", "--expect-revision", "1"),
        before=("init", "spec.yaml", "Ship?", "-m", "host", "--run-dir", "run"),
    ),
}
SLOW_TO_WRITE = {
    "101 phone photos, each named": Case(
        "limit of 100",
        lambda: many("NUMBER.jpg", 101, photo()),
        (*context("0.jpg"), *(f"--context-file={number}.jpg" for number in range(1, 101))),
    ),
    "two scans of 60 pages": Case(
        "limit of 100",
        lambda: many("NUMBER.pdf", 2, a4_scan(60)),
        context("*.pdf"),
    ),
    **{
        f".{suffix} with 10 MB of text": Case(
            "8 MiB", lambda suffix=suffix: {f"a.{suffix}": wordy(suffix, 75_000)}, context(f"a.{suffix}")
        )
        for suffix in WORDY_SUFFIXES
    },
    "library of 100,001 files": Case(
        "limit of 100,000", lambda: many("notes/NUMBER.md", 100_001, "A"), LIBRARY
    ),
}
# A child's peak memory starts from its parent's, so a small process stands between them.
_METER = """
import os, signal, sys
child = os.posix_spawn(sys.executable, [sys.executable, *sys.argv[1:]], os.environ)
signal.signal(signal.SIGTERM, lambda *_: os.kill(child, signal.SIGKILL))
_, status, usage = os.wait4(child, 0)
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


def photo() -> bytes:
    """Make a picture of a phone camera's size, with detail that survives scaling it down."""
    pixels = random.Random(0).randbytes(3 * 1000 * 750)
    return encoded(Image.frombytes("RGB", (1000, 750), pixels).resize((4032, 3024)), "JPEG", quality=85)


def a4_scan(pages: int) -> bytes:
    """Make a PDF of that many pages, each a grainy picture of a scanner's size."""
    page = Image.effect_noise((1654, 2339), 8)
    return encoded(page, "PDF", save_all=True, append_images=[page] * (pages - 1), resolution=200, quality=40)


def lookups(site: Site) -> dict[str, Case]:
    """Make the cases in which a seat asks for the lookup that its topic names."""
    site.pages = {"/large": "<p>word " * 3 * MIB, "/circle": Sent("", 302, {"Location": "/circle"})}
    site.hits = lambda query: [(site.url, "A page", "word " * MIB)]
    files = {
        "spec.yaml": ALONE.replace("{id: r}", "{id: r, lookups: 1}, {id: s}") + "output: {chair: false}",
        ".config/council-flow/config.yaml": json.dumps(
            {"web_search": {"service": "searxng", "url": site.url}}
        ),
    }

    def case(says: str, lookup: str) -> Case:
        command = ("run", "spec.yaml", f"Look up: {lookup}", "-y", "-m", "ollama:researcher", "--web")
        return Case(says, lambda: files, (*command, "--allow-host", "127.0.0.1"), exit_code=0)

    return {
        "web page of 24 MiB": case("16 MiB", f"open {site.url}/large"),
        "endless redirects": case("more than 10", f"open {site.url}/circle"),
        "search results of 5 MiB": case("too long a reply", "web queues"),
        "web query of 51 words": case("50 words", "web" + " word" * 51),
    }


def answer(seen: Seen) -> Response:
    """Answer as the model of that name: with a lookup, never, or with a flood."""
    if seen.model == "researcher":
        ((tool, wanted),) = set(re.findall(r"Look up: (\w+) (.*)", seen.prompt))
        return Response({"text": "Looking.", "lookups": [{"tool": tool, "input": wanted}]})
    if seen.model == "silent":
        return Response(hold=threading.Event())
    return Response(text="word " * 4 * MIB, piece=4096)


def start(arguments: tuple[str, ...], folder: Path, environment: Environment) -> subprocess.Popen[str]:
    return subprocess.Popen(
        [sys.executable, "-S", "-c", _METER, *COUNCIL, *arguments],
        cwd=folder,
        env={**environment, "HOME": str(folder), "XDG_CONFIG_HOME": str(folder / ".config")},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
    )


def finish(process: subprocess.Popen[str]) -> Measured:
    output, code, seconds, peak = process.communicate()[0].rsplit(" ", 3)
    return Measured(
        output, int(code), float(seconds), int(peak) / (1e6 if sys.platform == "darwin" else 976.6)
    )


def judge(name: str, found: Measured, says: str, exit_code: int) -> bool:
    refused = found.exit_code == exit_code and says in found.output
    quick = found.seconds <= SECONDS and found.megabytes <= MEGABYTES
    note = f"  NOT REFUSED: {found.output[-400:]!r}" if not refused else "" if quick else "  OVER"
    print(f"{name:40} {found.seconds:5.2f} s {found.megabytes:5.0f} MB{note}", flush=True)
    return refused and quick


def command_refuses(name: str, case: Case, folder: Path, environment: Environment) -> bool:
    case.write(folder)
    if case.before:
        finish(start(case.before, folder, environment))
    return judge(name, finish(start(case.command, folder, environment)), case.says, case.exit_code)


def server_refuses(name: str, case: ServedCase, folder: Path, environment: Environment) -> bool:
    server = start(
        ("serve", "fuse-fast", "--port", "0", "--no-open", "-m", "ollama:silent"), folder, environment
    )
    try:
        said = next(line for line in server.stdout if "base URL" in line)
        status, body, waited = case.ask(int(re.search(r":(\d+)/v1", said)[1]))
    finally:
        server.send_signal(signal.SIGTERM)
        used = finish(server)
    seconds = waited if case.requests > 1 else used.seconds
    return judge(name, Measured(body, status, seconds, used.megabytes), case.says, case.status)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("words", nargs="*", default=[""])
    words = parser.parse_args().words
    held = True
    with tempfile.TemporaryDirectory() as scratch, ScriptedServer(answer) as server, Site() as site:
        environment = Environment(OPENAI_BASE_URL=f"{server.url}/v1", OLLAMA_HOST=server.url, PATH=os.defpath)
        environment |= {"ANTHROPIC_BASE_URL": server.url, "COUNCIL_TOKEN": TOKEN, "PYTHONPATH": str(ROOT)}
        StandIns(scratch, environment).script("claude", {"fault": "flood"})
        for name, case in (CASES | REPLIES | SLOW_TO_WRITE | lookups(site) | SERVED).items():
            if any(word in name for word in words):
                refuses = server_refuses if name in SERVED else command_refuses
                with tempfile.TemporaryDirectory() as folder:
                    held &= refuses(name, case, Path(folder), environment)
    sys.exit(not held)


if __name__ == "__main__":
    main()
