"""The `models` of a spec, and every reference to one."""

import re
from collections.abc import Collection, Iterable
from urllib.parse import urlsplit

from msgspec.structs import replace

from council_flow.errors import UsageError
from council_flow.model_ids import (
    AGENT_CLIS,
    BUILTIN_PROVIDERS,
    HOST,
    OPENAI_API,
    TAKES_NO_EFFORT,
    check_model_id,
    split_id,
)
from council_flow.records.spec import Model, Price
from council_flow.spec.files import Files
from council_flow.spec.nodes import Node
from council_flow.spec.packs import model_name
from council_flow.spec.problems import Problems, nearest, quote, report_cycles
from council_flow.spec.schema import CREDENTIAL_NAME, branches, report_credential, schema_of

_MAKERS = {"claude": "anthropic", "gpt": "openai", "gemini": "gemini", "grok": "xai"}
_BY_FIX = {
    "set `id` instead": "model models route",
    "write a prompt template instead": "messages input prompt system instructions contents template "
    "prediction",
    "seats have no tools": "tools tool_choice functions function_call parallel_tool_calls mcp_servers "
    "web_search_options search_parameters plugins container",
    "add a seat for each answer instead": "n n_cmpl best_of candidate_count",
    "set `max_output_tokens` beside `params` instead": "max_tokens max_completion_tokens max_output_tokens "
    "num_predict n_predict",
    "set `context_window` beside `params` instead": "num_ctx n_ctx truncate shift transforms "
    "truncate_prompt_tokens",
    "`ballot` and `output` set the reply's form": "response_format format output_format json_schema grammar "
    "response_fields modalities audio",
    "set `stream` beside `params` instead": "stream",
    "remove it": "stream_options extra_headers extra_query cache_control prompt_cache_options "
    "previous_response_id conversation background truncation",
}
OWNED_PARAMS = {name: fix for fix, names in _BY_FIX.items() for name in names.split()}
"""The request fields that the runner owns, each with its fix. Compare in lower case, as Go servers do."""
NESTED_PARAMS = ("options", "extra_body", "output_config")
"""Mappings inside `params` where the same names are owned."""


class Models:
    """The aliases under `models`, against which every reference to a model is checked."""

    def __init__(self, listed: Node, files: Files, complete: bool, others: Iterable[str] = ()) -> None:
        """`others` are aliases that are defined elsewhere."""
        self.files, self.problems, self.nodes = files, files.problems, listed.present
        self.complete = complete and not listed.broken
        self.names = dict.fromkeys([*self.nodes, *others])
        self.aliases: dict[str, Model] = {}
        self.defaults: tuple[str, ...] = ()
        for alias, node in self.nodes.items():
            self._add(alias, node)
        self._check_fallbacks()

    def check(self, reference: Node) -> None:
        """Report an alias or id that leads nowhere. `default` always leads somewhere."""
        name = reference.value
        if name and name != "default" and name not in self.names and (self.complete or ":" in name):
            self._check_id(reference, list(self.names))

    def chain(self, name: str) -> list[str]:
        """The aliases that may answer for a name: itself, and every fallback that it can reach."""
        found = [name] if name in self.aliases else []
        for alias in found:
            fallbacks = dict.fromkeys(self.aliases[alias].fallback)
            found += [each for each in fallbacks if each in self.aliases and each not in found]
        return found

    def _add(self, alias: str, node: Node) -> None:
        names_alias = isinstance(node.value, str) and node.value != alias and node.value in self.nodes
        if alias == "default" and (isinstance(node.value, list) or names_alias):
            references = node.elements if isinstance(node.value, list) else [node]
            for reference in references:
                self._check_concrete(reference)
            self.defaults = tuple(model_name(reference, self.files) for reference in references)
        elif isinstance(node.value, list):
            message = "only `default` can be a list of models"
            self.problems.add("wrong-type", node, message, "give one id, and put the others in `fallback`")
        elif model := self._model(node if isinstance(node.value, dict) else node.holding({"id": node})):
            self.aliases[alias] = model
            self.defaults = ("default",) if alias == "default" else self.defaults

    def _model(self, node: Node) -> Model | None:
        _check_params(node["params"], self.problems)
        self._check_access(node)
        if self.complete:
            self.problems.require(node, "the model", "id", "add `id: PROVIDER:NAME`")
        price = node["price"]
        for key in ("input", "output") if self.complete and price.value is not None else ():
            self.problems.require(price, "the price", key, "add it, in USD per million tokens")
        if node.get("id") is None:
            return None
        if self._check_id(node["id"], []):
            self._check_applies(node)
        return node.build(
            Model,
            id=model_name(node["id"], self.files),
            fallback=tuple(model_name(name, self.files) for name in node["fallback"].elements),
            price=replace(Price(0, 0), **price.fields_of(Price)) if price.value else None,
            params={key: value.data() for key, value in node["params"].present.items()},
        )

    def _check_id(self, node: Node, aliases: list[str]) -> bool:
        name = node.value
        try:
            check_model_id(name)
        except UsageError as error:
            if self.problems.has("literal-key", node):
                return False
            fix = model_help(name, aliases, error)
            self.problems.add("unknown-model", node, f"unknown model {quote(name)}", fix)
            return False
        if not name.isprintable() or split_id(name)[1] != split_id(name)[1].strip():
            self.problems.add("unknown-model", node, f"unknown model {quote(name)}", "remove the blank")
        return True

    def _check_concrete(self, reference: Node) -> None:
        """Check a reference inside `models`, where `default` can only mean an entry that is one model."""
        default = self.nodes.get("default")
        if reference.value == "default" and (default is None or isinstance(default.value, list)):
            message = "`default` is not one model of this spec"
            self.problems.add("unknown-model", reference, message, "name an alias or an id")
        self.check(reference)

    def _check_access(self, node: Node) -> None:
        variable = node.get("api_key_env", "")
        if re.fullmatch(r"\$\{?\w+\}?", variable):
            message = "`api_key_env` takes the variable's name alone"
            self.problems.add("bad-value", node["api_key_env"], message, "remove the `$` and any braces")
        elif variable and not re.fullmatch("[A-Za-z_][A-Za-z0-9_]*", variable):
            report_credential(node["api_key_env"], self.problems)
        try:
            address = urlsplit(node.get("base_url", "http://localhost"))
            valid = bool(address.hostname) and address.port != 0
        except ValueError:
            valid = False
        if not valid:
            message = "`base_url` has no valid host and port"
            self.problems.add("bad-value", node["base_url"], message, "write it as http://HOST:PORT/PATH")
        elif address.password:
            report_credential(node["base_url"], self.problems)

    def _check_applies(self, node: Node) -> None:
        provider = split_id(node.get("id"))[0]
        unused = ["base_url", "api_key_env"] if provider in (*AGENT_CLIS, HOST, "local") else []
        unused += ["params"] if provider in (*AGENT_CLIS, HOST) else []
        if node.get("session") == "resume" and provider in BUILTIN_PROVIDERS and provider not in AGENT_CLIS:
            unused.append("session")
        unused += ["stream"] if provider in (*AGENT_CLIS, HOST, "local") else []
        unused += ["api"] if provider in BUILTIN_PROVIDERS and provider not in OPENAI_API else []
        for key in (key for key in unused if node.get(key) or node.get(key) is False):
            at = self.problems.latest(node[key].label, node["id"])
            message = f"`{key}` does not apply to `{provider}`"
            self.problems.add("conflict", at, message, f"remove it, or set `{key}: null` if it is inherited")
        if node.get("reasoning") and provider in TAKES_NO_EFFORT:
            at = self.problems.latest(node["reasoning"].label, node["id"])
            self.problems.add("no-effort", at, f"`reasoning` cannot be sent to `{provider}`", "remove it")

    def _check_fallbacks(self) -> None:
        for node in self.nodes.values():
            for reference in node["fallback"].elements:
                self._check_concrete(reference)
        edges = {alias: node["fallback"].elements for alias, node in self.nodes.items()}
        report_cycles("fallback", edges, self.problems)


def model_help(name: str, aliases: Collection[str], error: UsageError) -> str:
    """What to write in place of a name that `check_model_id` refused with `error`."""
    if meant := nearest(name, aliases) or _meant_id(name):
        return f"did you mean {quote(meant)}?"
    return error.help if aliases else error.help.replace("an alias, or ", "")


def _meant_id(name: str) -> str | None:
    provider, rest = [*re.split("[:/]", name, maxsplit=1), ""][:2]
    if split_id(name)[0] in BUILTIN_PROVIDERS:
        return None
    if family := re.match(r"(claude|gpt|gemini|grok)-(?!cl)[\w.-]+$", name):
        return f"{_MAKERS[family[1]]}:{name}"
    close = nearest(provider, BUILTIN_PROVIDERS, 0.75)
    return f"{close}:{rest}" if close and rest else close


def _check_params(params: Node, problems: Problems) -> None:
    model = branches(schema_of("spec")["properties"]["models"]["additionalProperties"])["object"]
    known = model["properties"]["params"]["properties"]
    for key, node in params.present.items():
        if key.lower() in OWNED_PARAMS:
            message = f"`params` may not set {quote(key)}"
            problems.add("reserved-param", node.label, message, OWNED_PARAMS[key.lower()])
        elif CREDENTIAL_NAME.fullmatch(key):
            report_credential(node.label, problems)
        elif key.lower() in NESTED_PARAMS:
            _check_params(node, problems)
        elif key not in known and (meant := nearest(key, known, 0.87)):
            problems.add("unknown-key", node.label, f"unknown key {quote(key)}", f"did you mean `{meant}`?")
