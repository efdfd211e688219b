"""`claude-cli`: Claude Code in print mode."""

from council_flow.providers.agents.base import AgentCli, CallPlaces, Command, flags
from council_flow.providers.agents.process import Capture
from council_flow.providers.agents.results import (
    Json,
    ShapeError,
    bucketed_usage,
    need,
    optional,
    parse_lines,
    reported,
)
from council_flow.providers.base import Reply
from council_flow.records.usage import Failure, Session

# Only the event stream shows which tools were offered, and every piece of a reply that was cut.
_ARGUMENTS = (
    *("-p", "--output-format", "stream-json", "--verbose"),
    *("--safe-mode", "--tools", "", "--strict-mcp-config", "--disable-slash-commands"),
    *("--setting-sources", "", "--permission-mode", "dontAsk", "--max-turns", "1"),
)
_RECORDED_FIELDS = ("stop_reason", "num_turns", "usage", "session_id")
_UNLISTED = ("--verbose", "--max-turns")
_NEEDS = {"--help": [*flags(_ARGUMENTS, but=_UNLISTED), "--resume", "--no-session-persistence"]}
_ENV = {
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or `@path` uploads that file, from anywhere on the disk
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "DISABLE_AUTO_COMPACT": "1",
    "DISABLE_AUTOUPDATER": "1",
    "CLAUDECODE": "",  # set when the host is Claude Code itself, whose session this call is no part of
}


class ClaudeCli(AgentCli):
    program = "claude"
    install = "install it with `npm install -g @anthropic-ai/claude-code`, then log in"
    needs = _NEEDS

    async def command(self, call: CallPlaces) -> Command:
        """Return the arguments and variables for one turn without tools or the user's settings."""
        arguments = [*_ARGUMENTS, "--system-prompt-file", str(call.system), *self.model_arguments()]
        if call.session:
            arguments += ["--resume", call.session]
        elif self.model.session == "fresh":
            arguments.append("--no-session-persistence")
        variables = dict(_ENV)
        if self.model.reasoning == "none":
            variables["MAX_THINKING_TOKENS"] = "0"
        elif self.model.reasoning:
            variables["CLAUDE_CODE_EFFORT_LEVEL"] = self.model.reasoning
        if self.model.max_output_tokens:
            variables["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = str(self.model.max_output_tokens)
        return arguments, variables

    def read(self, capture: Capture, before: Session | None) -> Reply:
        """Read the stream of JSON events. Raises `ShapeError` unless it holds exactly one result."""
        events = parse_lines(capture.stdout)
        results = [event for event in events if event.get("type") == "result"]
        if len(results) != 1:
            raise ShapeError(f"it holds {len(results)} results")
        result, pieces = results[0], _pieces(events)
        problem = self._tools(events, result) or self._ending(result, len(pieces))
        text = "".join(pieces)
        if not pieces and not result.get("is_error"):
            text = need(result, "result", str)
        session = optional(result, "session_id", str)
        # `usage` is this call's own. `total_cost_usd` is a running total at list prices, and no charge.
        raw = {key: result[key] for key in _RECORDED_FIELDS if key in result}
        return Reply(text, bucketed_usage(result), problem, Session(session) if session else None, raw)

    def _tools(self, events: list[Json], result: Json) -> Failure | None:
        """Return a failure for any sign that a tool was offered, asked for or called, or else `None`."""
        if optional(result, "permission_denials", list):
            return self.tool_use("`claude` asked for one and was denied")
        for event in events:
            if event.get("subtype") == "init" and (event.get("tools") or event.get("mcp_servers")):
                return self.tool_use("`claude` started with tools or MCP servers")
            if any(optional(block, "type", str).endswith("tool_use") for block in _blocks(event)):
                return self.tool_use("the model called one")
        return None

    def _ending(self, result: Json, pieces: int) -> Failure | None:
        """Find the failure, if any, in how the result says that the call ended.

        `pieces` is the number of the model's messages that held text; more than one counts as a cut reply.
        Raises `ShapeError` for an unknown ending.
        """
        stop = optional(result, "stop_reason", str)
        if stop == "refusal":
            return self.fail("refused", optional(result, "result", str) or "the model refused")
        # `subtype` says "success" even when the API failed.
        if optional(result, "is_error", bool):
            said = optional(result, "result", str) or " ".join(map(str, optional(result, "errors", list)))
            status = optional(result, "api_error_status", int)
            return reported(self.program, said or f"`claude` ended with {result.get('subtype')}", status)
        # Past the limit it asks the model to go on, and `result` keeps the last piece alone.
        last_only = not pieces and optional(result, "num_turns", int) > 1 and result.get("result")
        if stop in ("max_tokens", "model_context_window_exceeded") or pieces > 1 or last_only:
            return self.fail("truncated", "the reply reached its token limit, or came in several pieces")
        if result.get("num_turns") == 0:
            return self.fail("protocol", "`claude` answered by itself, and never asked the model")
        if stop not in ("", "end_turn", "stop_sequence") or result.get("subtype") != "success":
            raise ShapeError(f"it ended with {result.get('subtype')!r} and {stop!r}")
        return None


def _blocks(event: Json) -> list[Json]:
    """Return the content blocks of an event that holds a message from the model, or [] for any other."""
    if event.get("type") != "assistant":
        return []
    return optional(need(event, "message", dict), "content", list)


def _pieces(events: list[Json]) -> list[str]:
    """Collect the text of each message from the model. The program's own error messages are none of these."""
    texts: dict[str, str] = {}
    for event in events:
        for block in _blocks(event):
            if optional(block, "type", str) == "text" and event["message"].get("model") != "<synthetic>":
                message = optional(event["message"], "id", str)
                texts[message] = texts.get(message, "") + need(block, "text", str)
    return [text for text in texts.values() if text]
