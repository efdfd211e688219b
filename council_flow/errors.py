"""The exceptions. A model's failure is none of these: it is a status of the run."""

from collections.abc import Sequence

from council_flow.diagnostics import Diagnostic


class CouncilError(Exception):
    """The base of every error. It names a cause in `message` and the fix in `help`."""

    exit_code = 1

    def __init__(self, message: str, help: str = "") -> None:
        super().__init__(f"{message}\nhelp: {help}" if help else message)
        self.message = message
        self.help = help


class UsageError(CouncilError):
    """A bad spec, input or request. Nothing was sent or changed."""

    exit_code = 2


class SpecError(UsageError):
    """Everything that is wrong with a spec."""

    def __init__(self, diagnostics: Sequence[Diagnostic]) -> None:
        super().__init__("\n\n".join(map(str, diagnostics)))
        self.diagnostics = tuple(diagnostics)


class LimitError(UsageError):
    """Input past a stated limit."""


class RunBusyError(UsageError):
    """Another process is writing to the run."""


class StaleRevisionError(UsageError):
    """What a turn sees has changed since the revision that its writer read."""


class JournalError(UsageError):
    """A run directory is damaged, was edited, or comes from a newer release."""


class RecoveryPendingError(CouncilError):
    """Only `recover` can change the run."""

    exit_code = 5


class StorageError(CouncilError):
    """The run directory could not be written. The run can be resumed."""
