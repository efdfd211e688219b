"""Changing models under way, and the steps that a stopped run suggests. Each pays for what is missing."""

import json
import re
import shlex
from itertools import takewhile
from pathlib import Path

import pytest

import council_flow
from council_flow.cost.spending import spending
from council_flow.journal.log import read_state
from council_flow.records.usage import Usage
from council_flow.spec.config import config_paths
from tests.runner.councils import OPTIONS, TOPIC, billed, events, faults, turn_of, turns, write_spec
from tests.support.server import Response

BAD_KEY = Response(status=401)
SPARE = {"spare": {}}
CHEAP, DEAR = ({"price": {"input": usd, "output": usd}} for usd in (0.1, 100))
ROUND_ONE = ["one.a", "one.b", "one.c"]


@pytest.fixture
def follow(ask, server):
    """Run the command that a text suggests for a purpose, and give its result and the calls that it made."""

    def invoke(text, purpose, *flags, **words):
        command = re.search(rf"{purpose}[^\n]*: `?council ([^`\n]+)", text)[1]
        for word, value in {"TEXT": "enough", "MODEL": "spare", **words}.items():
            command = command.replace(word, value)
        before = len(server.requests)
        return ask(*shlex.split(command), *flags), sorted(map(turn_of, server.requests[before:]))

    return invoke


def stop_after_one(start, spec, *flags):
    assert start(spec, "--max-calls", 3, *flags).status == "capped"


@pytest.fixture
def outgrown(server, council):
    """Five seats and eight rounds, of which the last does not fit the window. Gives what was printed."""
    server.script = lambda seen: None if seen.schema else "word " * 430
    small = {name: {"context_window": 19_000} for name in "abcdez"}
    spec = write_spec("abcde", [f"r{n}" for n in range(1, 9)], models={**small, **SPARE})
    done = council("run", spec, TOPIC, "--run-dir", "run", "-y")
    assert (done.exit_code, len(server.requests)) == (1, 35)
    assert "Try the failed turns again" not in done.stderr
    return done


def test_when_round_8_outgrows_the_window_another_model_pays_for_6_calls(outgrown, follow, server):
    result, calls = follow(outgrown.stderr, "Go on with another model", "-y")
    assert (result.status, calls) == ("complete", ["r8.spare"] * 5 + ["spare"])
    assert result.cost["usd"] == pytest.approx(billed(server)) and not result.caveats["substitutions"]
    assert result.caveats["changed_models"][0] == {
        "persona": "a", "before": "openai:a", "after": "openai:spare", "turns": ["r8.a"]
    }  # fmt: skip
    assert "went from openai:a to openai:spare, which answered r8.a" in Path("run/report.md").read_text()


def test_a_servers_words_about_a_window_do_not_pass_for_a_prompt_that_is_too_long(server, council):
    faults(server, z=Response(status=500, error="the 60-token window of this worker is restarting"))
    done = council("run", write_spec(rounds=["one"]), TOPIC, "--run-dir", "run", "-y")
    assert "Try the failed turns again" in done.stderr
    assert [event["too_long"] for event in events("turn-failed")] == [False]


def test_a_reply_that_filled_the_window_is_not_bought_again(server, council, follow):
    faults(server, z=Response("Cut o", finish="model_context_window_exceeded"))
    spec = write_spec(rounds=["one"], provider="anthropic", models=SPARE)
    done = council("run", spec, TOPIC, "--run-dir", "run", "-y")
    assert turns(server) == [*ROUND_ONE, "z"] and "Try the failed turns again" not in done.stderr
    result, calls = follow(done.stderr, "Go on with another model", "-y")
    assert (result.status, calls) == ("complete", ["spare"])


def test_the_report_of_that_run_gives_the_same_command(outgrown, follow):
    assert follow(outgrown.stdout, "To continue", "-y")[0].status == "complete"


def test_that_run_is_not_cut_short_for_a_chair_that_cannot_read_it(outgrown, follow, ask):
    refused = ask("finalize", "--run-dir", "run", "--partial", "--reason", "enough")
    assert (refused.code, events("cut-short")) == (2, []) and "-m chair=MODEL" in refused.error["help"]
    waiting, _ = follow(outgrown.stderr, "Have the chair sum up")
    result, calls = follow(waiting.stderr, "Agree and continue")
    assert (result.status, bool(result.sections), calls) == ("partial", True, ["spare"])


@pytest.mark.parametrize(
    ("purpose", "status", "calls"),
    [
        ("Try the failed turns again", "complete", ["two.a", "two.b", "z"]),
        ("Go on with another model", "complete", ["two.spare", "two.spare", "z"]),
        ("Have the chair sum up", "partial", ["z"]),
    ],
)
def test_each_step_after_a_failure(server, start, follow, purpose, status, calls):
    faults(server, two_a=[BAD_KEY], two_b=[BAD_KEY])
    result, made = follow(start(write_spec(models=SPARE)).stderr, purpose)
    assert (result.status, made) == (status, calls)


def test_a_reply_that_the_users_limit_cut_off_is_asked_again_with_a_higher_one(server, start, follow):
    server.script = lambda seen: Response("HALF", finish="length") if seen.max_tokens < 400 else None
    failed = start(write_spec("a", ["one"]), "--max-output-tokens", 100)
    result, calls = follow(failed.stderr, "Try the failed turns again", "--confirm")
    assert (result.status, calls) == ("complete", ["one.a", "z"])
    assert result.caveats["changed_models"][0]["after"] == "openai:a (at most 400 tokens)"


@pytest.mark.parametrize(
    ("purpose", "status", "calls"),
    [
        ("Continue with a higher cap", "complete", ["two.a", "two.b", "two.c", "z"]),
        ("Go on with a cheaper model", "complete", ["spare", *["two.spare"] * 3]),
        ("Have the chair sum up", "partial", ["z"]),
    ],
)
def test_each_step_after_the_cap(server, start, follow, purpose, status, calls):
    server.script = lambda seen: Response(usage=Usage(1, 280))
    spec = write_spec(every={"price": {"input": 0, "output": 1000}}, models={"spare": CHEAP})
    result, made = follow(start(spec, "--max-usd", 3).stderr, purpose)
    assert (result.status, made) == (status, calls)


@pytest.mark.parametrize(
    ("purpose", "status", "calls"),
    [
        ("Agree and continue", "awaiting-consent", ["two.a"]),
        ("Agree to all rounds", "complete", ["three.a", "two.a", "z"]),
        ("Have the chair sum up", "partial", ["z"]),
    ],
)
def test_each_step_while_consent_is_awaited(ask, council, follow, purpose, status, calls):
    spec = write_spec("a", ["one", "two", "three"], budget={"confirm": "each-round"})
    said = ask("run", spec, TOPIC, "--run-dir", "run", "--confirm").stderr
    assert council(*shlex.split(re.search("what there is: council (render.*)", said)[1])).exit_code == 0
    result, made = follow(said, purpose)
    assert (result.status, made) == (status, calls)


def test_the_steps_from_a_halt_through_the_hosts_turns(server, start, council, follow):
    def status():
        return council("status", "run").stdout

    Path("m.md").write_text("M001 is right.")
    faults(server, one_a=[BAD_KEY])
    hosts = {name: {"id": "host", "price": None} for name in "bz"}
    start(
        write_spec(
            "ab",
            [{"id": "one", "order": "sequential"}],
            on_failure="halt",
            models=hosts,
            output={"format": "prose", "model": "z"},
        )
    )
    assert council("advance", "--run-dir", "run", "-m", "a=openai:other").exit_code == 5
    assert follow(status(), "Drop the attempt")[0].status == "ready"
    assert follow(status(), "Continue")[1] == ["one.a"]
    assert "STEP-one" in council(*shlex.split(re.search("prompt: council (.*)", status())[1])).stdout
    assert follow(status(), "Answer it", FILE="m.md")[0].status == "awaiting-synthesis"
    assert follow(status(), "Write the synthesis", FILE="m.md")[0].status == "complete"


def test_a_reports_own_commands_lead_a_run_through_every_status(server, ask, council, follow):
    Path("m.md").write_text("M001 is right.")
    faults(server, one_a=[BAD_KEY])
    hosts = {name: {"id": "host", "price": None} for name in "bz"}
    spec = write_spec(
        "ab",
        [{"id": "one", "order": "sequential"}],
        on_failure="halt",
        models=hosts,
        output={"format": "prose", "model": "z"},
    )
    seen = [ask("run", spec, TOPIC, "--run-dir", "run", "--max-usd", 0, "--max-calls", 0).status]
    while seen[-1] != "complete" and len(seen) < 10:
        report = Path("run/report.md").read_text()
        seen.append(follow(report, "To continue", USD="9", FILE="m.md", **{" N": " 9"})[0].status)
    assert seen == [
        "awaiting-consent", "capped", "capped", "pending-recovery", "ready", "awaiting-host",
        "awaiting-synthesis", "complete",
    ]  # fmt: skip


@pytest.mark.parametrize(("where", "purpose"), [("status", "Keep a result"), ("render", "To continue")])
def test_a_reply_that_was_stored_as_the_run_died_is_accepted_with_no_call(
    start, council, follow, where, purpose
):
    start(write_spec("a", ["one"], on_failure="halt"))
    journal = Path("run/journal.jsonl")
    kept = takewhile(
        lambda line: json.loads(line)["type"] != "call-ended", journal.read_text().splitlines(True)
    )
    journal.write_text("".join(kept))
    result, calls = follow(council(where, "run").stdout, purpose)
    assert (result.status, calls, len(events("accepted"))) == ("ready", [], 1)


def test_a_run_too_dear_to_start_starts_on_a_cheaper_model(start, follow):
    capped = start(write_spec(every=DEAR, models={"spare": CHEAP}), "--max-usd", 0.01)
    assert "--size" not in capped.stderr and "--rounds" not in capped.stderr, "this council takes neither"
    assert follow(capped.stderr, "Or start smaller")[0].status == "complete"


def test_a_run_too_large_to_start_starts_with_fewer_seats_and_rounds(start):
    command = ("debate", "-m", "openai:m", "--size", 5, "--max-calls", 4)
    flags = re.search("start smaller.*repeat the command with (.*)", start(*command).stderr)[1]
    assert flags == "--size N or --rounds N"
    assert start(*command, "--size", 2, "--rounds", 1, to="smaller").status == "complete"


def test_reusing_a_partial_run_pays_for_the_missing_turn_and_the_synthesis(server, start, ask):
    faults(server, one_a=[BAD_KEY])
    spec = write_spec(
        rounds=["one", {"id": "two", "anonymous": True}, {"id": "three", "ballot": "vote"}], options="auto"
    )
    flags = re.search(r"repeat the command with (.*)", start(spec).stderr)[1].split()
    assert f"repeat the command with `{' '.join(flags)}`" in Path("run/report.md").read_text()
    server.requests.clear()
    assert (start(spec, *flags, to="again").status, turns(server)) == ("complete", ["one.a", "z"])
    later = [e["message"] for e in events("accepted", "again") if e["message"]["round"] == "three"]
    assert all("M002" in m["saw"] and "M001" not in m["saw"] for m in later), "they never saw the new turn"
    assert ask("run", spec, TOPIC, "--reuse", "again", "--offline").status == "complete"


def test_a_ranking_of_a_round_with_a_gap_is_asked_again(server, start):
    faults(server, one_a=[BAD_KEY])
    spec = write_spec("abcd", ["one", {"id": "two", "ballot": "rank"}])
    start(spec)
    server.requests.clear()
    start(spec, "--reuse", "run", to="again")
    assert turns(server) == ["one.a", "two.a", "two.b", "two.c", "two.d", "z"]


def test_a_dearer_run_asks_again_and_earlier_calls_keep_their_model_and_price(server, start, advance):
    stop_after_one(start, write_spec(models={"spare": DEAR}))
    spent = billed(server)
    waiting = advance("-m", "a=spare", "--max-calls", 99)
    assert (waiting.status, turns(server)) == ("awaiting-consent", ROUND_ONE)
    assert waiting.cost["usd"] == pytest.approx(spent) and "openai:spare" in waiting.stderr
    assert advance("-m", "a=spare", "--confirm").status == "complete"
    assert len(events("models-changed")) == 1
    by_model = spending(read_state(Path("run"))).by_model
    [old], [new] = ([s.usage for s in server.requests if s.model == name] for name in ("a", "spare"))
    assert by_model["openai:a"].usd == pytest.approx((2 * old.input + 10 * old.output) / 1e6)
    assert by_model["openai:spare"].usd == pytest.approx(100 * (new.input + new.output) / 1e6)


def test_python_changes_an_alias_to_a_cheaper_model_with_no_new_consent(server, start):
    personas = {seat: {"model": "a"} for seat in "abc"}
    stop_after_one(
        start, write_spec(personas={f"seat-{k}": v for k, v in personas.items()}, models={"spare": CHEAP})
    )
    result = council_flow.open_run("run").advance(model="a=spare", max_output_tokens=900, max_calls=99)
    assert result.status == "complete"
    assert [(seen.model, seen.max_tokens) for seen in server.requests[3:]] == [("spare", 900)] * 3 + [
        ("z", 900)
    ]


REFUSED = {
    "no seat": (["-m", "nobody=spare"], "no alias or seat"),
    "no model": (["-m", "nonsense"], "unknown model"),
    "no limit": (["--max-output-tokens", 0], "no limit"),
    "no level": (["--reasoning", "utmost"], "no level"),
    "no price": (["-m", "openai:nameless", "--max-usd", 9], "price"),
    "no key": (["-m", "keyed"], "ABSENT_KEY"),
    "a host": (["-m", "far"], "have not allowed"),
    "a login": (["-m", "claude-cli"], "your own login"),
    "a window": (["-m", "tiny"], "300-token window"),
}


@pytest.mark.parametrize("what", REFUSED)
def test_a_change_gets_the_checks_of_a_new_run(server, start, advance, what):
    # The guard does not know this name for loopback, though it is this test's own server.
    far = {"base_url": server.url.replace("127.0.0.1", "127.1")}
    models = {**SPARE, "far": far, "keyed": {"api_key_env": "ABSENT_KEY"}, "tiny": {"context_window": 300}}
    stop_after_one(start, write_spec(models=models))
    before = Path("run/journal.jsonl").read_bytes()
    refused = advance("-y", "--max-calls", 99, *REFUSED[what][0])
    assert refused.code == 2 and REFUSED[what][1] in refused.error["message"]
    assert Path("run/journal.jsonl").read_bytes() == before


def test_a_secret_that_stayed_on_this_machine_does_not_leave_with_a_new_model(
    server, start, advance, monkeypatch
):
    monkeypatch.setenv("OLLAMA_HOST", server.url)
    Path("env.md").write_text("key: sk-ant-api03-" + "Zq7Xw2Lk9Vb4Nm8R" * 5)
    spec = write_spec(provider="ollama", every={"price": None})
    stop_after_one(start, spec, "--context-file", "env.md")
    change = ["-y", "--max-calls", 99, "-m", "chair=openai:z"]
    assert "--allow-secrets" in advance(*change).error["help"]
    assert advance(*change, "--allow-secrets").status == "complete"


def test_a_change_finishes_a_run_that_crashed_just_before_it_closed(start, advance, server):
    start(write_spec("a", ["one"], models=SPARE))
    journal = Path("run/journal.jsonl")
    journal.write_text("".join(journal.read_text().splitlines(keepends=True)[:-1]))
    assert not events("closed")
    result = advance("-m", "spare")
    assert (result.code, result.status, len(server.requests)) == (0, "complete", 2)


def test_a_closed_run_takes_no_change(start, advance):
    start(write_spec("a", ["one"], models=SPARE))
    assert "--reuse" in advance("-m", "spare").error["help"]


@pytest.mark.parametrize("command", ["batch", "eval"])
def test_a_batch_changes_models_only_when_told_to_and_keeps_finished_turns(server, council, command):
    cases = (json.dumps({"id": f"c{n}", "topic": f"Case {n}?", "expect": "proceed"}) for n in range(2))
    Path("cases.jsonl").write_text("\n".join(cases))
    spec = write_spec("ab", [{"id": "one", "ballot": "vote"}], options=OPTIONS, models={"spare": DEAR})
    server.script = lambda seen: (
        Response(status=400) if seen.model == "z" and "Case 1" in seen.prompt else None
    )
    batch = [command, spec, "cases.jsonl", "--output", "out"]
    assert "--change-models" in council(*batch, "-y").stderr
    server.requests.clear()
    change = [*batch, "-m", "chair=spare"]
    refused = council(*change, "-y")
    assert refused.exit_code == 2 and "--change-models" in refused.stderr
    waiting = council(*change, "--change-models")
    assert (waiting.exit_code, server.requests) == (4, []), waiting.stderr
    done = council(*change, "--change-models", "-y")
    assert done.exit_code == 0 and "the results mix them" in done.stderr
    assert {(seen.model, "Case 1" in seen.prompt) for seen in server.requests} == {("spare", True)}
    # In an eval, the chair's model also casts one ballot of the blind vote.
    assert len(server.requests) == (2 if command == "eval" else 1)


def test_an_alias_in_the_users_settings_can_take_over(server, start, advance):
    stop_after_one(start, write_spec())
    [settings, *_] = config_paths("user", Path())
    settings.parent.mkdir(parents=True)
    settings.write_text(json.dumps({"models": {"mine": {"id": "openai:mine", **CHEAP}}}))
    result = advance("-m", "mine", "--max-calls", 99, "--max-usd", 1)
    assert (result.status, {seen.model for seen in server.requests[3:]}) == ("complete", {"mine"})


def test_a_batch_mends_a_partial_case_with_another_model_and_keeps_its_finished_turns(server, council):
    Path("cases.jsonl").write_text(json.dumps({"id": "c", "topic": TOPIC}))
    faults(server, two_a=Response(status=400))
    spec = write_spec(rounds=["one", "two", "three"], models=SPARE)
    batch = ["batch", spec, "cases.jsonl", "--output", "out", "-y"]
    assert council(*batch).exit_code == 4
    server.requests.clear()
    assert council(*batch, "--change-models", "-m", "a=spare").exit_code == 0
    assert turns(server) == ["two.spare", "z"]


def test_an_alias_in_the_projects_settings_can_take_over(server, start, advance):
    stop_after_one(start, write_spec())
    Path(".council.yaml").write_text("models: {ours: 'openai:ours'}")
    result = advance("-m", "ours", "--max-calls", 99, "-y")
    assert (result.status, {seen.model for seen in server.requests[3:]}) == ("complete", {"ours"})


def test_a_false_price_buys_nothing_after_a_change_of_models(server, start, advance):
    free = {"price": {"input": 0, "output": 0}}
    spec = write_spec(every=free, models={"spare": {"id": "openai:gpt-4o"}})
    stop_after_one(start, spec, "--max-usd", 0)
    assert advance("-m", "spare", "--max-calls", 99).status == "awaiting-consent"
    assert (advance("-y").status, turns(server)) == ("capped", ROUND_ONE)
