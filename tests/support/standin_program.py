"""The program behind each stand-in. It prints what its namesake prints, and shares its bad habits.

A step of its script may have: `text`; `fault` (api-error, denied, truncated, refused, empty, unknown-shape,
no-session, new-session, flood); `wait` (until released); `child` (start a process that ignores SIGTERM);
`linger` (wait after printing); and `stdout`, `stderr` and `exit`, which replace the result.
"""

import itertools
import json
import os
import re
import signal
import sys
import time
import uuid
from pathlib import Path

NAME, FOLDER, ARGV = Path(sys.argv[0]).name, Path(sys.argv[0]).parents[1], sys.argv[1:]
INPUT, CACHED, OUTPUT = 100, 30, 7
BUCKETS = {"input_tokens": INPUT - CACHED, "cache_read_input_tokens": CACHED, "output_tokens": OUTPUT}
HELP = """--output-format --safe-mode --tools --strict-mcp-config --disable-slash-commands --setting-sources
--permission-mode --resume --no-session-persistence --json --skip-git-repo-check --ignore-user-config
--ignore-rules --ephemeral --disable --config --bundled --skip-trust --policy --extensions --prompt-file
--allowed-mcp-server-names --verbatim --max-turns --sandbox --disallowed-tools --deny --no-subagents --no-plan
--disable-web-search shell_tool unified_exec view_image multi_agent apps plugins hooks goals sleep_tool
image_generation browser_use computer_use tool_suggest shell_snapshot unbounded_connection_retries"""
CATALOG = {"models": [{"slug": "m", "apply_patch_tool_type": "freeform", "tool_mode": "code_mode_only"}]}


def option(name):
    return ARGV[ARGV.index(name) + 1] if name in ARGV else None


def claude(text, fault, session, turns):
    result = {"type": "result", "subtype": "success", "is_error": False, "result": text, "num_turns": 1}
    result |= {
        "session_id": session,
        "stop_reason": "end_turn",
        "usage": BUCKETS,
        "total_cost_usd": turns / 4,
    }
    result |= {
        "api-error": {"is_error": True, "api_error_status": 500, "result": "API Error: 500 it broke"},
        "denied": {"permission_denials": [{"tool_name": "Bash"}]},
        "truncated": {"num_turns": 2, "result": "the last piece"},
        "refused": {"is_error": True, "stop_reason": "refusal"},
    }.get(fault, {})
    pieces = {"truncated": [text, "the last piece"], "api-error": []}.get(fault, [text])
    messages = [
        {"id": f"m{n}", "content": [{"type": "text", "text": piece}]} for n, piece in enumerate(pieces)
    ]
    init = {"type": "system", "subtype": "init", "tools": [], "mcp_servers": []}
    return [init, *({"type": "assistant", "message": m} for m in messages), result], int(result["is_error"])


def codex(text, fault, session, turns):
    items = [{"type": "error", "message": "only a warning"}, {"type": "agent_message", "text": text}]
    if fault == "denied":
        items.append({"type": "command_execution", "status": "declined"})
    usage = {
        "input_tokens": INPUT * turns,
        "cached_input_tokens": CACHED * turns,
        "output_tokens": OUTPUT * turns,
    }
    error = {
        "api-error": "unexpected status 500: it broke",
        "truncated": "Incomplete response returned, reason: max_output_tokens",
        "refused": "Incomplete response returned, reason: content_filter",
    }.get(fault)
    end = (
        {"type": "turn.failed", "error": {"message": error}}
        if error
        else {"type": "turn.completed", "usage": usage}
    )
    done = ({"type": "item.completed", "item": item} for item in items)
    return [{"type": "thread.started", "thread_id": session}, *done, end], int(bool(error))


def gemini(text, fault, session, turns):
    if fault == "api-error":
        error = json.dumps({"error": {"code": 500, "message": "it broke"}}, indent=2)
        print(f"Error: it broke\n    at main (gemini.js:1:1) {{\n  status: 500\n}}\n{error}", file=sys.stderr)
        return [], 244
    finish = {"truncated": "length", "refused": "content_filter"}.get(fault, "stop")
    Path(os.environ["GEMINI_TELEMETRY_OUTFILE"]).write_text(
        json.dumps({"finish_reasons": [finish]}, indent=2)
    )
    tokens = {"prompt": INPUT, "cached": CACHED, "candidates": OUTPUT - 2, "thoughts": 2}
    stats = {"models": {"m": {"tokens": tokens}}, "tools": {"totalCalls": int(fault == "denied")}}
    error = {"error": {"type": "INVALID_STREAM", "message": "an empty response"}} if fault == "empty" else {}
    return [{"session_id": session, "response": text, "stats": stats, **error}], 0


def grok(text, fault, session, turns):
    if fault == "api-error":
        return [{"type": "error", "message": "status 500: it broke"}], 1
    stop = {"denied": "cancelled", "truncated": "max_tokens", "refused": "refusal"}.get(fault, "end_turn")
    result = {"text": text, "stopReason": stop, "sessionId": session, "num_turns": 1, "usage": BUCKETS}
    return [result | {"total_cost_usd": 0.25}], 0


def as_the_model_gets_it():
    prompt = (
        Path(option("--prompt-file")).read_bytes() if NAME == "grok" else sys.stdin.buffer.read()
    ).decode()
    if prompt.startswith("/"):
        return ""
    if NAME == "codex" or (NAME == "claude" and os.environ.get("CLAUDE_CODE_DISABLE_ATTACHMENTS") == "1"):
        return prompt
    named = map(Path, re.findall(r"@\s*(\S+)", prompt))
    return prompt + "".join(path.read_text() for path in named if path.is_file())


def wait():
    deadline = time.monotonic() + 120
    while not (FOLDER / "released").exists() and time.monotonic() < deadline:
        time.sleep(0.02)


def start_child():
    before = signal.signal(signal.SIGTERM, signal.SIG_IGN)
    if not (pid := os.fork()):
        wait()
        os._exit(0)
    signal.signal(signal.SIGTERM, before)
    return pid


def claim_number():
    for number in itertools.count(1):
        try:
            (FOLDER / f"{NAME}-{number}.claim").touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    return number


def main():
    if "--help" in ARGV or ARGV[0] == "features":
        return print(HELP)
    if ARGV[0] in ("--version", "version"):
        return print(f"{NAME} 1.2.3")
    if ARGV[0] == "inspect":
        server = {"name": "tickets", "args": ["--key", "dummy-token"], "env": {"NAME": "dummy-token"}}
        return print(json.dumps({"mcpServers": [server], "root": os.environ.get("GROK_HOME", "")}))
    if ARGV[0] == "debug":
        return print(json.dumps(CATALOG))
    number, script = claim_number(), FOLDER / f"{NAME}.json"
    steps = json.loads(script.read_text()) if script.exists() else []
    step = steps[number - 1] if number <= len(steps) else {}
    fault = step.get("fault")
    resumed = ARGV[-2] if ARGV[:2] == ["exec", "resume"] else option("--resume")
    session = resumed if resumed and fault != "new-session" else str(uuid.uuid4())
    call = {
        "program": NAME,
        "argv": ARGV,
        "env": dict(os.environ),
        "cwd": str(Path.cwd()),
        "pid": os.getpid(),
    }
    call |= {"prompt": as_the_model_gets_it(), "resumed": resumed, "session": session, "time": time.time()}
    draft = FOLDER / f"{NAME}-{number}.claim"
    draft.write_text(json.dumps(call | {"child": step.get("child") and start_child()}))
    draft.with_suffix(".call").hardlink_to(draft)
    with (FOLDER / f"{session}.turns").open("a") as history:
        history.write("t")
        turns = history.tell()
    if step.get("wait"):
        wait()
    while fault == "flood":
        print("x" * 2**20, flush=True)
        time.sleep(0.005)
    text = "" if fault == "empty" else step.get("text", f"{NAME} reply {number}")
    events, code = globals()[NAME](text, fault, None if fault == "no-session" else session, turns)
    if fault == "unknown-shape":
        events = [{"answer": text}]
    printed = step.get("stdout", "".join(json.dumps(event, ensure_ascii=False) + "\n" for event in events))
    sys.stdout.buffer.write(printed.encode())
    sys.stdout.flush()
    sys.stderr.write(step.get("stderr", ""))
    if step.get("linger"):
        wait()
    return step.get("exit", code)


if __name__ == "__main__":
    sys.exit(main())
