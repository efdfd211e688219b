"""The kinds of reply. Each is the `KIND` of the module that bears its name, and nothing else knows it."""

from functools import cache
from importlib import import_module

from council_flow.replies.base import ReplyKind


@cache
def kind_named(name: str) -> ReplyKind:
    """The kind of reply with that name. Raises `KeyError` if this release has none."""
    try:
        kind: ReplyKind = import_module(f"{__name__}.{name}").KIND
    except (ModuleNotFoundError, AttributeError):
        raise KeyError(name) from None
    return kind
