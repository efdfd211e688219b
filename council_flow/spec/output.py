"""Building a format, and the `output` of a spec."""

from council_flow.records.spec import Format, Output, Section
from council_flow.spec.files import Files
from council_flow.spec.nodes import Node, title_of
from council_flow.spec.packs import model_name
from council_flow.spec.problems import Problems, check_ids
from council_flow.spec.template_files import CHAIR_PROMPTS, REPORT_TEMPLATES, TemplateFiles

_DEFAULT_FORMAT = "recommendation"


def build_output(node: Node, files: Files, templates: TemplateFiles) -> Output:
    """Build and check a spec's `output`, and load the format and templates that it names."""
    if node.get("sections"):
        chosen = Format("custom", _build_sections(node["sections"], files.problems))
    else:
        tree = files.named("format", node["format"], node.get("format", _DEFAULT_FORMAT))
        chosen = build_format(tree, files.problems)
    chair = model_name(node["model"], files) if node.get("model", "default") != "default" else None
    judge = model_name(node["judge"], files) if node.get("judge") else None
    checker = model_name(node["checker"], files) if node.get("checker") else None
    template = templates.named(node["template"], REPORT_TEMPLATES)
    prompt = templates.named(node["prompt"], CHAIR_PROMPTS) or "synthesis"
    answer = tuple(dict.fromkeys(name.value for name in answer_names(node)))
    _check_synthesis_keys(node, files.problems)
    return node.build(
        Output,
        format=chosen,
        model=chair,
        template=template,
        judge=judge,
        checker=checker,
        prompt=prompt,
        answer=answer,
        chair=node.get("chair", True) and not answer,
    )


def answer_names(output: Node) -> list[Node]:
    """List the places where `output.answer` names a round, whether it is one id or a list."""
    answer = output["answer"]
    return [answer] if isinstance(answer.value, str) else list(answer.elements)


def _check_synthesis_keys(node: Node, problems: Problems) -> None:
    """Report a `judge`, `checker` or `prompt` in an `output` that has `answer` or `chair: false`.

    Each of those keys needs a synthesis, and such a council has none.
    """
    if answer_names(node):
        cause, why, undo = node["answer"], "`answer` replaces it", "remove `answer`"
    elif node.get("chair") is False:
        cause, why, undo = node["chair"], "`chair` is false", "`chair: true`"
    else:
        return
    for key in ("judge", "checker", "prompt"):
        if node.get(key):
            at = problems.latest(cause.label, node[key].label)
            message = f"`output.{key}` needs a synthesis, but {why}"
            problems.add("conflict", at, message, f"set `{key}: null`, or {undo}")


def build_format(tree: Node, problems: Problems) -> Format:
    """Build a format from its file's YAML. Its name defaults to the file's."""
    name = tree.get("name", tree.source.path.stem)
    return tree.build(Format, name=name, sections=_build_sections(tree["sections"], problems))


def _build_sections(listed: Node, problems: Problems) -> tuple[Section, ...]:
    """Build a list of sections, and check their ids and their `max_items`."""
    nodes = [node for node in listed.elements if node.get("id")]
    # `choice` is a key of the chair's reply, beside those of the sections.
    check_ids((node["id"] for node in nodes), "section", problems, reserved=("choice",))
    for node in nodes:
        if node.get("max_items") and node.get("kind") != "list" and not node["kind"].broken:
            message = "`max_items` is set on a section that is not a list"
            problems.add("conflict", node["max_items"].label, message, "add `kind: list`, or remove it")
    return tuple(node.build(Section, title=node.get("title", title_of(node.get("id")))) for node in nodes)
