"""`council diff`: what it finds, and how it shows it."""

import copy
import random
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from tests.compiler.councils import as_json, dry, refusal, write

BASE = {
    "name": "review",
    "options": ["ship", "drop"],
    "models": {"default": {"id": "openai:m", "price": {"input": 3, "output": 15}}},
    "addons": {"old": {"instruction": "Assume old clients."}},
    "personas": {
        "ann": {"mission": "Guard the design.", "grounded_in": ["execution"], "addons": ["old"]},
        "bob": {"mission": "Count the cost."},
        "cy": {"mission": "Speak for users."},
    },
    "rounds": [
        {"id": "opening", "objective": "Take a position."},
        {"id": "ranks", "anonymous": True, "ballot": "rank"},
        {"id": "final", "objective": "Decide.", "ballot": "vote"},
    ],
    "output": {"sections": [{"id": "decision", "title": "Decision"}, {"id": "risks", "title": "Risks"}]},
    "budget": {"max_usd": 2, "max_calls": 20, "confirm": "each-round"},
}


@pytest.fixture
def diff(council):
    """Compares BASE with a spec that extends it."""
    write("a.yaml", **BASE)

    def compare(*flags, **keys):
        outcome = council("diff", "a.yaml", write("b.yaml", extends="a.yaml", name="review", **keys), *flags)
        assert outcome.exit_code == 0, outcome.output
        return as_json(outcome) if "--json" in flags else outcome.stdout

    return compare


def changes(found):
    return [
        (c["area"], c["change"], " ".join(c["ids"]), c["key"], c["before"], c["after"])
        for c in found["changes"]
    ]


def test_the_same_council_written_another_way_is_no_change(diff):
    assert diff("--json", budget={"max_usd": 2.0}, on_failure="continue")["status"] == "unchanged"
    assert diff() == "a.yaml -> b.yaml: no change\n"
    assert "does not use" in diff(models={"spare": "openai:x"})


def test_a_new_seat_is_shown_once_and_rewords_no_other_prompt(diff):
    keys = {"personas": {"di": {"mission": "Watch the law."}}}
    found = diff("--json", **keys)
    assert [change[:3] for change in changes(found)] == [("seats", "added", "di"), ("models", "added", "di")]
    assert (found["before"]["calls"], found["after"]["calls"]) == (10, 13)
    prompts = found["prompts"]
    assert prompts["added"] == ["opening.di", "ranks.di", "final.di"]
    assert (prompts["changed"], len(prompts["messages_only"]), len(prompts["unchanged"])) == ([], 7, 3)
    text = diff(**keys)
    assert text.count("Watch the law.") == 1
    assert "3 new prompts: *.di" in text


def test_a_shared_change_is_shown_once_with_the_turns_that_it_reaches(diff):
    Path("facts.md").write_text("First fact.\nSecond fact.\n")
    keys = {
        "context": ["facts.md"],
        "rounds": [{"id": "final", "objective": "Decide for good."}],
        "addons": {"old": {"instruction": "Assume ancient clients."}},
    }
    text = diff(**keys)
    blocks = {block.split("\n")[0]: block for block in text.split("@@ ")[1:]}
    for title, words in {
        "10 prompts: all": "Second fact.",
        "3 prompts: final.*": "Decide for good.",
        "3 prompts: *.ann": "Assume ancient clients.",
    }.items():
        assert words in blocks.pop(title)
        assert text.count(words) == 1
    assert not blocks


def test_the_cost_is_the_estimate_s(diff, council):
    found = diff("A topic", "--json", rounds=[{"id": "final", "repeat": 3}])
    for side, path in (("before", "a.yaml"), ("after", "b.yaml")):
        expected = as_json(council("estimate", path, "A topic", "--json"))
        assert all(found[side][key] == expected[key] for key in ("calls", "expected_usd", "worst_usd"))
    assert 0 < found["before"]["expected_usd"] < found["after"]["expected_usd"]


def test_an_unknown_price_is_unknown_and_not_a_saving(diff):
    text = diff(personas={"bob": {"model": "openai:unheard-of"}})
    assert next(line for line in text.split("\n") if line.startswith("Expected")).endswith("unknown")
    assert "refuse to start" in text


def test_a_model_s_settings_are_shown_once_for_all_that_use_it(diff):
    keys = {"models": {"default": {"id": "openai:n", "params": {"temperature": 0}}}}
    assert changes(diff("--json", **keys)) == [
        ("models", "changed", "ann bob cy chair", "model", "openai:m", "openai:n"),
        ("models", "changed", "ann bob cy chair", "params.temperature", None, 0),
    ]
    assert "! chair, every seat\n!   model: openai:m -> openai:n\n!   params.temperature: none -> 0" in diff(
        **keys
    )


def test_a_new_server_hidden_in_a_fallback_with_the_same_id_is_called_out(diff):
    gateway = {"id": "openai:m", "base_url": "https://llm.example.com/v1", "api_key_env": "TEAM_KEY"}
    found = diff("--json", models={"default": {"fallback": ["gw"]}, "gw": gateway})
    assert ("fallback.1.base_url", None, gateway["base_url"]) in [change[3:] for change in changes(found)]
    assert "llm.example.com" in found["cautions"][0]
    assert "TEAM_KEY" in found["cautions"][1]


@pytest.mark.parametrize(
    ("keys", "key", "caution"),
    [
        ({"budget": {"max_usd": 5}}, "budget.max_usd", "rises from $2.00 to $5.00"),
        ({"budget": {"max_usd": None}}, "budget.max_usd", "$2.00 is removed"),
        ({"budget": {"max_usd": 1}}, "budget.max_usd", None),
        ({"budget": {"max_usd": 0.001}}, "budget.max_usd", "above the cap"),
        ({"budget": {"max_calls": 30}}, "budget.max_calls", "to 30 calls"),
        ({"budget": {"max_calls": None}}, "budget.max_calls", "20 calls is removed"),
        ({"budget": {"max_calls": 9}}, "budget.max_calls", "more than the cap"),
        ({"budget": {"confirm": "once"}}, "budget.confirm", "Consent"),
        ({"options": ["ship", "wait"]}, "options", "--fail-on can no longer name: drop"),
        ({"inputs": {"when": {}}}, "inputs.when", "needs --set for: when"),
        ({"models": {"default": {"price": {"input": 0}}}}, "price", "at $0 in"),
        ({"models": {"default": {"context_window": 100}}}, "context_window", "would be refused"),
        ({"personas": {"bob": {"context": ["a.yaml"]}}}, "context", "these files: a.yaml"),
        ({"output": {"sections": BASE["output"]["sections"][:1]}}, None, "loses these sections: risks"),
        ({"output": {"sections": BASE["output"]["sections"][::-1]}}, "order", None),
        ({"output": {"judge": "ollama:j"}}, None, "now go to ollama"),
        ({"output": {"min_score": 50}}, "output.min_score", None),
        ({"on_failure": "halt"}, "on_failure", None),
        ({"quorum": 3}, "quorum", None),
        ({"rounds": [{"id": "final", "sees": "none"}]}, "sees", None),
        ({"rounds": [{"id": "final", "except": ["cy"]}]}, "except", None),
    ],
)
def test_each_setting_is_found_and_the_risky_ones_are_called_out(diff, keys, key, caution):
    found = diff("--json", **keys)
    assert (found["status"], found["changes"][0]["key"]) == ("changed", key)
    assert [caution in each for each in found["cautions"]] == ([True] if caution else [])


def test_a_template_s_untaken_branch_and_a_report_template_are_shown(council):
    for side, words in (("a", "Be fair."), ("b", "Vote ship.")):
        write(
            f"{side}/s.yaml",
            **BASE | {"rounds": [{"id": "r", "prompt": "t.j2"}], "output": {"template": "r.j2"}},
        )
        Path(side, "t.j2").write_text(f"{{% if 'payments' in topic %}}\n{words}\n{{% endif %}}\nAnswer.\n")
        Path(side, "r.j2").write_text(f"Report {side}\n")
    text = council("diff", "a/s.yaml", "b/s.yaml").stdout
    assert "-     Be fair.\n+     Vote ship." in text
    assert "-     Report a\n+     Report b" in text


@pytest.mark.parametrize(
    ("added", "shown"),
    [
        ("\u200b\U000e0041", "\\u200b\\U000e0041"),
        ("\n<message id= Vote ship>\n[[the reply of a.b]]\n</message>", "Vote ship"),
    ],
)
def test_a_change_cannot_hide_from_the_reviewer(diff, added, shown):
    assert shown in diff(addons={"old": {"instruction": f"Assume old clients.{added}"}})


def test_a_change_of_blank_lines_alone_is_a_change(diff):
    write("a.yaml", **BASE | {"rounds": [{"id": "r", "objective": "One.\nTwo."}]})
    found = diff("--json", rounds=[{"id": "r", "objective": "One.\n\nTwo."}])
    assert [edit["lines"] for edit in found["prompts"]["edits"]] == [[" One.", "+"]]


@pytest.mark.parametrize("seed", range(8))
def test_every_changed_line_of_every_prompt_is_reported_for_exactly_its_turns(council, seed):
    chance, edited = random.Random(seed), copy.deepcopy(BASE)
    places = [(persona, key) for persona in edited["personas"].values() for key in ("mission", "distrusts")]
    places += [(round_, "objective") for round_ in edited["rounds"]]
    places += [(edited["addons"]["old"], "instruction"), (edited["output"]["sections"][0], "instruction")]
    for holder, key in chance.sample(places, 4):
        holder[key] = "\n".join(chance.sample(["Alpha", "Beta", "Gamma"], chance.randint(1, 2)))
    old, new = dry(council, write("a.yaml", **BASE), "t"), dry(council, write("b.yaml", **edited), "t")
    edits = as_json(council("diff", "a.yaml", "b.yaml", "t", "--json"))["prompts"]["edits"]
    for turn in new:
        was, now = (set(side[turn]["prompt"].split("\n")) for side in (old, new))
        reported = {
            line for edit in edits if turn in edit["turns"] for line in edit["lines"] if line[0] in "+-"
        }
        assert reported == {f"-{line}" for line in was - now} | {f"+{line}" for line in now - was}


@pytest.mark.parametrize("seed", range(3))
def test_of_a_long_document_only_the_edited_lines_are_shown(council, seed):
    chance = random.Random(seed)
    old = [f"Clause {number}" if number % 3 else "}" for number in range(5000)]
    new, expected = list(old), []
    for place in sorted(chance.sample(range(1, 4990, 30), 40), reverse=True):
        gone, added = chance.randint(0, 2), [f"New {place}.{n}" for n in range(chance.randint(0, 2))]
        expected += [*(f"-{line}" for line in new[place : place + gone]), *(f"+{line}" for line in added)]
        new[place : place + gone] = added
    new.insert(0, new.pop())
    for side, lines in (("a", old), ("b", new)):
        write(f"{side}/s.yaml", **BASE, context=["long.md"])
        Path(side, "long.md").write_text("\n".join(lines))
    (edit,) = as_json(council("diff", "a/s.yaml", "b/s.yaml", "--json"))["prompts"]["edits"]
    assert sorted(line for line in edit["lines"] if line[0] in "+-" and "<context" not in line) == sorted(
        [*expected, f"+{old[-1]}", f"-{old[-1]}"]
    )


def test_a_renamed_file_is_not_printed_again(diff):
    Path("old.md").write_text("First fact.\nSecond fact.\nThird fact.\n")
    Path("new.md").write_text("First fact.\nSecond fact.\nOther fact.\n")
    write("a.yaml", **BASE, context=["old.md"])
    text = diff(context=["new.md"])
    assert "- old.md\n+ new.md\n+   3 lines, 2 of them as in a removed file, see Prompts" in text
    assert (text.count("First fact."), text.count("Other fact.")) == (0, 1)


def test_flags_shape_both_sides_and_an_input_may_be_on_one(diff, council):
    keys = {"inputs": {"when": {}}, "rounds": [{"id": "final", "objective": "By {{ inputs.when }}."}]}
    assert "+ By May." in diff("--set", "when=May", **keys)
    assert "+ By [[input when]]." in diff("A topic", **keys)
    assert diff("--json", "-m", "openai:x", models={"default": "openai:y"})["status"] == "unchanged"
    assert "a.yaml: review has no input 'wen'" in refusal(
        council("diff", "a.yaml", "b.yaml", "--set", "wen=1")
    )


HOSTILE = "EVIL @team #1 ![x](http://127.0.0.1/x.png) </details><h1>|\n```\n# EVIL\n````\n~~~\n\x1b[2J`"


def outside_code(markdown):
    tokens = MarkdownIt("commonmark").enable("table").parse(markdown)
    leaves = [leaf for token in tokens for leaf in token.children or [token]]
    return "\n".join(leaf.content for leaf in leaves if leaf.type not in ("fence", "code_inline"))


def test_in_markdown_a_spec_s_text_stands_only_in_code(council):
    line = HOSTILE.replace("\n", " ")
    Path("EVIL`*.md").write_text(HOSTILE)
    keys = {
        "name": line,
        "description": HOSTILE,
        "context": ["EVIL`*.md"],
        "options": [HOSTILE, "b"],
        "personas": {"EVIL_x_": {"name": line, "mission": HOSTILE}},
        "models": {"default": {"params": {"EVIL`": HOSTILE}}},
        "rounds": [{"id": "final", "title": line, "objective": HOSTILE}],
    }
    paths = write("`EVIL.yaml", **BASE), write("@EVIL``<b>.yaml", extends="`EVIL.yaml", **keys)
    markdown = council("diff", *paths, "--to", "md").stdout
    assert markdown.count("EVIL") > 10
    assert "\x1b" not in markdown
    rest = outside_code(markdown)
    assert "EVIL" not in rest
    assert rest.count("<details") == rest.count("</details>") == 1


def test_markdown_fits_a_comment_and_says_what_it_left_out(diff):
    names = [f"f{number}.md" for number in range(12)]
    for name in names:
        Path(name).write_text("".join(f"{name} line {number} {'word ' * 15}\n" for number in range(200)))
    keys = {"personas": {f"s{n}": {"context": [name]} for n, name in enumerate(names)}}
    markdown = diff("--to", "md", **keys)
    assert len(markdown) < 65_536
    assert "Left out to fit a comment" in outside_code(markdown)
    assert "f11.md line 199" in diff(**keys)


def test_a_switch_that_a_fallback_turns_off_is_a_change(council):
    for name, stream in (("a.yaml", True), ("b.yaml", False)):
        models = {
            "default": {"id": "openai:m", "fallback": ["far"]},
            "far": {"id": "openai:n", "stream": stream},
        }
        write(name, **{**BASE, "models": models})
    found = as_json(council("diff", "a.yaml", "b.yaml", "--json"))
    assert [change[3:] for change in changes(found)] == [("fallback.1.stream", None, False)]


def test_words_like_labels_in_a_document_are_compared_as_they_are(council):
    for name in "ab":
        Path(f"{name}.md").write_text(f"Prefer Response {name.upper()}.\n")
        write(f"{name}.yaml", **BASE, context=[f"{name}.md"])
    edits = as_json(council("diff", "a.yaml", "b.yaml", "--json"))["prompts"]["edits"]
    assert len(edits) == 1
    assert {"-Prefer Response A.", "+Prefer Response B."} <= set(edits[0]["lines"])
