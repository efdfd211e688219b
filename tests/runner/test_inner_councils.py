"""Running a council inside another: what it gets, what it hands back, and what it cannot change."""

import json
import subprocess
from pathlib import Path

import pytest

import council_flow as cf
from tests.runner.councils import OPTIONS, PRICE, TOPIC, billed, default, events, faults, turns, write_spec
from tests.support.server import Response

ASK = {"id": "ask", "council": "inner.yaml", "objective": None}
MODELS = {"default": {"id": "openai:d"}}
DIFF = "diff --git a/{0} b/{0}\n--- a/{0}\n+++ b/{0}\n@@ -1 +1 @@\n-limit = 1\n+limit = 0\n"


def write_inner(rounds=({"id": "vote", "ballot": "vote"},), seats="pq", name="inner", **keys):
    """Write a council whose seats and chair have models of their own, named `p`, `q` and `y`."""
    spec = {
        "version": 1,
        "personas": {seat: {"model": seat} for seat in seats},
        "models": {model: {"id": f"openai:{model}", "price": PRICE} for model in (*seats, "y")},
        "rounds": [{"objective": f"This is STEP-{entry['id']}.", **entry} for entry in rounds],
        "output": {"model": "y"},
        **keys,
    }
    Path(f"{name}.yaml").write_text(json.dumps(spec))


def write_outer(rounds=("before", ASK, "after"), **keys):
    return write_spec("a", rounds, **{"options": OPTIONS, "models": MODELS, **keys})


def prompt_of(server, model):
    return [seen.prompt for seen in server.requests if seen.model == model][-1]


def vote(choice, text="Reasons."):
    return {"text": text, "choice": choice}


def chair(choice, recommendation):
    def reply(seen):
        written = json.loads(default(seen)) | {"choice": choice}
        written["sections"]["recommended-path"] = {"text": recommendation, "cites": []}
        return written

    return reply


def test_two_built_in_councils_decide_apart_and_a_director_reads_only_their_answers(server, start):
    Path("nested.yaml").write_text(
        "version: 1\noptions: [go, wait]\npersonas: {director: {}}\noutput: {chair: false}\nrounds:\n"
        "  - {id: build, council: engineering, after: []}\n  - {id: sell, council: sales, after: []}\n"
        "  - {id: decide, after: [build, sell], ballot: vote}\n"
    )
    result = start("nested.yaml", "-m", "openai:m")
    assert (result.status, result.calls["made"], result.verdict["tally"]) == ("complete", 33, {"go": 1})
    saw = {message.turn: message.saw for message in cf.open_run("run").status().messages}
    assert saw["decide.director"] == ("M016", "M032")
    assert all(min(seen, default="M017") >= "M017" for turn, seen in saw.items() if turn.startswith("sell."))
    for report in ("transcript.md", "report.html"):
        assert "Sell: Final positions" in Path("run", report).read_text()


def test_a_seat_that_signs_its_position_is_named_once(server, start):
    write_inner(seats="pqr", output={"chair": False})
    script = {"p": vote("proceed"), "q": vote("proceed"), "r": vote("revise") | {"position": "R: Too soon."}}
    server.script = lambda seen: script.get(seen.model)
    start(write_outer([ASK, "after"]))
    assert 'dissent="R chose “revise”: Too soon."' in prompt_of(server, "a")


def test_it_gets_the_material_and_hands_back_its_answer_choice_dissent_and_warnings(server, start):
    Path("shared.txt").write_text("SHARED")
    Path("own.txt").write_text("ITS-OWN")
    blind = {"id": "vote", "ballot": "vote", "sees": "none", "objective": "Mind {{ inputs.focus }}."}
    write_inner([blind], "pqr", context=["own.txt"], inputs={"focus": {}})
    script = {"a": "EARLIER", "p": vote("proceed", "MAJORITY"), "q": vote("proceed"), "r": vote("revise")}
    server.script = lambda seen: (
        chair("revise", "ANSWER")(seen) if seen.model == "y" else script.get(seen.model)
    )
    result = start(write_outer(["before", ASK | {"set": {"focus": "COST"}}, "after"], context=["shared.txt"]))

    for given in (TOPIC, "SHARED", "ITS-OWN", "EARLIER", "- proceed", "Mind COST."):
        assert given in prompt_of(server, "p")
    after = prompt_of(server, "a")
    for handed_back in ("\nANSWER", 'choice="revise"', "P chose “proceed”: MAJORITY", "overrode the vote"):
        assert handed_back in after
    assert "ITS-OWN" not in after and "Vote" not in after
    assert (result.status, result.verdict["tally"], result.dissent) == ("complete", {}, [])
    report = Path("run/report.md").read_text()
    assert "Ask: The chair overrode the vote" in report and "> ANSWER" in report and "MAJORITY" in report


@pytest.mark.parametrize(
    ("outer", "inner", "listed_by", "offered"),
    [(OPTIONS, "auto", [], "proceed"), (OPTIONS, ["x", "y"], [], "x"), ("auto", "auto", ["z"], "listed"),
     (None, "auto", ["y"], "listed"), ("auto", ["x", "y"], [], "x")],
)  # fmt: skip
def test_it_has_the_parents_options_unless_it_fixes_its_own(server, start, outer, inner, listed_by, offered):
    write_inner(options=inner)
    listers = []

    def script(seen):
        if "options" in seen.schema["properties"]:
            listers.append(seen.model)
            return {"options": ["listed", "other"]}
        return None

    server.script = script
    result = start(write_outer([ASK], options=outer, output={"model": "z", "answer": "ask"}))
    assert (listers, result.answer["value"]) == (listed_by, offered)


def test_it_uses_the_parents_models_unless_it_names_its_own():
    write_inner(personas={"p": {"model": "p"}, "q": {}, "r": {}}, output={})
    write_inner(name="own", personas={"q": {}}, models={"default": "openai:own"}, output={})
    spec = cf.load_spec(write_outer([ASK, ASK | {"id": "own", "council": "own.yaml"}]))

    def models(*flags):
        chains = cf.compile_spec(spec, TOPIC, model=flags).chains
        return [chains[speaker][0].name for speaker in ("ask.p", "ask.q", "ask.r", "ask.chair", "own.q")]

    assert models() == ["p", "d", "d", "d", "own"]
    assert models("openai:one", "z") == ["p", "one", "z", "one", "own"]
    assert models("ask.p=openai:x", "ask.chair=z", "own.default=openai:x") == ["x", "d", "d", "z", "x"]
    with pytest.raises(cf.UsageError, match=r"ask\.nobody"):
        models("ask.nobody=z")


def test_a_council_with_no_seats_of_its_own_is_scored_and_can_be_followed_up(server, start, ask):
    write_inner(options=OPTIONS)
    result = start(write_spec("", [ASK], personas=None))
    assert (result.status, result.score is not None) == ("complete", True)
    assert ask("ask", "And in June?", "--parent", "run", "-y").status == "complete"


def test_a_failed_inner_chair_is_given_another_model_and_nothing_is_repeated(server, start, advance):
    write_inner()
    faults(server, y=Response(status=400))
    assert start(write_outer()).next == ["ask.synthesis"]
    server.requests.clear()
    assert advance("-m", "ask.chair=z", "-y").status == "complete"
    assert turns(server) == ["after.a", "z", "z"]


def test_it_cannot_raise_the_cap_and_a_resume_does_not_reset_it(server, start, advance):
    write_inner(budget={"max_calls": 100, "max_usd": 100})
    assert start(write_outer(budget={"max_calls": 3})).status == "capped"
    assert (advance().status, len(server.requests)) == ("capped", 3)
    done = advance("--max-calls", 6)
    assert (done.status, done.cost["usd"]) == ("complete", pytest.approx(billed(server)))
    assert turns(server) == ["after.a", "before.a", "vote.p", "vote.q", "y", "z"]


def test_its_paid_models_need_consent_and_its_hosts_need_leave(server, ask):
    write_inner()
    free = write_spec("a", [ASK], options=OPTIONS, output={"chair": False})
    assert ask("run", free, TOPIC).status == "awaiting-consent"
    far = {"id": "openai:far", "base_url": "https://far.invalid/v1", "api_key_env": "OPENAI_API_KEY"}
    write_inner(models=dict.fromkeys("pqy", far))
    assert (ask("run", free, TOPIC, "-y").error["code"], server.requests) == ("host-not-allowed", [])


def test_a_credential_in_its_inputs_or_context_is_refused_or_redacted(server, start):
    key = "AKIA" + "Q7RT2M4XW9PLZ3VB"
    Path("own.txt").write_text(f"key {key}")
    write_inner(context=["own.txt"])
    assert start(write_outer()).error["code"] == "credential-found"
    assert start(write_outer(), "--redact").status == "complete"
    assert key not in prompt_of(server, "p") + Path("run/journal.jsonl").read_text()


def test_no_folder_takes_a_private_file_across_councils(server, start):
    Path("notes").mkdir()
    for name in ("outer", "inner", "open"):
        Path(f"notes/{name}.txt").write_text(f"NOTE-{name}")
    write_inner(
        context=["notes"], personas={"p": {"model": "p", "context": ["notes/inner.txt"]}, "q": {"model": "q"}}
    )
    start(write_outer(context=["notes"], personas={"a": {"model": "a", "context": ["notes/outer.txt"]}}))
    for model, notes in {"a": {"outer", "open"}, "p": {"inner", "open"}, "q": {"open"}}.items():
        counts = {name: prompt_of(server, model).count(f"NOTE-{name}") for name in ("outer", "inner", "open")}
        assert counts == {name: int(name in notes) for name in counts}


def test_it_looks_in_the_parents_library_and_its_own_which_the_parent_cannot(server, start):
    for name in ("outer", "inner"):
        Path(f"{name}.txt").write_text(f"needle of the {name} library")
    write_inner([{"id": "look", "lookups": 1}], "p", library=["inner.txt"], output={"chair": False})
    search = {"text": "Looking.", "lookups": [{"tool": "grep", "input": "needle"}]}
    faults(server, p=search, a=search)
    start(write_outer([ASK, {"id": "mine", "lookups": 1}]), "--library", "outer.txt")
    found = {entry["turn"]: json.dumps(entry["result"]) for entry in events("looked-up")}
    assert "inner library" in found["ask.look.p"] and "outer library" in found["ask.look.p"]
    assert "inner library" not in found["mine.a"] and "outer library" in found["mine.a"]


def finding(title):
    place = {"file": "app.py", "line": 1, "quote": "limit = 0"}
    return {"text": "Read.", "findings": [{**place, "severity": "major", "title": title, "detail": title}]}


def test_its_findings_join_the_parents_and_shut_the_gate(server, ask):
    write_inner([{"id": "review", "ballot": "findings"}], output={"chair": False})
    faults(server, p=finding("Zero"), q=finding("Off by one"))
    rounds = [
        ASK,
        ASK | {"id": "again", "after": []},
        {"id": "fix", "after": ["ask", "again"], "when": "found"},
    ]
    spec = write_outer(rounds, options=None, output={"chair": False})
    result = ask("run", spec, DIFF.format("app.py"), "-y", "--fail-on", "major")
    assert [(found["id"], found["line"], found["found_by"]) for found in result.findings] == [
        ("F001", 1, ["ask.p", "again.p"]),
        ("F002", 1, ["ask.q", "again.q"]),
    ]
    assert (result.gate["result"], "fix.a" in turns(server)) == ("matched", True)


def test_a_gate_cannot_tell_if_an_inner_review_was_unreadable(server, ask):
    write_inner([{"id": "review", "ballot": "findings"}], "pqr", output={"chair": False})
    nothing = {"text": "Read.", "findings": []}
    faults(server, p=nothing, q=nothing, r="no ballot")
    spec = write_outer([ASK], options=None, output={"chair": False})
    assert ask("run", spec, DIFF.format("app.py"), "-y", "--fail-on", "major").gate["result"] == "cannot-tell"


@pytest.mark.parametrize(
    ("named", "touched"), [("inner.yaml", "inner.yaml"), ("review", "councils/review.yaml")]
)
def test_a_gate_takes_no_inner_council_from_a_file_that_the_change_touches(server, ask, named, touched):
    write_inner()
    spec = write_outer([ASK | {"council": named}, {"id": "final", "ballot": "vote"}])
    refused = ask("run", spec, DIFF.format(touched), "-y", "--fail-on", "revise")
    assert (f"the change touches {touched}" in refused.error["message"], server.requests) == (True, [])


def git(*arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    subprocess.run(["git", *identity, *arguments], check=True, capture_output=True)


def commit(folder="."):
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "Change"]):
        git("-C", folder, *command)


def test_under_base_the_inner_council_is_the_bases():
    write_inner()
    write_outer()
    commit()
    write_inner(seats="r")
    assert list(cf.load_spec("c.yaml", base="HEAD").councils["ask"].personas) == ["p", "q"]


def test_it_is_pinned_with_its_parent_and_an_update_shows_its_change(council, tmp_path_factory):
    source = tmp_path_factory.mktemp("acme")
    (source / "councils").mkdir()
    (source / "councils/outer.yaml").write_text("version: 1\nrounds: [{id: ask, council: inner}]")
    for words, command in ((50, ["add", source, "--name", "acme"]), (70, ["update"])):
        inner = f"version: 1\npersonas: {{p: {{}}}}\nrounds: [{{id: one, words: {words}}}]"
        (source / "councils/inner.yaml").write_text(inner)
        commit(source)
        effects = json.loads(council(*command, "--json").stdout)["councils"]
    [outer] = [effect for effect in effects if effect["council"] == "vendor/acme/outer"]
    changes = [(change["ids"], change["key"], change["after"]) for change in outer["comparison"]["changes"]]
    assert changes == [(["ask.one"], "words", 70)]


def test_a_skipped_entry_calls_nobody_and_the_estimate_gives_a_least_and_a_most(server, start, ask, council):
    write_inner()
    spec = write_outer([{"id": "first", "ballot": "vote"}, ASK | {"when": "split"}])
    estimate = ask("estimate", spec, TOPIC)
    outline = json.loads(council("plan", spec, "--json").stdout)
    assert (estimate.least["calls"], estimate.calls) == (outline["min_calls"], outline["calls"]) == (2, 5)
    assert outline["critical_path"][1:] == ["ask.vote.p", "ask.synthesis", "synthesis"]
    assert "r0 ==> r1" in council("plan", spec, "--to", "mermaid").stdout
    assert (start(spec).status, turns(server)) == ("complete", ["first.a", "z"])


def test_each_copy_in_a_map_has_a_sitting_of_its_own_and_one_that_fails_is_named(server, start):
    for name in ("north", "south", "west"):
        Path(f"{name}.txt").write_text(f"DOCUMENT-{name}")
    write_inner([{"id": "read"}], "p", output={"answer": "read"})

    def script(seen):
        if seen.model != "p":
            return None
        [name] = [name for name in ("north", "south", "west") if f"DOCUMENT-{name}" in seen.prompt]
        return Response(status=400) if name == "south" else f"ABOUT-{name}"

    server.script = script
    each = {"id": "all", "each": "context", "rounds": [ASK], "objective": None}
    result = start(write_outer([each, "after"], context=["north.txt", "south.txt", "west.txt"]))
    after = prompt_of(server, "a")
    assert (result.status, after.index("ABOUT-north") < after.index("ABOUT-west")) == ("partial", True)
    assert "south.txt" in Path("run/report.md").read_text().partition("Partial")[2]


def test_a_council_in_a_map_is_told_its_item(server, start):
    write_inner([{"id": "read"}], "p", output={"answer": "read"})
    start(write_outer([{"id": "all", "each": ["NORTH", "SOUTH"], "rounds": [ASK], "objective": None}]))
    asked = [seen.prompt for seen in server.requests if seen.model == "p"]
    assert sorted(("NORTH" in prompt, "SOUTH" in prompt) for prompt in asked) == [
        (False, True),
        (True, False),
    ]


def test_a_run_that_is_cut_short_sums_up_what_an_unfinished_council_has_said(server, start, ask):
    write_inner()
    faults(server, p=vote("revise", "SO-FAR"), y=Response(status=400))
    assert start(write_outer([ASK])).status == "failed"
    closed = ask("finalize", "--run-dir", "run", "--partial", "--reason", "Enough")
    assert (closed.status, turns(server)) == ("partial", ["vote.p", "vote.q", "y", "z"])
    assert "SO-FAR" in prompt_of(server, "z")


def test_closing_early_still_runs_the_answer_of_the_council_that_gives_the_answer(server, start, ask):
    rounds = [{"id": "views"}, {"id": "draft", "speakers": ["chair"]}, {"id": "check"}]
    write_inner(rounds, output={"model": "y", "answer": "draft"})
    faults(server, views_q=Response(status=400), y="DRAFT")
    assert start(write_outer([ASK], output={"model": "z", "answer": "ask"})).status == "failed"
    closed = ask("finalize", "--run-dir", "run", "--partial", "--reason", "Enough")
    assert (closed.status, closed.answer["text"]) == ("partial", "DRAFT")


def test_a_rerun_pays_only_for_what_an_edit_or_a_gap_changed(server, start):
    write_inner(seats="pqr")
    faults(server, r=[Response(status=400)])
    assert start(write_outer()).status == "partial"
    assert "It answered without ask.vote.r" in prompt_of(server, "a")
    server.requests.clear()
    assert start(write_outer(), "--reuse", "run", to="healed").status == "complete"
    assert turns(server) == ["after.a", "vote.r", "y", "z"]
    server.requests.clear()
    again = start(write_outer(), "--reuse", "healed", "--offline", to="again")
    assert (again.status, server.requests) == ("complete", [])


def test_a_host_takes_a_seat_and_the_chair_of_an_inner_council(server):
    write_inner([{"id": "one"}], "p")
    spec = cf.load_spec(write_outer([ASK], output={"answer": "ask"}))
    result = cf.run(cf.compile_spec(spec, TOPIC, model=["ask.p=host", "ask.chair=host"]), run_dir="run")
    for turn, text in (("ask.one.p", "Move it."), ("ask.synthesis", "## Recommended path\nMove it in May.")):
        assert [due.id for due in result.host_turns] == [turn]
        result = cf.open_run("run").host(text, expect_revision=result.revision)
    assert (result.status, result.answer["text"], server.requests) == ("complete", "Move it in May.", [])


def test_events_tell_of_its_rounds_and_a_follow_up_asks_only_the_parent(server, council):
    write_inner()
    spec = write_outer([ASK], output={"model": "z", "answer": "ask"})
    printed = council("run", spec, TOPIC, "-y", "--run-dir", "run", "--to", "events").stdout
    told = [json.loads(line) for line in printed.splitlines()]
    ended = [(event["round"], bool(event["outcome"])) for event in told if event["type"] == "round_ended"]
    assert ended == [("ask.vote", True), ("ask.synthesis", False), ("ask", False)]
    server.requests.clear()
    assert council("ask", "And in June?", "--parent", "run", "-y").exit_code == 0
    assert turns(server) == ["a", "z"]


@pytest.mark.parametrize(
    "edit", [{"options": ["x", "y"]}, {"seats": "pr"}, {"inputs": {"focus": {"default": "x"}}}]
)
def test_a_batch_notices_an_edit_to_the_inner_file(server, council, edit):
    write_inner(inputs={"focus": {"default": "cost"}})
    Path("cases.jsonl").write_text(json.dumps({"id": "x", "topic": TOPIC}))
    spec = write_outer([ASK], inputs={"focus": {"default": "risk"}})
    assert council("batch", spec, "cases.jsonl", "-y", "--output", "out").exit_code == 0
    write_inner(**{"inputs": {"focus": {"default": "cost"}}, **edit})
    assert council("batch", spec, "cases.jsonl", "-y", "--output", "out").exit_code == 2
