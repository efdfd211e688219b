"""Councils of language models, declared in YAML.

The names in `__all__` are the public API. They load on first use, so that the command starts quickly.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from council_flow.api.estimate import Estimate as Estimate
    from council_flow.api.host_turn import HostTurn as HostTurn
    from council_flow.api.machine import doctor as doctor
    from council_flow.api.options import PlanOptions as PlanOptions
    from council_flow.api.preview import Preview as Preview
    from council_flow.api.preview import Prompt as Prompt
    from council_flow.api.project import Project as Project
    from council_flow.api.result import Message as Message
    from council_flow.api.result import Result as Result
    from council_flow.api.runs import Run as Run
    from council_flow.api.runs import open_run as open_run
    from council_flow.api.start import create_run as create_run
    from council_flow.api.start import run as run
    from council_flow.api.start import run_async as run_async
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
    from council_flow.runner.observer import CallProgress as CallProgress
    from council_flow.runner.observer import Observer as Observer
    from council_flow.runner.options import RunOptions as RunOptions
    from council_flow.spec.load import load_spec as load_spec

_EXPORTS = {
    "api.estimate": "Estimate",
    "api.host_turn": "HostTurn",
    "api.machine": "doctor",
    "api.options": "PlanOptions",
    "api.preview": "Preview Prompt",
    "api.project": "Project",
    "api.result": "Message Result",
    "api.runs": "Run open_run",
    "api.start": "create_run run run_async",
    "plan.compile": "compile_spec",
    "plan.records": "Plan",
    "errors": "CouncilError JournalError LimitError RecoveryPendingError RunBusyError SpecError "
    "StaleRevisionError StorageError UsageError",
    "providers.base": "Provider Reply Request",
    "records.usage": "Failure Usage",
    "runner.observer": "CallProgress Observer",
    "runner.options": "RunOptions",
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
