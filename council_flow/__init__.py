"""Councils of language models, declared in YAML.

The names in `__all__` are the public API. They load on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from council_flow.api.result import Result as Result
    from council_flow.api.runs import Run as Run
    from council_flow.api.runs import open_run as open_run
    from council_flow.api.starting import run as run
    from council_flow.api.starting import run_async as run_async
    from council_flow.errors import CouncilError as CouncilError
    from council_flow.errors import JournalError as JournalError
    from council_flow.errors import LimitError as LimitError
    from council_flow.errors import RecoveryPendingError as RecoveryPendingError
    from council_flow.errors import RunBusyError as RunBusyError
    from council_flow.errors import SpecError as SpecError
    from council_flow.errors import StaleRevisionError as StaleRevisionError
    from council_flow.errors import StorageError as StorageError
    from council_flow.errors import UsageError as UsageError
    from council_flow.plan.compile import compile_spec as compile_spec
    from council_flow.plan.records import Plan as Plan
    from council_flow.providers.base import Provider as Provider
    from council_flow.providers.base import Reply as Reply
    from council_flow.providers.base import Request as Request
    from council_flow.records.spec import Spec as Spec
    from council_flow.records.usage import Failure as Failure
    from council_flow.records.usage import Usage as Usage
    from council_flow.spec.load import load_spec as load_spec

_EXPORTS = {
    "api.result": "Result",
    "api.runs": "Run open_run",
    "api.starting": "run run_async",
    "plan.compile": "compile_spec",
    "plan.records": "Plan",
    "errors": "CouncilError JournalError LimitError RecoveryPendingError RunBusyError SpecError "
    "StaleRevisionError StorageError UsageError",
    "providers.base": "Provider Reply Request",
    "records.usage": "Failure Usage",
    "spec.load": "load_spec",
    "records.spec": "Spec",
}
_MODULES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
if not TYPE_CHECKING:
    __all__ = sorted(_MODULES)


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    return sorted(_MODULES)
