"""`council plan`."""

import json
import re
from pathlib import Path

import pytest

from tests.compiler.councils import SECTIONS, as_json, heard, hold, refusal, reply, spec, turn_of, write

COMMITTEES = [
    {"id": "build", "speakers": ["ann"]},
    {"id": "sell", "speakers": ["cy", "bob"], "order": "sequential", "after": []},
    {
        "id": "joint",
        "after": ["build", "sell"],
        "ballot": "vote",
        "repeat": 3,
        "until": "unanimous",
        "sees": "previous",
    },
]


def committees():
    return spec(COMMITTEES, options="auto", output={"sections": SECTIONS, "judge": "openai:j"})


def row(text, first):
    return next(re.split(r"\s{2,}", line) for line in text.split("\n") if line.startswith(f"{first} "))


def test_the_plan_says_what_a_run_then_does(server, council):
    shown = as_json(council("plan", committees(), "--json"))
    split = hold(
        server, "spec.yaml", lambda seen: reply(seen, choice="green" if ".ann" in turn_of(seen) else "red")
    )
    assert split[0].calls["made"] == shown["calls"] == 15
    for step in shown["rounds"]:
        turn = step["id"] if step["id"] in split[1] else f"{step['id']}.{step['speakers'][0]}"
        rounds = list(dict.fromkeys(each.split(".")[0] for each in heard(split[1][turn])))
        assert rounds == [each for each in step["sees"] if each != "synthesis"]
    assert hold(server, "spec.yaml")[0].calls["made"] == shown["min_calls"] == 12


def test_the_critical_path_takes_the_longer_branch(council):
    path = as_json(council("plan", committees(), "--to", "json"))["critical_path"]
    assert path[:3] == ["options", "sell.cy", "sell.bob"]
    assert [turn.split(".")[0] for turn in path[3:]] == [
        "joint-1",
        "joint-2",
        "joint-3",
        "synthesis",
        "judge",
    ]


def test_the_table_says_who_speaks_when_and_who_sees_what(council):
    text = council("plan", committees()).stdout
    assert row(text, "sell") == ["sell", "options", "cy then bob", "earlier speakers", "text", "2"]
    assert row(text, "joint-1") == ["joint-1", "build, sell", "all 3", "build, sell", "vote", "3"]
    assert row(text, "joint-3")[3:] == ["joint-2", "vote, until the vote is unanimous", "0 or 3"]
    assert "15 calls, or 12 if" in text
    assert "8 turns: options -> sell (2 in turn) -> joint-1" in text


def test_host_turns_and_a_ranking_that_cannot_run_are_not_calls(council):
    path = spec([{"id": "a"}, {"id": "r", "ballot": "rank"}], personas={"me": {"model": "host"}, "bot": {}})
    shown = as_json(council("plan", path, "--json"))
    assert (shown["calls"], shown["host_turns"], len(shown["critical_path"])) == (2, 1, 2)
    assert shown["rounds"][-1]["sees"] == ["a"]
    assert "r is skipped: a ranking needs" in council("plan", path).stdout


def test_a_topic_routes_and_a_required_input_need_not_be_set(council):
    path = spec([{"id": "a"}], "", pack="auto", inputs={"when": {}})
    assert as_json(council("plan", path, "Shard the Postgres database?", "--json"))["pack"] == "engineering"


def test_a_hundred_personas_fit_on_a_screen_and_none_is_left_out(council):
    seats = [f"seat-{number}" for number in range(100)]
    rounds = [{"id": "r", "repeat": 9, "order": "sequential"}, {"id": "last", "except": ["seat-7"]}]
    path = spec(rounds, " ".join(seats), models={"default": ["openai:a", "openai:b"]})
    text = council("plan", path).stdout
    assert len(text.split("\n")) < 45
    assert max(map(len, text.split("\n"))) <= 110
    assert set(re.findall(r"seat-\d+", text)) == set(seats)
    assert row(text, "last")[2:4] == ["all but seat-7", "all earlier rounds"]
    assert len(council("plan", path, "--to", "mermaid").stdout) < 2000


def test_mermaid_has_a_box_per_round_and_an_arrow_per_wait(council):
    text = council("plan", committees(), "--to", "mermaid").stdout
    title = dict(re.findall(r'(r\d+)\(?\["<b>(.+?)</b>', text))
    arrows = {(title[a], arrow, title[b]) for a, arrow, b in re.findall(r"(r\d+) (\S+) (r\d+)", text)}
    assert text.startswith("flowchart TD\n")
    assert len(title) == len(arrows) == 8
    assert {("Sell", "==>", "Joint 1"), ("Build", "-->", "Joint 1"), ("Options", "-->", "Build")} < arrows


def test_a_spec_s_text_stays_text(council):
    name = '[/b] "]; click r0 <img src=x> `a` %%{init}%% \x1b[2J 議'
    path = spec([{"id": "a", "title": name}], personas={"ann": {"name": name}}, description=name)
    table = council("plan", path).stdout
    assert table.count(name.replace("\x1b", "\\x1b")) == 2
    box = council("plan", path, "--to", "mermaid").stdout.split("\n")[1]
    label = re.sub(r"</?b>|<br/>", "", re.fullmatch(r' +r0\["(.*)"\]', box)[1])
    assert not set(label) & set('"<>`%[]\x1b')
    assert "<img src=x>" in re.sub(r"#(\d+);", lambda match: chr(int(match[1])), label)


def test_resolved_gives_each_value_and_the_line_that_it_came_from(council):
    write("councils/base.yaml", extends="full", size=4, budget={"max_usd": 1, "max_calls": 30})
    write("councils/team.yaml", extends="base.yaml", budget={"max_usd": 2, "max_calls": None})
    values = {
        each["key"]: each for each in as_json(council("plan", "team", "--resolved", "--json"))["values"]
    }
    assert values["size"] == {
        "key": "size",
        "value": 4,
        "path": "councils/base.yaml",
        "line": 3,
        "builtin": False,
    }
    cap = values["budget.max_usd"]
    assert Path(cap["path"]).read_text().split("\n")[cap["line"] - 1].strip() == "max_usd: 2"
    assert "budget.max_calls" not in values
    assert (values["rounds.opening.ballot"]["path"], values["pack"]["builtin"]) == ("full.yaml", True)
    lines = council("plan", "team", "--resolved").stdout.rstrip().split("\n")
    for line, each in zip(lines, values.values(), strict=True):
        assert line.startswith(f"{each['key']}: {json.dumps(each['value'], ensure_ascii=False)}")
        assert line.endswith(f"{each['path']}:{each['line']}")


@pytest.mark.parametrize(
    "flags", [["--json", "--to", "mermaid"], ["--resolved", "--to", "mermaid"], ["--resolved", "--size", 2]]
)
def test_flags_that_contradict_each_other_are_refused(council, flags):
    assert flags[1] in refusal(council("plan", "full", *flags))
