"""What a turn saw, in a few words however long the transcript is."""

from collections import Counter
from collections.abc import Sequence
from itertools import groupby

from council_flow.report.summary import Summary


class Sight:
    def __init__(self, summary: Summary) -> None:
        self._summary = summary
        self._sizes = Counter(message.round for message in summary.by_id.values())
        self._known: dict[tuple[str, ...], str] = {}

    def of(self, saw: tuple[str, ...]) -> str:
        """`Opening, Challenge (M004 to M007), N001`, or `no other message`."""
        if saw not in self._known:
            self._known[saw] = ", ".join(self._parts(saw)) or "no other message"
        return self._known[saw]

    def _parts(self, saw: Sequence[str]) -> list[str]:
        by_id, stages = self._summary.by_id, self._summary.plan.step
        seen: dict[str, list[str]] = {stage: [] for stage in self._sizes}
        for message_id in saw:
            if message_id in by_id:
                seen[by_id[message_id].round].append(message_id)
        parts = []
        for whole, group in groupby(seen, lambda stage: len(seen[stage]) == self._sizes[stage]):
            if whole:
                titles = [stages[stage].title for stage in group]
                parts.append(f"all {len(titles)} rounds" if len(titles) == len(stages) > 2 else _span(titles))
            else:
                parts += [
                    f"{stages[stage].title} ({_ids(sorted(seen[stage]))})" for stage in group if seen[stage]
                ]
        return [*parts, *filter(None, [_ids([note for note in saw if note not in by_id])])]


def _span(names: Sequence[str]) -> str:
    return ", ".join(names) if len(names) <= 3 else f"{names[0]} to {names[-1]}"


def _ids(ids: Sequence[str]) -> str:
    runs = groupby(enumerate(ids), lambda pair: int(pair[1][1:]) - pair[0])
    return ", ".join(_span([name for _, name in run]) for _, run in runs)
