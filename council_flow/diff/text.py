"""A comparison in words: the parts that the terminal and Markdown forms share, and the terminal form."""

import textwrap
from collections.abc import Callable, Sequence

from council_flow.diff.comparison import Comparison, Totals
from council_flow.diff.prompts import GAP, Wording
from council_flow.diff.settings_text import setting_lines
from council_flow.text import count, dollars, price_tag

_WIDTH = 100

Block = tuple[str, list[str]]
"""A title, and lines that start with `+`, `-`, `!` or a blank."""


def headline(comparison: Comparison) -> str:
    return {"added": "a new council", "removed": "deleted", "changed": "changed"}.get(
        comparison.status, "no change"
    )


def figures(comparison: Comparison) -> list[list[str]]:
    """A table with a heading row. None of it is a spec's text."""
    before, after = comparison.before, comparison.after
    rows = [["", *(["Before"] if before else []), *(["After"] if after else [])]]
    rows[0] += ["Change"] if before and after else []
    for title, key in {
        "Seats": "seats",
        "Calls": "calls",
        "Critical path": "critical_path",
        "Tokens in": "input_tokens",
        "Tokens out": "output_tokens",
        "Expected cost": "expected_usd",
        "Worst case": "worst_usd",
    }.items():
        row = [title, *(_figure(side, key) for side in (before, after) if side)]
        rows.append([*row, _growth(before, after, key)] if before and after else row)
    return rows


def _number(side: Totals, key: str) -> float | None:
    return len(side.seats) if key == "seats" else getattr(side, key)


def _figure(side: Totals, key: str) -> str:
    if not key.endswith("usd"):
        return f"{_number(side, key):,}"
    return price_tag(getattr(side, key), side.billing)


def _growth(before: Totals, after: Totals, key: str) -> str:
    was, now = _number(before, key), _number(after, key)
    if was is None or now is None or _figure(before, key) == _figure(after, key):
        return ""
    if not key.endswith("usd"):
        return f"{now - was:+,}"
    if "unmetered" in (before.billing, after.billing):
        return ""
    share = f" ({now / was - 1:+.0%})" if was and abs(now / was - 1) >= 0.005 else ""
    return f"{'+' if now > was else '-'}{dollars(abs(now - was))}{share}"


def prompt_summary(prompts: Wording) -> str:
    parts = {
        "reworded": prompts.changed,
        "new": prompts.added,
        "gone": prompts.removed,
        "with other messages only": prompts.messages_only,
        "unchanged": prompts.unchanged,
    }
    return ", ".join(f"{len(turns):,} {what}" for what, turns in parts.items() if turns)


def prompt_blocks(prompts: Wording) -> list[Block]:
    kept = [*prompts.changed, *prompts.messages_only, *prompts.unchanged]
    added, blocks = set(prompts.added), []
    for edit in prompts.edits:
        is_new = edit.turns[0] in added
        title = f"{count(len(edit.turns), 'new prompt' if is_new else 'prompt')}: "
        title += _turns(edit.turns, [*kept, *prompts.added] if is_new else kept)
        lines = [f"  {GAP}" if line == GAP else f"{line[0]} {line[1:]}" for line in edit.lines]
        blocks.append((title, wrapped(lines)))
    return blocks


def _turns(turns: Sequence[str], among: Sequence[str]) -> str:
    """Briefly: `opening.*` is a whole round, and `*.architect` every turn of a seat."""
    left, names = dict.fromkeys(turns), []
    if len(turns) == len(among) > 1:
        return "all"
    spoken = [turn.split(".") for turn in among if "." in turn]
    groups: dict[str, list[str]] = {"every seat's turn": [".".join(turn) for turn in spoken]}
    for round_id, seat in spoken:
        groups.setdefault(f"{round_id}.*", []).append(f"{round_id}.{seat}")
        groups.setdefault(f"*.{seat}", []).append(f"{round_id}.{seat}")
    inside = set(turns)
    for name, group in sorted(groups.items(), key=lambda pair: -len(pair[1])):
        if len(group) > 1 and inside.issuperset(group) and any(turn in left for turn in group):
            names.append(name)
            for turn in group:
                left.pop(turn, None)
    return ", ".join([*names, *left])


def wrapped(lines: Sequence[str]) -> list[str]:
    """A long line goes on below, under its sign, so that nothing hides past the edge of a comment."""
    shown = []
    for line in lines:
        text = _visible(line[1:])
        indent = " " * (len(text) - len(text.lstrip(" ")) + 4)
        parts = (
            [text]
            if len(text) < _WIDTH
            else textwrap.wrap(text, _WIDTH - 1, subsequent_indent=indent[:24], break_on_hyphens=False)
        )
        shown += [f"{line[0]}{part}" for part in parts or [""]]
    return shown


def _visible(text: str) -> str:
    """A model reads characters that a reviewer cannot see, so they are spelt out."""
    return (
        text
        if text.isprintable()
        else "".join(c if c.isprintable() or c == "\t" else ascii(c)[1:-1] for c in text)
    )


def as_text(comparison: Comparison, sources: Sequence[str], table: Callable[[list[list[str]]], str]) -> str:
    parts = [f"{' -> '.join(sources)}: {headline(comparison)}"]
    if comparison.status != "unchanged":
        parts.append(table(figures(comparison)))
    if comparison.cautions:
        parts.append("\n".join(["Check", *wrapped([f"! {caution}" for caution in comparison.cautions])]))
    parts += ["\n".join([title, *wrapped(lines)]) for title, lines in setting_lines(comparison)]
    if comparison.status in ("added", "changed"):
        parts.append(f"Prompts: {prompt_summary(comparison.prompts)}")
        parts += ["\n".join([f"@@ {title}", *lines]) for title, lines in prompt_blocks(comparison.prompts)]
    return "\n\n".join([*parts, "\n".join(comparison.notes)]).rstrip()
