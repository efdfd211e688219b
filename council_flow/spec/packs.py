"""Packs, the personas in them, and add-ons."""

import functools
import os
from typing import Any

from msgspec.structs import replace

from council_flow.limits import PERSONAS
from council_flow.records.spec import Addon, Pack, Persona
from council_flow.spec.files import Files, builtin_names, builtin_tree, read_builtin
from council_flow.spec.nodes import Node, title_of
from council_flow.spec.problems import RESERVED_SEATS, Problems, check_ids, nearest, quote


def persona_fields(node: Node, files: Files | None) -> dict[str, Any]:
    """Collect the `Persona` fields that an entry sets. `files` is `None` for a built-in, which names none.

    The files in its `context` are read, and `model: default` becomes `None`.
    """
    fields = node.fields_of(Persona)
    if "model" in fields:
        fields["model"] = None if node.get("model") == "default" else model_name(node["model"], files)
    if "context" in fields and files:
        fields["context"] = files.documents(node["context"])
    return fields


def model_name(node: Node, files: Files | None) -> str:
    """Return the alias or id that a node holds, resolving a model file's path from the file that names it.

    A `local:` path that ends in `.gguf` comes back absolute, unless it may name a file on Hugging Face. One
    that a spec may not read is reported, and returned as written.
    """
    name: str = node.value
    provider, _, path = name.partition(":")
    if files is None or provider != "local" or not path.lower().endswith(".gguf"):
        return name
    found = files.confine(node, path)
    if found is None:
        return name
    # OWNER/REPO/FILE.gguf is a file on Hugging Face, unless there is such a file here.
    may_be_on_hub = path.count("/") >= 2 and not path.startswith((".", "/"))
    if may_be_on_hub and not os.path.isfile(found):  # noqa: PTH113 (never raises)
        return name
    return f"local:{found}"


def build_pack(tree: Node, files: Files | None) -> Pack:
    """Build a pack from its file's YAML. `files` is `None` for a built-in pack, which needs no checks."""
    name = tree.get("name", tree.source.path.stem)
    seats = tree["personas"].present
    if files and not tree.source.builtin:
        check_ids((node.label for node in seats.values()), "persona", files.problems, RESERVED_SEATS)
    personas = []
    for key, node in seats.items():
        base = _base_persona(node["use"], files)
        personas.append(replace(base, id=key, pack=name, **persona_fields(node, files)))
    return tree.build(
        Pack,
        name=name,
        description=tree.get("description", "").strip(),
        personas=tuple(personas),
        keywords={word: node.value for word, node in tree["keywords"].entries.items()},
        signals={kind: node.strings for kind, node in tree["signals"].present.items()},
    )


def _base_persona(use: Node, files: Files | None) -> Persona:
    """Find the built-in persona that a pack's entry names in `use`, or else return a blank one.

    A name that is no built-in persona is reported.
    """
    if not use.value or files is None:
        return Persona("")
    personas = {}
    for pack in builtin_packs():
        for persona in pack.personas:
            personas[f"{pack.name}/{persona.id}"] = persona
    if use.value in personas:
        return personas[use.value]
    message = f"a pack can `use` only a built-in persona, and {quote(use.value)} is none"
    close = nearest(use.value, personas)
    fix = f"did you mean `{close}`?" if close else "see `council list personas`"
    files.problems.add("unknown-persona", use, message, fix)
    return Persona("")


@functools.cache
def builtin_pack(name: str) -> Pack:
    return build_pack(builtin_tree("pack", name), None)


@functools.cache
def builtin_packs() -> tuple[Pack, ...]:
    return tuple(map(builtin_pack, builtin_names("pack")))


def pack_trees(at: Node, files: Files) -> list[Node]:
    """Read the YAML of each pack that a node names as `a`, `a+b` or a path.

    A pack that cannot be read is reported, and gives a broken node.
    """
    names = dict.fromkeys(name.strip() for name in at.value.split("+"))
    if len(names) > PERSONAS:
        files.problems.add("limit", at, f"the mix passes the limit of {PERSONAS} packs", "mix fewer")
        return [at.as_broken()]
    return [files.named("pack", at, name) for name in names]


@functools.cache
def builtin_addons() -> dict[str, Addon]:
    return {key: node.build(Addon, id=key) for key, node in read_builtin("addons.yaml").entries.items()}


def build_addons(listed: Node, problems: Problems, complete: bool) -> dict[str, Addon]:
    """Lay the spec's own add-ons over the built-in ones, and report a new one with no instruction.

    That is reported only if `complete` says that every spec which this one extends could be read.
    """
    addons = dict(builtin_addons())
    for key, node in listed.present.items():
        base = addons.get(key, Addon(key, title_of(key), ""))
        addons[key] = replace(base, **node.fields_of(Addon))
        if complete and not addons[key].instruction and not node["instruction"].broken:
            problems.add("missing-key", node.label, "the add-on has no `instruction`", "say what it adds")
    return addons
