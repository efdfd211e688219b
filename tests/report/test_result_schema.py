"""One definition gives the result's type, its JSON and its schema."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
from jsonschema import Draft202012Validator

from council_flow.report.result_schema import result_schema_text

ROOT = Path(__file__).parents[2]
PUBLISHED = (ROOT / "schemas/result.schema.json").read_text()
VALIDATOR = Draft202012Validator(json.loads(PUBLISHED))
STORED = sorted((ROOT / "tests").rglob("result.json"))


def test_the_published_schema_is_current():
    assert result_schema_text() == PUBLISHED, "run python docs/generate.py"
    Draft202012Validator.check_schema(json.loads(PUBLISHED))


def test_the_schema_accepts_what_earlier_releases_wrote():
    results = [json.loads(path.read_text()) for path in STORED]
    assert any("answer" not in result for result in results)
    for result in results:
        VALIDATOR.validate(result)


@pytest.mark.parametrize(
    "change",
    [
        {"version": 2},
        {"revision": -1},
        {"status": "done"},
        {"spec": {}},
        {"outcomes": {"a": {"counted": "1"}}},
    ],
)
def test_the_schema_refuses_a_wrong_value(change):
    assert not VALIDATOR.is_valid(json.loads(STORED[0].read_text()) | change)


def test_reading_a_result_does_not_load_its_types():
    program = (
        "import sys, council_flow as cf; cf.open_run(sys.argv[1]).status();"
        "sys.exit('council_flow.report.result_types' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program, ROOT / "tests/runner/format-1/finished"], check=True)
