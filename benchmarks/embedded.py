"""The accuracy, speed and memory of the built-in embedded models.

    python -m benchmarks.embedded strategyqa-40.jsonl [MODEL...]      such as local:granite

Each question is put once, with its facts, and the model may only write yes or no. The likelier word is its
answer, so the counts are not comparable with those of `council eval`, where a model gives a reason first.

The speeds are llama.cpp's own timings of one further call, which reads about 250 tokens and writes 64. The
peak is that of the model's process after these calls, so its prompt cache is almost empty. `quick` is timed
as a whole command, with the loading of the model. A model is downloaded if need be, and is converted again
in order to time that. It needs Linux, and nothing else running.
"""

import argparse
import asyncio
import json
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from benchmarks.measure import ROOT
from council_flow.local_catalog import BUILTINS, Builtin
from council_flow.providers.base import Reply, Request
from council_flow.providers.local import completion
from council_flow.providers.local.convert import convert
from council_flow.providers.local.download import download, model_file
from council_flow.providers.local.engine import LocalEngine
from council_flow.providers.local.source import read_header

TOPIC = ROOT / "docs/examples/cron-or-queue.md"
YES_OR_NO = {"temperature": 0, "grammar": 'root ::= "Yes" | "No" | "yes" | "no"'}


def ask(engine: LocalEngine, prompt: str, most_tokens: int, params: dict) -> Reply:
    request = Request("", (prompt,), most_tokens)
    return asyncio.run(completion.complete(engine, engine.window, params, request, lambda piece: None))


def right_answers(engine: LocalEngine, cases: list[dict]) -> int:
    right = 0
    for case in cases:
        prompt = f"Facts:\n{case['context']}\n\nQuestion: {case['topic']}\n\nAnswer yes or no."
        reply = ask(engine, prompt, 8, YES_OR_NO)
        if reply.failure:
            sys.exit(reply.failure.message)
        right += reply.text.lower() == case["expect"]
    return right


def peak_bytes(engine: LocalEngine) -> int:
    (kibibytes,) = re.findall(r"VmHWM:\s*(\d+)", Path(f"/proc/{engine.process.pid}/status").read_text())
    return int(kibibytes) * 1024


def conversion_seconds(builtin: Builtin) -> float:
    files = [download(builtin.repo, name, builtin.revision, lambda line: None) for name in builtin.files]
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        convert(builtin, files[0].parent, Path(folder, "model.gguf"), lambda share: None)
        return time.process_time() - started


def quick_seconds(model: str) -> float:
    command = [sys.executable, "-m", "council_flow", "run", "quick", TOPIC, "--model", model]
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)
        return time.perf_counter() - started


def measure(model: str, cases: list[dict]) -> dict[str, str]:
    builtin = BUILTINS[model]
    file = model_file(builtin, lambda line: None)
    engine = LocalEngine(file, builtin.window)
    try:
        right = right_answers(engine, cases)
        passage = (ROOT / "docs/concepts.md").read_text()[:1000]
        timings = ask(engine, f"Explain this:\n\n{passage}", 64, {"ignore_eos": True}).raw["timings"]
        peak = peak_bytes(engine)
    finally:
        engine.stop()
    return {
        f"Right answers to {len(cases)} questions": str(right),
        "`quick`": f"{quick_seconds(model):.0f} s",
        "Tokens read a second": f"{timings['prompt_per_second']:.0f}",
        "Tokens written a second": f"{timings['predicted_per_second']:.0f}",
        "Conversion, in CPU time": f"{conversion_seconds(builtin):.0f} s",
        "Counted against the memory bound": f"{engine.memory / 1e9:.1f} GB",
        "Peak resident memory": f"{peak / 1e9:.1f} GB",
        "Memory for each token of the window": f"{read_header(file).bytes_per_token / 1e3:.0f} kB",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", type=Path)
    parser.add_argument("models", nargs="*", default=["local:smollm3", "local:granite", "local:smollm2"])
    arguments = parser.parse_args()
    cases = [json.loads(line) for line in arguments.cases.read_text().splitlines()]
    for model in arguments.models:
        for name, figure in measure(model, cases).items():
            print(f"{model:16}{name:40}{figure}", flush=True)


if __name__ == "__main__":
    main()
