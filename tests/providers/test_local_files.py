"""Naming, fetching and converting local models."""

import asyncio
import hashlib
import importlib.util
import socket
import struct
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import filelock
import pytest
from hypothesis import given
from hypothesis import strategies as st

from council_flow.errors import UsageError
from council_flow.local_catalog import BUILTINS
from council_flow.providers.local import download, source
from council_flow.providers.local.provider import quality_notice, stronger_models
from council_flow.providers.registry import provider_for
from council_flow.records.spec import Model
from tests.providers.test_local import CAPITAL, ask, model_caches, tiny  # noqa: F401

TINY = BUILTINS["local:tiny"]


def header(window):
    def string(text):
        return struct.pack("<Q", len(text)) + text

    fields = [
        string(b"general.architecture") + struct.pack("<I", 8) + string(b"qwen3"),
        string(b"general.tags") + struct.pack("<IIQ", 9, 8, 2) + string(b"a") + string(b"bc"),
        string(b"general.scores") + struct.pack("<IIQ3f", 9, 6, 3, 1, 2, 3),
        string(b"qwen3.context_length") + struct.pack("<II", 4, window),
    ]
    return b"GGUF" + struct.pack("<IQQ", 3, 0, len(fields)) + b"".join(fields)


def refusal(model_id, **model):
    with pytest.raises(UsageError) as caught:
        provider_for(Model(model_id, **model)).check()
    return str(caught.value)


def test_three_parts_are_a_hub_file_unless_the_folder_is_here(project):
    model = Model("local:owner/repo/q4/m.GGUF")
    assert source.source_of(model) == source.HubFile("owner/repo", "q4/m.GGUF")
    assert source.source_of(Model("local:./a/b/m.gguf")) == project / "a/b/m.gguf"
    (project / "owner").mkdir()
    assert source.source_of(model) == project / "owner/repo/q4/m.GGUF"


@pytest.mark.parametrize(
    ("trained", "given", "used"), [(2048, None, 2048), (131_072, None, 16_384), (131_072, 40_000, 40_000)]
)
def test_a_file_has_its_trained_window_up_to_a_cap(project, trained, given, used):
    (project / "m.gguf").write_bytes(header(trained))
    assert source.window(Model("local:m.gguf", context_window=given)) == used


def test_the_window_is_known_without_a_file_only_for_the_built_in_models():
    names = ["local:smollm3", "local", "local:tiny", "local:absent.gguf", "local:a/b/c.gguf"]
    assert [source.window(Model(name)) for name in names] == [16_384, 16_384, 8192, None, None]


@given(st.integers(0, len(header(1))), st.binary(max_size=40))
def test_a_damaged_header_never_raises_anything_else(project, cut, noise):
    (project / "m.gguf").write_bytes(header(2048)[:cut] + noise)
    assert (source.window(Model("local:m.gguf")) or 0) <= source.WINDOW_CAP


def test_bad_names_files_and_settings_are_refused_before_any_call(project, monkeypatch):
    (project / "page.gguf").write_text("<!doctype html>")
    (project / "cut.gguf").write_bytes(header(2048)[:40])
    assert "write local, local:smollm3, local:granite, local:smollm2, local:tiny" in refusal("local:huge")
    assert "No such file" in refusal("local:absent.gguf")
    assert "is not a GGUF file" in refusal("local:page.gguf")
    assert "damaged or incomplete" in refusal("local:cut.gguf")
    assert "may not set 'n_predict'" in refusal("local", params={"n_predict": 5})
    for value in ("8 GB", "0", "-1", "nan", "inf", "1e300"):
        monkeypatch.setenv("COUNCIL_LOCAL_MEMORY_GB", value)
        assert f"COUNCIL_LOCAL_MEMORY_GB is {value!r}" in refusal("local")
    monkeypatch.setenv("COUNCIL_LOCAL_THREADS", "many")
    assert "COUNCIL_LOCAL_THREADS is 'many'" in refusal("local")


def test_a_missing_extra_names_the_command(monkeypatch):
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    assert 'pip install ".[local]"' in refusal("local")


def test_the_notice_names_what_is_here_without_running_it(project, monkeypatch):
    monkeypatch.setenv("PATH", str(project))
    assert "demo quality. For a real decision" in quality_notice(TINY)
    for name in ("codex", "ollama"):
        (project / name).write_text("#!/bin/sh\n: > ran\n")
        (project / name).chmod(0o755)
    monkeypatch.setenv("XAI_API_KEY", "dummy-secret")
    assert [model for model, _ in stronger_models()] == ["xai:MODEL", "codex-cli", "ollama:MODEL"]
    assert "--model xai:MODEL (XAI_API_KEY is set)" in quality_notice(TINY)
    assert "dummy-secret" not in quality_notice(TINY)
    assert not (project / "ran").exists()


def point_hub_at(port, project, monkeypatch):
    url = f"http://127.0.0.1:{port}"
    for name, value in {
        "ENDPOINT": url,
        "HUGGINGFACE_CO_URL_TEMPLATE": url + "/{repo_id}/resolve/{revision}/{filename}",
        "HF_HUB_CACHE": str(project / "hub"),
        "HF_HUB_OFFLINE": False,
        "HF_HUB_DISABLE_IMPLICIT_TOKEN": True,
        "HF_HUB_DISABLE_TELEMETRY": True,
    }.items():
        monkeypatch.setattr(f"huggingface_hub.constants.{name}", value)


@pytest.fixture
def hub(project, monkeypatch):
    """A loopback Hugging Face, with an empty cache. It serves `hub.files` and lists `hub.requests`."""

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            server.requests.append(self.path)
            body = server.files.get(self.path, b"")
            self.send_response(200 if body else 403 if "gated" in self.path else 404)
            self.send_header("Content-Length", str(len(body)))
            self.send_header("ETag", hashlib.sha256(body).hexdigest())
            self.send_header("X-Repo-Commit", "c" * 40)
            self.end_headers()

        def do_GET(self):
            server.requests.append("GET")
            self.do_HEAD()
            self.wfile.write(server.files.get(self.path, b""))

        def log_message(self, *arguments):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.requests = {}, []
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        point_hub_at(server.server_port, project, monkeypatch)
        yield server
        server.shutdown()


@pytest.mark.outside
def test_a_hub_file_is_downloaded_once_with_progress_and_answers(tiny, hub, capfd):  # noqa: F811
    hub.files["/owner/repo/resolve/main/m.gguf"] = tiny.read_bytes()
    lines = []
    download.model_file(source.HubFile("owner/repo", "m.gguf"), lines.append)
    assert [line for line in lines if line][-1] == "Downloading owner/repo/m.gguf (145 MB): 100%"
    hub.requests.clear()
    assert "Paris" in ask(CAPITAL, id="local:owner/repo/m.gguf").text
    assert hub.requests == []
    assert capfd.readouterr() == ("", "")


def test_the_size_of_a_download_is_said_before_it_starts(hub):
    class Seen(Exception):
        pass

    def report(line):
        raise Seen(line)

    with pytest.raises(Seen, match=r"SmolLM3-3B needs a download of 6\.2 GB.*can then be deleted"):
        download.model_file(BUILTINS["local:smollm3"], report)
    assert hub.requests == []
    hub.files["/owner/repo/resolve/main/m.gguf"] = bytes(21_000_000)
    with pytest.raises(Seen, match=r"Downloading owner/repo/m\.gguf \(21 MB\): 0%"):
        download.model_file(source.HubFile("owner/repo", "m.gguf"), report)
    assert "GET" not in hub.requests


@pytest.mark.parametrize("repo", ["owner/absent", "owner/gated", "owner/not a name"])
def test_a_file_that_the_hub_withholds_is_named(hub, repo):
    with pytest.raises(UsageError, match="neither a file here nor one that Hugging Face lets you download"):
        ask(CAPITAL, id=f"local:{repo}/m.gguf")


def test_no_network_is_named(project, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        point_hub_at(closed.getsockname()[1], project, monkeypatch)
        with pytest.raises(UsageError, match=r"(?s)cannot download .*refused.*check the connection"):
            ask(CAPITAL)


@pytest.fixture
def target(tiny, project, monkeypatch):  # noqa: F811
    """Where `local:tiny` would be converted to, in an empty cache."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(project / "cache"))
    return download.converted_path(TINY)


def left_beside(target):
    return [path.name for path in target.parent.iterdir() if path.suffix != ".lock"]


@pytest.mark.outside
def test_two_at_once_convert_once_and_the_model_appears_whole(target):
    seen = []

    def report(line):
        if line.startswith("Converting"):
            seen.append(target.exists())

    target.parent.mkdir(parents=True)
    target.with_suffix(".partial").write_bytes(b"left by a killed process")
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(download.model_file, [TINY] * 2, [report] * 2)) == [target] * 2
    assert seen == [False] * 5
    assert left_beside(target) == [target.name]
    assert "Paris" in ask(CAPITAL).text


@pytest.mark.outside
def test_the_download_is_not_needed_after_the_conversion(target, request):
    lines = []
    download.model_file(TINY, lines.append)
    assert not [line for line in lines if "needs a download" in line]  # It was here already.
    assert f"free the 0.27 GB of its download, run `hf cache rm model/{TINY.repo}`" in lines[-1]
    empty_hub = request.getfixturevalue("hub")
    assert "Paris" in ask(CAPITAL).text
    assert empty_hub.requests == []


@pytest.mark.outside
def test_a_cancelled_conversion_stops_and_leaves_nothing(target):
    async def cancel():
        def notify(line):
            if line.startswith("Converting"):
                task.cancel()

        task = asyncio.create_task(provider_for(Model("local:tiny")).prepare(notify))
        await task

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(cancel())
    with filelock.FileLock(target.with_suffix(".lock")):
        assert left_beside(target) == []


CONVERT_WITHOUT_ROOM = """
import resource
from council_flow.local_catalog import BUILTINS
from council_flow.providers.local import download
resource.setrlimit(resource.RLIMIT_FSIZE, (5_000_000, 5_000_000))
download.model_file(BUILTINS["local:tiny"], print)
"""


@pytest.mark.outside
def test_a_full_disk_is_named_and_leaves_nothing(target):
    done = subprocess.run([sys.executable, "-c", CONVERT_WITHOUT_ROOM], capture_output=True, text=True)
    assert f"UsageError: cannot write the model to {target.parent}" in done.stderr
    assert left_beside(target) == []
