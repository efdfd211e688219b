"""`gemini-cli`: Gemini CLI, headless."""

import json
import re

from council_flow.files import write_atomic
from council_flow.limits import MIB
from council_flow.providers.agents.base import AgentCli, CallPlaces, Command, NotStartedError, flags
from council_flow.providers.agents.process import Capture
from council_flow.providers.agents.results import Json, need, optional, parse, reported
from council_flow.providers.base import Reply
from council_flow.records.usage import Failure, Session, Usage

STDIN_BYTES = 8 * MIB
"""The program drops the rest of a longer prompt, and carries on."""

# The policy's path is relative, because the program would split a run directory's name at a comma.
_ARGUMENTS = (
    *("--output-format", "json", "--skip-trust", "--policy", ".gemini/deny.toml"),
    *("--extensions", "none", "--allowed-mcp-server-names", "__none__"),
)
_NEEDS = {"--help": [*flags(_ARGUMENTS), "--resume"]}
_DENY_ALL = '[[rule]]\ntoolName = "*"\ndecision = "deny"\npriority = 999\n'
_SETTINGS = {
    "tools": {"core": [], "sandbox": False},
    "hooksConfig": {"enabled": False},
    "skills": {"enabled": False},
    # With any boundary marker, the GEMINI.md of a project around the run directory is sent.
    "context": {"fileName": "NO_SUCH_FILE.md", "includeDirectoryTree": False, "memoryBoundaryMarkers": []},
    "general": {"maxAttempts": 1, "enableAutoUpdate": False},
    "model": {"compressionThreshold": 1, "skipNextSpeakerCheck": True, "disableLoopDetection": True},
    "advanced": {"ignoreLocalEnv": True},
    "privacy": {"usageStatisticsEnabled": False},
}
_ENV = {
    "GEMINI_CLI_TRUST_WORKSPACE": "true",  # or the settings above are not read, and the user's hooks run
    "GEMINI_CLI_NO_RELAUNCH": "true",
    "GEMINI_SANDBOX": "false",
    # A reply that was cut or blocked looks like any other. Only this local log has the finish reason.
    "GEMINI_TELEMETRY_ENABLED": "true",
    "GEMINI_TELEMETRY_TARGET": "local",
    "GEMINI_TELEMETRY_USE_COLLECTOR": "false",
    "GEMINI_TELEMETRY_LOG_PROMPTS": "false",
    "GEMINI_TELEMETRY_TRACES_ENABLED": "false",
}
_LOG = "telemetry.log"
_FINISH_REASON = re.compile(r'^\s*"finish_reasons": \[\s*"(\w+)"', re.MULTILINE)


class GeminiCli(AgentCli):
    program = "gemini"
    install = "install it with `npm install -g @google/gemini-cli`, then log in"
    needs = _NEEDS
    attaches_files = True

    async def command(self, call: CallPlaces) -> Command:
        """Write the settings that deny all tools and an empty log, and return the arguments and variables.

        Raises `NotStartedError` if the prompt is larger than the program reads.
        """
        if call.prompt.stat().st_size > STDIN_BYTES:
            message = f"the prompt is larger than the {STDIN_BYTES // MIB} MiB that `gemini` reads"
            raise NotStartedError("overflow", message)
        write_atomic(call.workspace / ".gemini" / "settings.json", json.dumps(_SETTINGS))
        write_atomic(call.workspace / ".gemini" / "deny.toml", _DENY_ALL)
        log = call.folder / _LOG
        write_atomic(log, "")
        arguments = [*_ARGUMENTS, *self.model_arguments()]
        if call.session:
            arguments += ["--resume", call.session]
        return arguments, _ENV | {"GEMINI_SYSTEM_MD": str(call.system), "GEMINI_TELEMETRY_OUTFILE": str(log)}

    def read(self, capture: Capture, before: Session | None) -> Reply:
        """Read the JSON result from standard output, or else standard error, and the log's finish reason."""
        printed = capture.stdout.strip()
        if not printed:
            # After an API error the result is the end of standard error, below a stack trace.
            printed = "{" + f"\n{capture.stderr}".rpartition("\n{")[2]
        result = parse(printed)
        error, stats = optional(result, "error", dict), optional(result, "stats", dict)
        text = optional(result, "response", str) if error else need(result, "response", str)
        session, finish = optional(result, "session_id", str), _finish_reason(capture)
        return Reply(
            text,
            _usage(optional(stats, "models", dict)),
            self._failure(result, finish),
            Session(session) if session else None,
            {"session_id": session, "finish_reason": finish, "error": error or None},
        )

    def _failure(self, result: Json, finish: str | None) -> Failure | None:
        """Return the failure that a result shows, or `None` if the reply is complete and used no tool."""
        tool_stats = optional(optional(result, "stats", dict), "tools", dict)
        if optional(tool_stats, "totalCalls", int):
            return self.tool_use("the model called one")
        if finish in ("MAX_TOKENS", "length"):
            return self.fail("truncated", "the reply reached its token limit")
        if finish not in (None, "STOP", "stop"):
            return self.fail("refused", f"the reply ended with the reason {finish}")
        error = optional(result, "error", dict)
        if not error:
            warnings = optional(result, "warnings", list)  # such as a turn that a hook blocked
            return self.fail("incomplete", " ".join(map(str, warnings))) if warnings else None
        message, code = need(error, "message", str), error.get("code")
        if error.get("type") == "INVALID_STREAM":
            return self.fail("empty", message)
        return reported(self.program, message, code if isinstance(code, int) and code >= 400 else 0)


def _finish_reason(capture: Capture) -> str | None:
    """Read the last finish reason in the call's telemetry log, or return `None` if it has none.

    Any request before the last only chose the model.
    """
    log = capture.folder / _LOG
    reasons = _FINISH_REASON.findall(log.read_text("utf-8", "replace")) if log.exists() else []
    return reasons[-1] if reasons else None


def _usage(models: Json) -> Usage | None:
    """Add up the tokens of every model that the call used, or return `None` if none is listed."""
    counts = [need(model, "tokens", dict) for model in models.values()]
    if not counts:
        return None

    def total(key: str) -> int:
        return sum(optional(tokens, key, int) for tokens in counts)

    return Usage(
        input=total("prompt"),
        output=total("candidates") + total("thoughts"),
        cache_read=total("cached"),
        reasoning=total("thoughts"),
    )
