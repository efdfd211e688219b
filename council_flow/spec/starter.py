"""Writing the short, commented spec that `council new` starts a user with."""

import json
import os
import re
from pathlib import Path

from council_flow.errors import UsageError
from council_flow.project import StrPath, find_project
from council_flow.resources import builtin_path
from council_flow.spec.load import load_spec
from council_flow.text import fill_template

SCHEMA = ".spec.schema.json"
_STARTER = Path(__file__).with_name("starter.yaml.j2")


def write_starter(name: str, parent: str, cwd: StrPath | None) -> Path:
    """Write `councils/NAME.yaml`, which extends `parent`, with the JSON Schema beside it.

    Return the spec's path. Raise `UsageError` if the name is invalid or taken, or the parent cannot be loaded
    or is outside the project.
    """
    name = re.sub(r"\.ya?ml$", "", name)
    if not re.fullmatch(r"\w[\w-]{0,63}", name):
        raise UsageError(f"{name!r} cannot name a council", "use up to 64 letters, digits, `-` and `_`")
    project = find_project(cwd)
    path = project / "councils" / f"{name}.yaml"
    if not path.parent.resolve().is_relative_to(project.resolve()):
        raise UsageError(f"{path.parent} is a link that leads outside the project", "make it a real folder")
    if taken := next(filter(os.path.lexists, (path, path.with_suffix(".yml"))), None):
        raise UsageError(f"{taken} already exists", "choose another name, or edit that file")
    base = load_spec(parent, cwd=cwd)
    extends = _reference(Path(base.path), path.parent, project)
    _write(path, fill_template(_STARTER, schema=SCHEMA, name=name, extends=extends, base=base) + "\n")
    return path


def _reference(parent: Path, folder: Path, project: Path) -> str:
    """Return the value of `extends` by which a spec in `folder` names its parent.

    Raise `UsageError` for a parent that is neither built in nor inside the project.
    """
    if parent.parent == builtin_path("specs"):
        return parent.stem
    if not parent.is_relative_to(project.resolve()):
        raise UsageError(f"a spec cannot extend {parent}, which is outside the project", "copy it in first")
    relative = Path(os.path.relpath(parent, folder.resolve())).as_posix()
    if not parent.suffix:
        relative = f"./{relative}"  # A bare name would mean a built-in.
    if re.fullmatch(r"[\w./-]+", relative):
        return relative
    return json.dumps(relative, ensure_ascii=False)  # YAML needs it quoted.


def _write(path: Path, text: str) -> None:
    """Create the spec's file, and put a fresh copy of the JSON Schema beside it."""
    schema = path.with_name(SCHEMA)
    try:
        path.parent.mkdir(exist_ok=True)
        # Removed first, so that a link of that name is replaced and not written through.
        schema.unlink(missing_ok=True)
        schema.write_bytes(builtin_path("schemas", "spec.schema.json").read_bytes())
        with path.open("x", encoding="utf-8", newline="\n") as file:
            file.write(text)
    except OSError as error:
        raise UsageError(f"cannot write {error.filename}: {error.strerror}", "check the folder") from None
