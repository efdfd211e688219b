"""Does a batch stay small and keep its pace as it grows?

    python -m benchmarks.batch [SMALL LARGE]

Runs `council batch quick` on 100 and on 1,000 cases, under a cap, against a loopback server in a process of
its own. The server answers at once, so the time is the program's. Exits 1 if a target is missed.
"""

import json
import subprocess
import sys

from benchmarks.measure import COUNCIL, PYTHON, ROOT, Sample, environment, judged, measure, scratch, table

MOST_MB, MOST_SLOWDOWN = 250, 1.2
SUBJECTS = ("the billing service", "our pricing page", "the support queue", "the on-call rota", "the API")


def batch(councils: int, url: str) -> Sample:
    cases = (
        {"id": f"case-{n}", "topic": f"Proposal {n}: should we rework {SUBJECTS[n % len(SUBJECTS)]}?"}
        for n in range(councils)
    )
    with scratch() as folder:
        (folder / "cases.jsonl").write_text("".join(json.dumps(case) + "\n" for case in cases))
        command = [COUNCIL, "batch", "quick", "cases.jsonl", "--cwd", ".", "--output", "out"]
        command += ["-m", "openai:gpt-6-luna", "--confirm", "--max-usd", "1000"]
        sample = measure(command, folder, environment(folder, url))
        with (folder / "out" / "results.jsonl").open() as lines:
            if sum(json.loads(line)["status"] == "complete" for line in lines) != councils:
                sys.exit("The batch did not complete every council.")
    return sample


def main() -> None:
    small, large = [int(size) for size in sys.argv[1:]] or [100, 1000]
    serve, pipe = [PYTHON, "-m", "benchmarks.serve", "0"], subprocess.PIPE
    samples, rows = {}, []
    with subprocess.Popen(serve, cwd=ROOT, stdin=pipe, stdout=pipe, text=True) as server:
        url = server.stdout.readline().strip()
        for size in (1, 1, small, large):  # The first only fills the disk cache.
            samples[size] = sample = batch(size, url)
            print(file=server.stdin, flush=True)
            each = (f"{1000 * seconds / size:.0f}" for seconds in (sample.wall, sample.cpu))
            calls = int(server.stdout.readline())
            rows.append([f"{size:,}", f"{calls:,}", f"{sample.wall:.1f}", *each, f"{sample.memory:.0f}"])
    table(
        ["Councils", "Calls", "Wall, s", "Wall per council, ms", "CPU per council, ms", "Peak MB"], rows[1:]
    )

    def slowdown(clock: str) -> float:
        """Without the start-up, which would flatter the larger batch."""
        start = getattr(samples[1], clock)
        first, last = ((getattr(samples[size], clock) - start) / (size - 1) for size in (small, large))
        return last / first

    memory = samples[large].memory
    print(
        f"Time per council, {large:,} against {small:,}, without start-up (target: {MOST_SLOWDOWN} at most)"
    )
    print(f"  wall {judged(slowdown('wall'), MOST_SLOWDOWN)}; CPU {judged(slowdown('cpu'), MOST_SLOWDOWN)}")
    print(f"Peak memory: {memory:.0f} MB (target: under {MOST_MB})")
    sys.exit(memory >= MOST_MB or slowdown("wall") > MOST_SLOWDOWN)


if __name__ == "__main__":
    main()
