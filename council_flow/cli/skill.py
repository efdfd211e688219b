"""`council skill`: the instructions that teach a coding agent to use councils."""

import hashlib
import os
from pathlib import Path

import click

from council_flow import Project
from council_flow.cli.options import cwd_option
from council_flow.cli.output import emit, interactive
from council_flow.errors import UsageError

SKILL = Path(__file__).with_name("SKILL.md")
FOLDERS = {
    "claude": (".claude", ".claude"),
    "codex": (".agents", ".agents"),
    "openclaw": (".openclaw", ".agents"),
}
"""The folder that holds an agent's `skills/`: in the home directory, and in a project."""
_RECEIPT = ".installed"
"""Beside the skill: the hash of what was installed, which tells an earlier release from the user's edit."""


@click.command("skill")
@click.option(
    "--install",
    "agents",
    type=click.Choice(list(FOLDERS), case_sensitive=False),
    multiple=True,
    help="Install it for this agent, in your home directory. Repeatable.",
)
@click.option("--project", "in_project", is_flag=True, help="Install it in the project instead.")
@click.option("--force", is_flag=True, help="Replace a copy that was edited.")
@cwd_option
def command(agents: tuple[str, ...], in_project: bool, force: bool, cwd: Path | None) -> None:
    """Print the SKILL.md that teaches Claude Code, Codex or OpenClaw to use councils, or install it."""
    if not agents and (in_project or force):
        raise UsageError("--project and --force only work with --install", "add --install AGENT")
    if cwd and not in_project:
        raise UsageError("--cwd names the project to install into", "add --install AGENT --project")
    if not agents:
        emit(SKILL.read_text("utf-8"))
        return
    project = Project(cwd).path if in_project else None
    targets = dict.fromkeys(_folder(agent, project) / "skills" / "council" / SKILL.name for agent in agents)
    try:
        for target in targets:
            if not force and _edited(target):
                _ask_to_replace(target)
        for target in targets:
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(SKILL.read_bytes())
            target.with_name(_RECEIPT).write_bytes(_hash(SKILL))
            emit(f"Installed {target}")
    except OSError as error:
        raise UsageError(
            f"cannot install {target}: {error.strerror}", "fix that, or save the output of `council skill`"
        ) from None


def _folder(agent: str, project: Path | None) -> Path:
    """Return the folder that holds an agent's `skills/`: in the project if one is given, else at home."""
    in_home, in_project = FOLDERS[agent]
    if project:
        return project / in_project
    moved = os.environ.get("CLAUDE_CONFIG_DIR") if agent == "claude" else None
    return Path(moved) if moved else Path.home() / in_home


def _hash(path: Path) -> bytes:
    """Hash a file, whatever line endings git on Windows has given it."""
    return hashlib.sha256(path.read_bytes().replace(b"\r\n", b"\n")).hexdigest().encode()


def _edited(target: Path) -> bool:
    """Tell whether the user edited an installed skill: it is neither this release's nor the one installed."""
    receipt = target.with_name(_RECEIPT)
    ours = (_hash(SKILL), receipt.read_bytes().strip() if receipt.exists() else b"")
    return target.exists() and _hash(target) not in ours


def _ask_to_replace(target: Path) -> None:
    """Refuse to replace an edited skill, unless the person at the terminal agrees."""
    if not (interactive() and click.confirm(f"{target} was edited. Replace it?", err=True)):
        raise UsageError(
            f"{target} was edited, so nothing was installed",
            "compare it with the output of `council skill`, and add --force to replace it",
        )
