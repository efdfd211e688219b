"""`codex-cli`: `codex exec`."""

import json
import os
import tempfile
from pathlib import Path

from council_flow.files import write_atomic
from council_flow.providers.agents import process
from council_flow.providers.agents.base import AgentCli, CallPlaces, Command, NotStartedError
from council_flow.providers.agents.process import Capture
from council_flow.providers.agents.results import (
    Json,
    ShapeError,
    need,
    optional,
    parse,
    parse_lines,
    reported,
    since,
)
from council_flow.providers.base import Reply
from council_flow.records.usage import Failure, Session, Usage

FEATURES = (
    *("shell_tool", "unified_exec", "view_image", "multi_agent", "apps", "plugins", "hooks", "goals"),
    *("sleep_tool", "image_generation", "browser_use", "computer_use", "tool_suggest", "shell_snapshot"),
    "unbounded_connection_retries",
)
_OPTIONS = ("--json", "--skip-git-repo-check", "--ignore-user-config", "--ignore-rules")
_NEEDS = {
    "exec resume --help": (*_OPTIONS, "--ephemeral", "--disable", "--config"),
    "debug models --help": ("--bundled",),
    "features list": FEATURES,
}
_SETTINGS = {
    "web_search": "disabled",
    "sandbox_mode": "read-only",
    "approval_policy": "never",
    "project_doc_max_bytes": 0,
    "project_root_markers": [],
    "skills.include_instructions": False,
    "agents.enabled": False,
    "tools.experimental_request_user_input.enabled": False,
    "tools.update_plan.enabled": False,
    "include_environment_context": False,
    "include_permissions_instructions": False,
    "check_for_update_on_startup": False,
    "analytics.enabled": False,
}
_NO_TOOLS: Json = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "supports_search_tool": False,
}
_TOOL_MODES = ("tool_mode", "multi_agent_version")
_HARMLESS_ITEMS = ("agent_message", "reasoning", "error")  # an `error` item is a warning


class CodexCli(AgentCli):
    program = "codex"
    install = "install it with `npm install -g @openai/codex`, then log in"
    needs = _NEEDS

    _catalog = ""

    async def command(self, call: CallPlaces) -> Command:
        """Write a list of models that have no tools, and return the arguments for `codex exec`.

        The first call runs the program to fetch that list, and raises `NotStartedError` if it gives none.
        """
        self._catalog = self._catalog or await self._tool_free_catalog(call)
        catalog = call.workspace.with_name("codex-models.json")
        write_atomic(catalog, self._catalog)
        settings = {
            **_SETTINGS,
            "model_instructions_file": str(call.system),
            "model_catalog_json": str(catalog),
        }
        if self.model.reasoning:
            settings["model_reasoning_effort"] = self.model.reasoning
        # A resumed thread gets its tools back unless every option is given again.
        arguments = ["exec", "resume"] if call.session else ["exec"]
        arguments += _OPTIONS
        if self.model.session == "fresh":
            arguments.append("--ephemeral")
        for feature in FEATURES:
            arguments += ["--disable", feature]
        for key, value in settings.items():
            arguments += ["-c", f"{key}={json.dumps(value, ensure_ascii=False)}"]  # such JSON is also TOML
        arguments += self.model_arguments()
        if call.session:
            arguments.append(call.session)
        arguments.append("-")  # The prompt comes on standard input.
        return arguments, {}

    async def _tool_free_catalog(self, call: CallPlaces) -> str:
        """Run the program to list its models, and return that JSON less the tools that no flag turns off.

        Raises `NotStartedError` if the list cannot be read.
        """
        argv = (call.executable, "debug", "models", "--bundled")
        with tempfile.TemporaryDirectory() as scratch:
            listed = await process.run(argv, env=os.environ, cwd=call.workspace, folder=Path(scratch))
        try:
            catalog = parse(listed.stdout)
            for model in need(catalog, "models", list):
                need(model, "slug", str)
                model.update(_NO_TOOLS)
                for key in _TOOL_MODES:
                    model.pop(key, None)
        except ShapeError as error:
            message = (
                f"cannot turn tools off: `codex debug models --bundled` gave no list of models ({error})"
            )
            raise NotStartedError("protocol", message) from None
        return json.dumps(catalog)

    def read(self, capture: Capture, before: Session | None) -> Reply:
        """Read the stream of JSON events. Raises `ShapeError` unless exactly one turn ends in it.

        Codex reports the tokens of the whole thread, so the totals in `before` are subtracted.
        """
        events = parse_lines(capture.stdout)
        endings = [event for event in events if event.get("type") in ("turn.completed", "turn.failed")]
        if len(endings) != 1:
            raise ShapeError(f"it ends {len(endings)} turns")
        ending = endings[0]
        done = [need(event, "item", dict) for event in events if event.get("type") == "item.completed"]
        text = "\n\n".join(need(item, "text", str) for item in done if item.get("type") == "agent_message")
        started = next((event for event in events if event.get("type") == "thread.started"), {})
        thread = optional(started, "thread_id", str)
        totals = _totals(optional(ending, "usage", dict))
        earlier = before.totals if before and before.id == thread else None
        return Reply(
            text,
            since(totals, earlier) if totals else None,
            self._failure(events, ending),
            Session(thread, totals or earlier) if thread else None,
            {"thread_id": thread, "ending": ending},
        )

    def _failure(self, events: list[Json], ending: Json) -> Failure | None:
        """Return a failure if a tool was used or the turn failed, or else `None`."""
        for event in events:
            if "item" not in event:
                continue
            kind = need(event["item"], "type", str)
            if kind not in _HARMLESS_ITEMS:
                return self.tool_use(f"`codex` reported a `{kind}`")
        if ending["type"] == "turn.failed":
            return reported(self.program, need(need(ending, "error", dict), "message", str))
        return None


def _totals(usage: Json) -> Usage | None:
    """Read the whole thread's tokens so far, or return `None` if `usage` is empty."""
    if not usage:
        return None
    return Usage(
        input=optional(usage, "input_tokens", int),
        output=optional(usage, "output_tokens", int),
        cache_read=optional(usage, "cached_input_tokens", int),
        cache_write=optional(usage, "cache_write_input_tokens", int),
        reasoning=optional(usage, "reasoning_output_tokens", int),
    )
