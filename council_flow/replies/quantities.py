"""Reading a short answer as a number with an optional unit, so that `$18`, `18 dollars` and `18` agree."""

import re
from decimal import Decimal
from typing import NamedTuple

from council_flow.replies.fields import written_number

# Only known units are set aside. Any other word may change the value, as in "18 million" or "44 BC".
_SPELLINGS = {
    "$": "$ us$ usd dollar dollars",
    "€": "€ eur euro euros",
    "£": "£ gbp",
    "¥": "¥",
    "₹": "₹ inr rupee rupees",
    "cent": "¢ cent cents",
    "millisecond": "ms millisecond milliseconds",
    "second": "sec secs second seconds",
    "minute": "min mins minute minutes",
    "hour": "h hr hrs hour hours",
    "day": "day days",
    "week": "week weeks",
    "month": "month months",
    "year": "year years",
    "millimetre": "mm millimetre millimetres millimeter millimeters",
    "centimetre": "cm centimetre centimetres centimeter centimeters",
    "metre": "metre metres meter meters",
    "kilometre": "km kilometre kilometres kilometer kilometers",
    "inch": "inch inches",
    "foot": "ft foot feet",
    "mile": "mile miles",
    "gram": "gram grams",
    "kilogram": "kg kilogram kilograms",
    "pound": "lb lbs pound pounds",
    "litre": "litre litres liter liters",
    "km/h": "km/h",
    "mph": "mph",
    "degree": "° degree degrees",
}
_UNITS = {spelling: unit for unit, spellings in _SPELLINGS.items() for spelling in spellings.split()}
_MARKUP = re.compile(r"\*\*(.+)\*\*|\$(.+)\$|\\\((.+)\\\)|\\\[(.+)\\\]|\\boxed\{(.+)\}")
"""Bold type and LaTeX's delimiters, which models put around a final answer."""
_PARTS = re.compile(
    r"(?P<sign>[-−+]?)(?P<before>[^\d\s.+−-]*+)\s*+(?P<number>[-−+]?[\d.,]++(?:e[-+]?\d+)?)\s*+(?P<after>\S*)"
)


class Quantity(NamedTuple):
    number: Decimal
    unit: str
    """The unit's usual name, or empty for a bare number."""


def read_quantity(text: str) -> Quantity | None:
    """Read text such as `1,200`, `-$5` or `3 hours`. Return `None` if it says anything more.

    Bold type and LaTeX's delimiters around it are ignored. A unit that is not in `_SPELLINGS` counts as more.
    """
    while markup := _MARKUP.fullmatch(text):
        text = markup[markup.lastindex or 0].strip()
    parts = _PARTS.fullmatch(text.casefold().replace("\\$", "$"))
    if parts is None:
        return None
    number = written_number(parts["sign"] + parts["number"])
    units = {_UNITS.get(spelling) for spelling in (parts["before"], parts["after"]) if spelling}
    if number is None or None in units or len(units) > 1:
        return None
    return Quantity(number, next(iter(units), None) or "")
