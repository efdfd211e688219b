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
_OWNED_PARAMS_BY_FIX = {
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
OWNED_PARAMS = {name: fix for fix, names in _OWNED_PARAMS_BY_FIX.items() for name in names.split()}
"""The request fields that the runner owns, each with its fix. Compare in lower case, as Go servers do."""
NESTED_PARAMS = ("options", "extra_body", "output_config")
"""Mappings inside `params` where the same names are owned."""


class Models:
    """The aliases under `models`, against which every reference to a model is checked."""

    def __init__(self, listed: Node, files: Files, complete: bool, others: Iterable[str] = ()) -> None:
        """Build and check the entries of `listed`.

        `complete` is false when some aliases may be out of view. `others` are aliases defined elsewhere.
        """
        self.files, self.problems, self.nodes = files, files.problems, listed.present
        self.complete = complete and not listed.broken
        self.names = dict.fromkeys([*self.nodes, *others])
        self.aliases: dict[str, Model] = {}
        self.defaults: tuple[str, ...] = ()
        for alias, node in self.nodes.items():
            self._add(alias, node)
        self._check_fallbacks()

    def check(self, reference: Node) -> None:
        """Report a reference that is neither `default`, an alias nor a valid id.

        When `complete` is false, a name with no colon passes, since it may be an alias that is out of view.
        """
        name = reference.value
        if not name or name == "default" or name in self.names:
            return
        if self.complete or ":" in name:  # Otherwise it may be an alias that is out of view.
            self._check_id(reference, list(self.names))

    def chain(self, name: str) -> list[str]:
        """List the aliases that may answer for a name: itself, and every fallback that it can reach.

        Only aliases are listed, so a name that is no alias gives [].
        """
        found = [name] if name in self.aliases else []
        for alias in found:  # The list grows as it is walked.
            for fallback in self.aliases[alias].fallback:
                if fallback in self.aliases and fallback not in found:
                    found.append(fallback)
        return found

    def _add(self, alias: str, node: Node) -> None:
        """Record one entry of `models`, as an alias or as the list of default models."""
        names_alias = isinstance(node.value, str) and node.value != alias and node.value in self.nodes
        if alias == "default" and (isinstance(node.value, list) or names_alias):
            references = node.elements if isinstance(node.value, list) else [node]
            for reference in references:
                self._check_concrete(reference)
            self.defaults = tuple(model_name(reference, self.files) for reference in references)
        elif isinstance(node.value, list):
            message = "only `default` can be a list of models"
            self.problems.add("wrong-type", node, message, "give one id, and put the others in `fallback`")
        else:
            # `ALIAS: ID` is short for `ALIAS: {id: ID}`.
            settings = node if isinstance(node.value, dict) else node.holding({"id": node})
            if model := self._build_model(settings):
                self.aliases[alias] = model
                if alias == "default":
                    self.defaults = ("default",)

    def _build_model(self, node: Node) -> Model | None:
        """Check a model's settings and build its record. Return `None` if it has no id."""
        _check_params(node["params"], self.problems)
        self._check_access(node)
        if self.complete:
            self.problems.require(node, "the model", "id", "add `id: PROVIDER:NAME`")
        price = node["price"]
        if self.complete and price.value is not None:
            for key in ("input", "output"):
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
        """Report a model id that is not valid. Return whether an installed provider could serve it.

        `aliases` are only used to suggest what was meant.
        """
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
        """Check a model's `api_key_env` and `base_url`, neither of which may hold a credential itself."""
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
        """Report each setting of a model that its provider has no use for."""
        provider = split_id(node.get("id"))[0]
        for key in _inapplicable_keys(provider, node.get("session")):
            if node.get(key) or node.get(key) is False:
                at = self.problems.latest(node[key].label, node["id"])
                message = f"`{key}` does not apply to `{provider}`"
                self.problems.add(
                    "conflict", at, message, f"remove it, or set `{key}: null` if it is inherited"
                )
        if node.get("reasoning") and provider in TAKES_NO_EFFORT:
            at = self.problems.latest(node["reasoning"].label, node["id"])
            self.problems.add("no-effort", at, f"`reasoning` cannot be sent to `{provider}`", "remove it")

    def _check_fallbacks(self) -> None:
        """Check that every `fallback` names a model, and that they form no cycle."""
        for node in self.nodes.values():
            for reference in node["fallback"].elements:
                self._check_concrete(reference)
        edges = {alias: node["fallback"].elements for alias, node in self.nodes.items()}
        report_cycles("fallback", edges, self.problems)


def _inapplicable_keys(provider: str, session: str | None) -> list[str]:
    """List the keys of a model that mean nothing to a provider. A plug-in may use any of them."""
    if provider not in BUILTIN_PROVIDERS:
        return []
    is_http = provider not in (*AGENT_CLIS, HOST, "local")
    applies = {
        "base_url": is_http,
        "api_key_env": is_http,
        "params": is_http or provider == "local",
        "session": session != "resume" or provider in AGENT_CLIS,
        "stream": is_http,
        "api": provider in OPENAI_API,
    }
    return [key for key in applies if not applies[key]]


def model_help(name: str, aliases: Collection[str], error: UsageError) -> str:
    """Say what to write in place of a name that `check_model_id` refused with `error`."""
    if meant := nearest(name, aliases) or _meant_id(name):
        return f"did you mean {quote(meant)}?"
    return error.help if aliases else error.help.replace("an alias, or ", "")


def _meant_id(name: str) -> str | None:
    """Guess the id that was meant by a name whose provider is missing or misspelt."""
    if split_id(name)[0] in BUILTIN_PROVIDERS:
        return None
    # `-cl` is left out, because `claude-cl` is a slip for the provider `claude-cli`.
    if family := re.match(r"(claude|gpt|gemini|grok)-(?!cl)[\w.-]+$", name):
        return f"{_MAKERS[family[1]]}:{name}"
    provider, *rest = re.split("[:/]", name, maxsplit=1)
    close = nearest(provider, BUILTIN_PROVIDERS, 0.75)
    if close and rest and rest[0]:
        return f"{close}:{rest[0]}"
    return close


def _check_params(params: Node, problems: Problems) -> None:
    """Report the keys of `params` that the runner owns, that name a credential, or that look misspelt.

    A key that the runner owns is one that the program sets itself in a request, such as `messages`.
    """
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
