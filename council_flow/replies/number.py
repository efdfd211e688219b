"""`ballot: number`: each seat gives an estimate with a range, and code takes the medians."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from statistics import median
from typing import Any, ClassVar

from council_flow.records.messages import Answer
from council_flow.records.replies import ReplySpec, Unreadable
from council_flow.replies.base import Ballot, Field
from council_flow.replies.fields import Fields, shown, string, written_number
from council_flow.replies.outcome import NOTHING_COUNTED, Count, Poll, Range, Table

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
        numbers = {}
        for name in _WORDS:
            number = _read(string(fields.get(name)), spec.settings)
            if number is None:
                given = "is missing" if fields.get(name) is None else f"is {shown(fields[name])}"
                raise Unreadable(f'"{name}" {given}, and must be {_number_in_words(spec.settings)}')
            numbers[name] = number
        if not numbers["low"] <= numbers["value"] <= numbers["high"]:
            raise Unreadable('"value" must lie between "low" and "high"')
        values = {name: _json(number) for name, number in numbers.items()}
        return Answer(choice=_written(numbers["value"], spec.settings["unit"]), values=values)

    def label(self, answer: Answer) -> dict[str, str]:
        if not answer.values:
            return {"estimate": answer.choice} if answer.choice else {}
        return {"estimate": answer.choice or "", "range": _span(_range(answer))}

    def placeholder(self, turn_id: str) -> Answer:
        return replace(super().placeholder(turn_id), choice=f"[[the estimate of {turn_id}]]")

    def subject(self, settings: Mapping[str, Any]) -> str:
        return f"a number in {settings['unit'].casefold()}"

    def is_right(self, choice: str, expected: str, settings: Mapping[str, Any]) -> bool:
        unbounded = {**settings, "min": None, "max": None}
        number, target = _read(choice, unbounded), _read(expected, unbounded)
        return number is not None and target is not None and _is_near(number, target, settings)

    def count(self, poll: Poll) -> Count:
        ranges = {ballot.persona: _range(ballot.answer) for ballot in poll.ballots}
        if not ranges:
            return NOTHING_COUNTED
        unit, values = poll.settings["unit"], [each.value for each in ranges.values()]
        middle = Range(*map(median, zip(*ranges.values(), strict=True)))
        result = _written(middle.value, unit)
        spread = f"the estimates run from {_written(min(values))} to {_written(max(values))}"
        rows = [*((poll.names[seat], each) for seat, each in ranges.items()), ("Median", middle)]
        return Count(
            headline=f"median {result}, likely {_span(middle)}"
            + (f"; {spread}" if len(set(values)) > 1 else ""),
            agreed=all(_is_near(value, middle.value, poll.settings) for value in values),
            choices={seat: _written(each.value, unit) for seat, each in ranges.items()},
            leaders=(result,),
            options=(result,),
            ranges=ranges,
            median=middle,
            table=Table(
                ("Seat", "Low", f"Estimate ({unit})" if unit else "Estimate", "High"),
                [(name, *map(_written, each)) for name, each in rows],
            ),
            figures={
                "median": _json(middle.value),
                "low": _json(middle.low),
                "high": _json(middle.high),
                "spread": _json(max(values) - min(values)),
                "unit": unit,
            },
        )


def _read(text: str, settings: Mapping[str, Any]) -> Decimal | None:
    """The number in a text that holds nothing else but the unit, if it is within the bounds."""
    unit = settings["unit"].casefold()
    number = written_number(text.strip().casefold().removeprefix(unit).removesuffix(unit).strip())
    if number is None or number.copy_abs() > _LARGEST:
        return None
    least, most = (
        settings[key] if settings[key] is None else _exact(settings[key]) for key in ("min", "max")
    )
    return number if (least is None or number >= least) and (most is None or number <= most) else None


def _is_near(number: Decimal, target: Decimal, settings: Mapping[str, Any]) -> bool:
    return abs(number - target) <= _exact(settings["tolerance"]) * abs(target)


def _number_in_words(settings: Mapping[str, Any]) -> str:
    bounds = [f"{words} {settings[key]}" for key, words in _BOUNDS if settings[key] is not None]
    unit = f" in {settings['unit']}" if settings["unit"] else ""
    return f"a plain number{unit}{', ' if bounds else ''}{' and '.join(bounds)}"


def _range(answer: Answer) -> Range:
    return Range(*(_exact(answer.values[name]) for name in Range._fields))


def _exact(number: float) -> Decimal:
    """The number as it was written, so that 0.1 is a tenth."""
    return Decimal(str(number))


def _json(number: Decimal) -> float:
    return int(number) if number == number.to_integral_value() else float(number)


def _written(number: Decimal, unit: str = "") -> str:
    """A number with its unit. Four digits take no comma, since they may be a year."""
    return f"{_json(number):{',' if abs(number) >= 10_000 else ''}} {unit}".rstrip()


def _span(span: Range) -> str:
    return f"{_written(span.low)} to {_written(span.high)}"


KIND = Number()
