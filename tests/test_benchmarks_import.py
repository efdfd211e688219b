"""The benchmarks are too slow for the suite and are not type-checked, so at least each must load."""

import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parent.parent


def test_every_benchmark_can_be_imported():
    modules = [f"benchmarks.{path.stem}" for path in ROOT.glob("benchmarks/[a-z]*.py")]
    command = [sys.executable, "-c", f"import {', '.join(modules)}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
