"""`ballot: number`: each seat gives an estimate with a range, and code takes the medians.

A seat gives a `value` between a `low` and a `high`. An estimate agrees with the median if it is within
`tolerance` of it, a tenth by default, and each lies inside the other's range. Any other is dissent. `eval`
marks a number right if it is that near the expected answer and its own range holds it.
"""

from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal
from statistics import median
from typing import Any, ClassVar

from msgspec.structs import replace

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, shown, string, written_number
from council_flow.replies.outcome import NOTHING_COUNTED, Count, Poll, Range, Table, in_figures, json_number

_LARGEST = Decimal("1e100")
_BOUNDS = (("min", "at least"), ("max", "at most"))
_WORDS = {
    "value": "your best estimate",
    "low": "the lowest that you would believe",
    "high": "the highest that you would believe",
}


class Number(Ballot):
    picks = True
    defaults: ClassVar[Mapping[str, Any]] = {"unit": "", "min": None, "max": None, "tolerance": 0.1}
    text_words = "how you arrive at your estimate."

    def ballot_fields(self, spec: ReplySpec) -> Sequence[Field]:
        form = _number_in_words(spec.settings)
        return [Field(name, {"type": "number"}, f"{words}, as {form}.") for name, words in _WORDS.items()]

    def directions(self, spec: ReplySpec) -> str:
        return (
            "After `Value:` give your best estimate, and after `Low:` and `High:` the range that you would "
            f"believe, each as {_number_in_words(spec.settings)}. Write your reasons under them."
        )

    def setting_problems(self, settings: Mapping[str, Any]) -> Iterator[tuple[str, str, str]]:
        if None not in (settings["min"], settings["max"]) and settings["min"] >= settings["max"]:
            yield "min", f"`min` is {settings['min']}, which is not below `max`", "lower it, or raise `max`"

    def read_ballot(self, spec: ReplySpec, fields: Fields) -> Answer:
        """Read `value`, `low` and `high`. The choice is the value, written with its unit.

        Raises `Unreadable` if one is no number or is outside `min` and `max`, or if they are out of order.
        """
        numbers = {}
        for name in _WORDS:
            number = _read(string(fields.get(name)), spec.settings)
            if number is None or not _is_within_bounds(number, spec.settings):
                given = "is missing" if fields.get(name) is None else f"is {shown(fields[name])}"
                raise Unreadable(f'"{name}" {given}, and must be {_number_in_words(spec.settings)}')
            numbers[name] = number
        if not numbers["low"] <= numbers["value"] <= numbers["high"]:
            raise Unreadable('"value" must lie between "low" and "high"')
        values = {name: json_number(number) for name, number in numbers.items()}
        return Answer(choice=in_figures(numbers["value"], spec.settings["unit"]), values=values)

    def label(self, answer: Answer) -> dict[str, str]:
        if not answer.values:
            return {"estimate": answer.choice} if answer.choice else {}
        return {"estimate": answer.choice or "", "range": _span(_range(answer))}

    def placeholder(self, turn_id: str) -> Answer:
        return replace(super().placeholder(turn_id), choice=f"[[the estimate of {turn_id}]]")

    def subject(self, settings: Mapping[str, Any]) -> str:
        """Name the subject by its unit, so that only estimates in the same unit are compared."""
        return f"a number in {settings['unit'].casefold()}"

    def is_right(self, choice: str, expected: str, settings: Mapping[str, Any]) -> bool:
        """Tell whether both are numbers, and the choice is within the tolerance of the expected one."""
        number, target = _read(choice, settings), _read(expected, settings)
        return number is not None and target is not None and _is_near(number, target, settings)

    def unmatchable(self, expected: str, settings: Mapping[str, Any]) -> str | None:
        """Object to a number outside `min` and `max`, which no seat's range could hold."""
        target = _read(expected, settings)
        if target is None or _is_within_bounds(target, settings):
            return None
        return f"is not {_number_in_words(settings)}"

    def rules_out(self, expected: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Tell whether the expected number lies outside the range from the median low to the median high."""
        target = _read(expected, settings)
        return target is not None and count.median is not None and not _covers(count.median, target)

    def is_same(self, choice: str, other: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Say whether two estimates are near, and each is inside any range that came with the other."""
        first, second = _read(choice, settings), _read(other, settings)
        if first is None or second is None or not _is_near(first, second, settings):
            return False
        for estimate in count.ranges.values():
            if estimate.value in (first, second) and not (
                _covers(estimate, first) and _covers(estimate, second)
            ):
                return False
        return True

    def backs(self, seat: str, choice: str, settings: Mapping[str, Any], count: Count) -> bool:
        """Tell whether the seat's estimate is within the tolerance of the choice, and its range covers it.

        If the choice is the median, the median range must also cover the seat's estimate.
        """
        target, estimate = _read(choice, settings), count.ranges[seat]
        if target is None:
            return False
        if count.median and count.median.value == target:
            return _agrees(estimate, count.median, settings)
        return _is_near(estimate.value, target, settings) and _covers(estimate, target)

    def count(self, poll: Poll) -> Count:
        """Take the medians of the seats' lows, estimates and highs. The median estimate is the winner."""
        ranges = {ballot.persona: _range(ballot.answer) for ballot in poll.ballots}
        if not ranges:
            return NOTHING_COUNTED
        unit = poll.settings["unit"]
        lows, values, highs = zip(*ranges.values(), strict=True)
        middle = Range(median(lows), median(values), median(highs))
        result = in_figures(middle.value, unit)
        headline = f"median {result}, likely {_span(middle)}"
        if len(set(values)) > 1:
            headline += f"; the estimates run from {in_figures(min(values))} to {in_figures(max(values))}"
        rows = [(poll.names[seat], *map(in_figures, estimate)) for seat, estimate in ranges.items()]
        rows.append(("Median", *map(in_figures, middle)))
        return Count(
            headline=headline,
            agreed=all(_agrees(estimate, middle, poll.settings) for estimate in ranges.values()),
            choices={seat: in_figures(estimate.value, unit) for seat, estimate in ranges.items()},
            leaders=(result,),
            options=(result,),
            ranges=ranges,
            median=middle,
            table=Table(("Seat", "Low", f"Estimate ({unit})" if unit else "Estimate", "High"), rows),
            figures={
                "median": json_number(middle.value),
                "low": json_number(middle.low),
                "high": json_number(middle.high),
                "spread": json_number(max(values) - min(values)),
                "unit": unit,
            },
        )


def _read(text: str, settings: Mapping[str, Any]) -> Decimal | None:
    """Read a text that holds only a number and perhaps the unit. Any other, or a huge one, gives `None`."""
    unit = settings["unit"].casefold()
    number = written_number(text.strip().casefold().removeprefix(unit).removesuffix(unit).strip())
    if number is None or number.copy_abs() > _LARGEST:
        return None
    return number


def _is_within_bounds(number: Decimal, settings: Mapping[str, Any]) -> bool:
    """Tell whether a number is within the ballot's `min` and `max`, where those are set."""
    if settings["min"] is not None and number < _exact(settings["min"]):
        return False
    return settings["max"] is None or number <= _exact(settings["max"])


def _agrees(estimate: Range, middle: Range, settings: Mapping[str, Any]) -> bool:
    """Tell whether an estimate is near the median, `middle`, and each lies in the other's range.

    The tolerance alone is not enough: a tenth of the year 2030 is two centuries.
    """
    near = _is_near(estimate.value, middle.value, settings)
    return near and _covers(estimate, middle.value) and _covers(middle, estimate.value)


def _covers(estimate: Range, number: Decimal) -> bool:
    """Say whether a number is inside a range. A bound of 0.333 also covers what rounds to it."""
    return estimate.low - _rounding(estimate.low) <= number <= estimate.high + _rounding(estimate.high)


def _rounding(number: Decimal) -> Decimal:
    """Return half a unit of a number's last decimal place."""
    return Decimal("0.5").scaleb(min(int(number.as_tuple().exponent), 0))


def _is_near(number: Decimal, target: Decimal, settings: Mapping[str, Any]) -> bool:
    """Tell whether `number` is within the ballot's `tolerance` of `target`, as a share of `target`."""
    return abs(number - target) <= _exact(settings["tolerance"]) * abs(target)


def _number_in_words(settings: Mapping[str, Any]) -> str:
    """Describe the number to give, such as `a plain number in days, at least 0`."""
    bounds = [f"{words} {settings[key]}" for key, words in _BOUNDS if settings[key] is not None]
    unit = f" in {settings['unit']}" if settings["unit"] else ""
    return f"a plain number{unit}{', ' if bounds else ''}{' and '.join(bounds)}"


def _range(answer: Answer) -> Range:
    """Return a ballot's low, estimate and high as exact decimals."""
    return Range(*(_exact(answer.values[name]) for name in Range._fields))


def _exact(number: float) -> Decimal:
    """Return a number as it was written, so that 0.1 is exactly a tenth."""
    return Decimal(str(number))


def _span(span: Range) -> str:
    """Format a range as `LOW to HIGH`, without its unit."""
    return f"{in_figures(span.low)} to {in_figures(span.high)}"


KIND = Number()
