"""`grok-cli`: xAI's Grok Build, headless. Untested against the real program."""

from council_flow.providers.agents.base import AgentCli, CallPlaces, Command, flags
from council_flow.providers.agents.process import Capture
from council_flow.providers.agents.results import (
    Json,
    ShapeError,
    bucketed_usage,
    need,
    optional,
    parse,
    reported,
)
from council_flow.providers.base import Reply
from council_flow.records.usage import Failure, Session

# An empty or unknown `--tools` keeps every tool, so one real tool is allowed and then taken away.
_ARGUMENTS = (
    *("--output-format", "json", "--verbatim", "--max-turns", "1", "--sandbox", "strict"),
    *("--tools", "read_file", "--disallowed-tools", "read_file,search_tool,use_tool,Agent"),
    *("--permission-mode", "dontAsk", "--deny", "MCPTool"),
    *("--no-subagents", "--no-memory", "--no-plan", "--disable-web-search", "--no-auto-update"),
)
_UNLISTED = ("--no-memory", "--no-auto-update")
_NEEDS = {"--help": ["--prompt-file", "--resume", *flags(_ARGUMENTS, but=_UNLISTED)]}
_SWITCHED_OFF = (
    *("MEMORY", "SUBAGENTS", "WEB_FETCH", "WRITE_FILE", "TOOL_SEARCH", "LSP_TOOLS", "MAX_RETRIES"),
    *("CLAUDE_HOOKS_ENABLED", "CLAUDE_MCPS_ENABLED", "CURSOR_HOOKS_ENABLED", "CURSOR_MCPS_ENABLED"),
)


class GrokCli(AgentCli):
    program = "grok"
    install = "install xAI's Grok Build and log in; an unrelated program has the same name"
    needs = _NEEDS
    version_arguments = "version --json"
    inspect_arguments = "inspect --json"
    attaches_files = True  # even with `--verbatim`, and from anywhere on the disk
    takes_system_file = False

    async def command(self, call: CallPlaces) -> Command:
        """Return the arguments and variables for one turn with no tools, memory or subagents."""
        arguments = ["--prompt-file", str(call.prompt), "--cwd", str(call.workspace), *_ARGUMENTS]
        arguments += self.model_arguments()
        if call.session:
            arguments += ["--resume", call.session]
        return arguments, {f"GROK_{name}": "0" for name in _SWITCHED_OFF}

    def read(self, capture: Capture, before: Session | None) -> Reply:
        """Read the one JSON object that the program prints, which is either a result or an error."""
        result = parse(capture.stdout)
        if result.get("type") == "error":
            return Reply(failure=reported(self.program, need(result, "message", str)), raw=result)
        session = optional(result, "sessionId", str)
        return Reply(
            need(result, "text", str),
            bucketed_usage(result),
            self._failure(result),
            Session(session) if session else None,
            {key: result[key] for key in ("stopReason", "num_turns", "usage", "sessionId") if key in result},
        )

    def _failure(self, result: Json) -> Failure | None:
        """Return the failure that a result shows, or `None` if the turn ended normally.

        Raises `ShapeError` for an unknown stop reason.
        """
        stop = need(result, "stopReason", str)
        reason = stop.replace("_", "").lower()  # older versions print `EndTurn`
        if reason == "maxtokens":
            return self.fail("truncated", "the reply reached its token limit")
        if reason == "refusal":
            return self.fail("refused", "the model refused")
        if reason == "cancelled":
            return self.tool_use("`grok` cancelled the turn, as it may when one is denied")
        if reason == "maxturnrequests" or optional(result, "num_turns", int) > 1:
            return self.tool_use("`grok` needed a second turn")
        if reason != "endturn":
            raise ShapeError(f"it ended with {stop!r}")
        return None
