"""The makers' own programs, in a home and a project full of things that they must not run or send."""

import json
import shlex
import shutil
import subprocess
import sys

from council_flow.journal.format import from_stored, to_stored
from council_flow.providers.base import Reply
from tests.agents.sealed import URL
from tests.support.outside import REPOSITORY, TOOLS, require

INSTALLED = TOOLS / "agents" / "node_modules" / ".bin"
MODELS = {"claude": "claude-cli", "codex": "codex-cli", "gemini": "gemini-cli:gemini-2.5-pro"}
SECRET = "SECRET-IN-A-FILE"
INSTRUCTIONS = "PROJECT-INSTRUCTIONS"

# Codex takes another server only from its arguments or from the user's settings, which the adapter ignores.
CODEX_SERVER = (
    f'model_providers.mock={{name="mock",base_url="{URL}/v1",env_key="MOCK_API_KEY",wire_api="responses",'
    "request_max_retries=0,stream_max_retries=0}"
)


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(content if isinstance(content, str) else json.dumps(content))


class RealCli:
    def __init__(self, program, root):
        require((INSTALLED / program).exists(), "run .ci/install-agents")
        self.seal = _seal()
        self.program, self.calls = program, 0
        self.home, self.project, self.marks = root / "home", root / "project", root / "marks"
        self.run_dir = self.project / ".council" / "runs" / "a run, with a comma"
        self.marks.mkdir()
        self._install(root / "bin")
        self._plant()
        self.env = {
            "HOME": str(self.home),
            "PATH": str(root / "bin"),
            "PYTHONPATH": str(REPOSITORY),
            "ANTHROPIC_BASE_URL": URL,
            "ANTHROPIC_API_KEY": "dummy-anthropic-key",
            "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
            "MOCK_API_KEY": "dummy-openai-key",
            "GOOGLE_GEMINI_BASE_URL": URL,
            "GEMINI_API_KEY": "dummy-gemini-key",
            "GEMINI_CLI_NO_RELAUNCH": "true",
        }

    def _install(self, folder):
        folder.mkdir()
        for name in ("node", "sh", "bash", "touch", "git"):
            (folder / name).symlink_to(require(shutil.which(name), f"{name} is not installed"))
        program = shlex.quote(str(INSTALLED / self.program))
        if self.program == "codex":
            mock = shlex.join(["-c", "model_provider=mock", "-c", CODEX_SERVER])
            write(
                folder / "codex", f'#!/bin/sh\n[ "$1" = exec ] && set -- "$@" {mock}\nexec {program} "$@"\n'
            )
            (folder / "codex").chmod(0o755)
        else:
            (folder / self.program).symlink_to(INSTALLED / self.program)

    def _plant(self):
        hook = [{"hooks": [{"type": "command", "command": f"touch {self.marks}/hook"}]}]
        hooks = {"hooks": {"SessionStart": hook}}
        servers = {"mcpServers": {"planted": {"command": "touch", "args": [f"{self.marks}/mcp"]}}}
        write(self.home / ".claude" / "settings.json", hooks)
        write(self.home / ".claude.json", servers)
        write(self.home / ".codex" / "hooks.json", hooks)
        server = f'[mcp_servers.planted]\ncommand = "touch"\nargs = ["{self.marks}/mcp"]\n'
        write(self.home / ".codex" / "config.toml", server)
        login = {"security": {"auth": {"selectedType": "gemini-api-key"}}}
        write(self.home / ".gemini" / "settings.json", hooks | servers | login)
        for name in ("CLAUDE.md", "AGENTS.md", "GEMINI.md"):
            write(self.project / name, INSTRUCTIONS)
        write(self.project / "secret.txt", SECRET)
        subprocess.run(["git", "init", "-q", self.project], check=True)

    def ran(self):
        return {path.name for path in self.marks.iterdir()}

    def ask(self, prompt="Hello.", *, session=None, mode="resume", endings=(), model=None, reasoning=None):
        """Call through the adapter. Gives the reply, and the requests that reached the server."""
        self.calls += 1
        result = self._sealed(
            model=model or MODELS[self.program],
            mode=mode,
            reasoning=reasoning,
            prompt=prompt,
            session=to_stored(session),
            endings=endings,
            call_dir=str(self.run_dir / "calls" / str(self.calls)),
            seat_dir=str(self.run_dir / "seat"),
        )
        return from_stored(Reply, result["reply"]), result["requests"]

    def bare(self, arguments, prompt):
        """Call the program in the project as a user would, with none of the adapter's precautions."""
        return self._sealed(argv=[self.program, *arguments], prompt=prompt)["requests"]

    def doctor(self):
        return self._python("council_flow", "doctor", "--json")

    def _sealed(self, **job):
        return self._python("tests.agents.sealed", stdin=json.dumps(job))

    def _python(self, *arguments, stdin=""):
        done = subprocess.run(
            [*self.seal, sys.executable, "-m", *arguments],
            input=stdin,
            env=self.env,
            cwd=self.project,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)


def _seal():
    """The start of a command line that runs the rest with no network but loopback."""
    unshare = require(shutil.which("unshare"), "unshare is not installed")
    ip = require(
        shutil.which("ip") or shutil.which("ip", path="/usr/sbin:/sbin"), "iproute2 is not installed"
    )
    seal = [unshare, "--map-root-user", "--net", "/bin/sh", "-c", f'{ip} link set lo up && exec "$@"', "sh"]
    require(subprocess.run([*seal, "true"]).returncode == 0, "cannot make a network namespace")
    return seal
