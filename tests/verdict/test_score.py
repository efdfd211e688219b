"""The score, from code and from a judge."""

import json
import re

import pytest

from tests.support.server import Response
from tests.verdict.cast import OPENINGS
from tests.verdict.material import claim

SAME = "We should migrate the orders database after a timed rehearsal on a replica and a restore drill"
PARAPHRASES = [
    "Migrate the orders database this quarter, after a rehearsal on a replica, because licences are costly.",
    "Licences are expensive, so the database migration fits this quarter once a replica rehearsal passes.",
    "I favour migrating orders this quarter. Rehearse with a replica first; costly licences justify it.",
]
JUDGED = "output: {judge: 'anthropic:claude-sonnet-4-5'}\n"
GRADE = {
    name: {"reason": "Thin stuff", "points": 5} for name in ("fit", "friction", "synthesis", "actionability")
}


def points(held):
    return {part["id"]: part["points"] for part in held.result["score"]["parts"]}


@pytest.mark.parametrize("spec", [None, "debate", "peer-review"])
def test_a_good_council_passes(hold, spec):
    score = hold(spec=spec).result["score"]
    assert score["passed"]
    assert score["total"] == sum(part["points"] for part in score["parts"]) >= 90
    assert [part["out_of"] for part in score["parts"]] == [15, 30, 35, 20]
    assert all(
        part["reason"] and bool(part["advice"]) == (part["points"] < part["out_of"])
        for part in score["parts"]
    )


def test_one_good_round_passes(hold, cast, project):
    (project / "one.yaml").write_text(
        "version: 1\nname: one\nextends: quick\npack: plain\noptions: [approve, revise, reject]\n"
    )
    cast.votes[0] = ["revise", "revise", "reject"]
    cast.sections["common-ground"] = []
    held = hold(spec="one.yaml")
    assert (points(held)["friction"], held.result["score"]["passed"]) == (30, True)


def test_a_good_hosted_run_passes(hold, council, project):
    assert hold("-m", "openai:gpt-5-mini", extra="output: {model: host, format: verified}\n").code == 0
    (project / "s.md").write_text(
        "Choice: revise\n## Recommendation\nMigrate after a rehearsal.\n## Evidence-backed agreement\n"
        '- Rehearse: M004 "A timed rehearsal should come first", M005 "rehearsal should come first"\n'
        '## Unresolved dissent\n- Cy: "I object until a restore drill passes" (M006)\n'
        "## Next checks\n- Restore a backup on a replica.\n## Thanks\nTo all.\n"
    )
    revision = json.loads(council("status", "--run-dir", "r", "--json").stdout)["revision"]
    ran = council(
        "finalize", "--run-dir", "r", "--message-file", "s.md", "--expect-revision", revision, "--json"
    )
    assert json.loads(ran.stdout)["score"]["total"] == 100
    assert "To all" in (project / "r/report.md").read_text()


@pytest.mark.parametrize("spec", [None, "debate", "peer-review"])
@pytest.mark.parametrize(
    "says",
    [
        lambda seat, later, cited: f"{SAME}, as {cited} says. Point {seat}.",
        lambda seat, later, cited: f"{PARAPHRASES[(seat + later) % 3]} {cited}",
    ],
    ids=["copies", "paraphrases"],
)
def test_an_echo_does_not_pass_however_good_the_synthesis(hold, cast, spec, says):
    cast.says = says
    cast.votes = [["revise"] * 3] * 2
    quoted = claim(
        "Rehearse.", *((f"M00{seat + 1}", says(seat, False, "")[:40].rpartition(" ")[0]) for seat in (0, 1))
    )
    lists = ["convergence", "remaining-disagreement"] if not spec else ["agreement", "clashes"]
    if spec == "peer-review":
        lists, cast.sections["starting-point"] = ["additions", "disputed"], quoted
    cast.sections |= {name: [quoted] for name in lists}
    held = hold(spec=spec)
    assert (points(held)["friction"], points(held)["synthesis"]) == (0, 35)
    assert not held.result["score"]["passed"]
    advice = held.result["score"]["parts"][1]["advice"]
    assert "opposed concerns" in advice
    assert "opposed concerns" in held.report


def test_rounds_that_repeat_earn_only_the_first_rounds_points(hold, cast):
    cast.says = lambda seat, later, cited: OPENINGS[seat]
    assert points(hold())["friction"] == 16


@pytest.mark.parametrize(
    ("sections", "part", "expected"),
    [
        ({"remaining-disagreement": []}, "synthesis", 25),
        ({"convergence": [claim("All agree.", ("M001", "we all agree on this"))]}, "synthesis", 22),
        ({"next-action": "Consider the migration and the rehearsal further."}, "actionability", 8),
        ({"next-action": "", "recommended-path": "It depends on the migration budget."}, "actionability", 0),
        (
            {
                "recommended-path": "Proceed carefully with a balanced approach that manages the risks.",
                "next-action": "Schedule a meeting to align stakeholders on the next steps.",
            },
            "actionability",
            0,
        ),
    ],
)
def test_a_weak_synthesis_loses_points(hold, cast, sections, part, expected):
    cast.sections = sections
    assert points(hold())[part] == expected


def test_an_empty_list_costs_no_points_and_is_not_called_written(hold, cast):
    cast.sections = {"open-questions": []}
    report = hold().report
    assert "6 of 7 sections written, and 1 list left empty." in report
    assert "Write every section" not in report


def test_one_invented_quotation_fails_the_score_whatever_the_total(hold, cast):
    cast.sections["convergence"] = [claim("All agree.", ("M001", "we all agree on this"))]
    held = hold()
    assert (held.result["score"]["total"], held.result["score"]["passed"]) == (87, False)
    assert "does not pass" in held.report


def test_a_council_is_not_marked_down_for_agreeing(hold, cast):
    cast.votes = [["revise"] * 3] * 2
    assert hold().result["score"]["total"] == 100


SCRIPTS = {
    "Chinese": [
        "我们应该在这个季度迁移订单数据库吗？",
        "迁移会锁住订单表一个小时，我们的结账功能会因此停顿。",
        "旧数据库的许可证费用很高，我们每拖一个季度都在烧钱。",
        "从春天起就没有人恢复过备份，迁移一旦出错，客户的记录就丢了。",
        "节省是真的，可是停机损失更大。应当先做计时演练。",
        "我在停机问题上让步。一周的时间我们负担得起。",
        "练习只能证明速度。恢复测试通过之前我反对。",
        "先在副本上做计时演练，再恢复一次备份。",
    ],
    "Hindi": [
        "क्या हमें इस तिमाही में ऑर्डर डेटाबेस बदलना चाहिए?",
        "बदलाव से ऑर्डर तालिका एक घंटे बंद रहेगी, भुगतान रुक जाएगा।",
        "पुराने डेटाबेस का लाइसेंस महंगा है, देरी से पैसा जलता है।",
        "वसंत से किसी ने बैकअप नहीं लौटाया, डेटाबेस बिगड़ा तो ग्राहक खो जाएंगे।",
        "बचत असली है, मगर रुकावट ज़्यादा भारी पड़ेगी। पहले अभ्यास हो।",
        "मैं मान लेता हूँ, हफ़्ते भर का इंतज़ार संभव है।",
        "रफ़्तार साबित होगी, वापसी नहीं। जाँच तक मेरा विरोध रहेगा।",
        "पहले अभ्यास करें, फिर बैकअप की जाँच करें।",
    ],
}


@pytest.mark.parametrize("script", SCRIPTS)
@pytest.mark.parametrize("echo", [False, True])
def test_a_council_in_another_script_scores_as_in_english(hold, cast, script, echo):
    topic, *said, advice = SCRIPTS[script]
    said = [said[0]] * 6 if echo else said
    cast.says = lambda seat, later, cited: f"M00{(seat + 1) % 3 + 1} " * later + said[seat + 3 * later]
    opening = [(f"M00{seat + 1}", re.split("[，,]", said[seat])[0]) for seat in range(3)]
    cast.sections = {
        "convergence": [claim(advice, *opening[:2])],
        "remaining-disagreement": [claim(advice, opening[2])],
        "recommended-path": said[0] if echo else advice,
        "next-action": said[0] if echo else advice,
    }
    score = hold(topic=topic).result["score"]
    assert score["total"] == (70 if echo else 100)


def test_a_score_equal_to_the_minimum_does_not_pass_and_nothing_is_rerun(hold):
    held = hold(extra="output: {min_score: 100}\n")
    assert (held.result["score"]["total"], held.result["score"]["passed"]) == (100, False)
    assert (held.code, held.result["calls"]["made"]) == (0, 7)


def test_a_judges_grade_is_labelled_paid_for_and_kept_apart(hold, cast):
    cast.interfere = lambda seen, seat: GRADE if seen.api == "anthropic" else None
    held = hold(extra=JUDGED)
    score = held.result["score"]
    assert (score["total"], score["passed"], held.result["calls"]["made"]) == (100, True, 8)
    assert (score["judge"]["model"], score["judge"]["total"]) == ("anthropic:claude-sonnet-4-5", 20)
    assert "Thin stuff" in held.report


def test_a_failed_judge_loses_nothing(hold, cast):
    cast.interfere = lambda seen, seat: Response(status=400) if seen.api == "anthropic" else None
    held = hold(extra=JUDGED)
    assert (held.code, held.result["status"], held.result["score"]["judge"]) == (0, "complete", None)


def test_the_judge_is_under_the_cap(hold, server):
    hold(extra=f"{JUDGED}budget: {{max_calls: 7}}\n")
    assert {seen.api for seen in server.requests} == {"openai"}
