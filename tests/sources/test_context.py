"""The topic and the context, from the files, folders, globs and addresses that people have."""

import functools
import io
import itertools
import json
import re
import threading
import zipfile
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path
from types import SimpleNamespace

import pytest

from council_flow import UsageError, compile_spec, limits, load_spec
from council_flow.sources import loaders, web
from council_flow.sources.reach import Reach
from council_flow.spec.load import load_spec_at
from tests.runner.councils import write_spec
from tests.sources.material import pdf, word
from tests.spec.conftest import git, write

HEAD = "version: 1\nextends: quick\n"
TOKEN = "ghp_" + "a1B2" * 9


@pytest.fixture
def dry(council):
    return lambda *arguments, input=None: council("run", "quick", *arguments, "--dry-run", input=input)


def shown(prompt, tag="context"):
    return list(dict.fromkeys(re.findall(rf'<{tag} id="S\d+" name="(.*?)">', prompt)))


def refused(done, *causes):
    assert done.exit_code == 2
    assert all(cause in done.stderr for cause in causes), done.stderr


def test_the_program_s_own_folder_is_not_reported_as_skipped():
    write({"notes.md": "Notes", ".env": "A=1", ".council/cache/index": "", "sub/.council/runs/log": ""})
    reach = Reach(Path.cwd())
    skipped = reach.select(".").skipped
    assert ".env" in skipped and not [path for path in skipped if ".council/" in path]
    assert reach.select(".council").skipped == {".council/": "hidden"}


def test_two_files_of_one_name_each_have_their_path(start, server):
    write({"a/config.py": "A = 1\n", "b/config.py": "B = 2\n"})
    result = start(write_spec("a", ["one"], context=["a/config.py"]), "--context-file", "b/config.py")
    assert shown(server.requests[0].prompt) == ["a/config.py", "b/config.py"]
    assert [(s["id"], s["path"]) for s in result.sources] == [
        ("S001", "topic"),
        ("S002", "a/config.py"),
        ("S003", "b/config.py"),
    ]


@pytest.mark.parametrize("in_git", [True, False])
def test_a_folder_says_what_it_skipped(dry, in_git, tmp_path_factory):
    write({"docs/a.md": "A", "docs/deep/b.pdf": pdf("B"), "docs/logo.png": b"\x89PNG\0", "docs/.env": "K=1"})
    write({".gitignore": "build/\n*.log\n", "docs/build/c.md": "C", "docs/d.log": "D", "other.md": "O"})
    write({"docs/run/journal.jsonl": "{}", "docs/run/report.md": "R"})
    (outside := tmp_path_factory.mktemp("outside") / "x.md").write_text("X")
    Path("docs/x.md").symlink_to(outside)
    if in_git:
        git("init")
    done = dry("Ship?", "--context-file", "docs")
    assert shown(done.stdout) == ["docs/a.md", "docs/deep/b.pdf"]
    assert (
        "docs: read 2 files, and skipped docs/.env (hidden), docs/build/ (ignored by git), "
        "docs/d.log (ignored by git), docs/logo.png (it is an image), docs/run/ (a run directory), "
        "docs/x.md (a link)"
    ) in done.stderr
    refused(dry("Ship?", "--context-file", "docs/build"), "nothing to read", "ignored by git")
    refused(dry("Ship?", "--context-file", outside.parent), "outside the project")
    assert shown(dry("Ship?", "--context-file", outside).stdout) == ["x.md"]


def test_a_glob_and_a_path_that_looks_like_one(dry, turns):
    write({"app/[id].tsx": "page", "app/i.tsx": "i", "app/[slug]/a.py": "a", "app/[slug]/x/b.py": "b"})
    for name, files in {
        "app/[id].tsx": ["app/[id].tsx"],
        "app/*.tsx": ["app/[id].tsx", "app/i.tsx"],
        "app/[slug]/*.py": ["app/[slug]/a.py"],
        "**/*.py": ["app/[slug]/a.py", "app/[slug]/x/b.py"],
    }.items():
        write({"s.yaml": HEAD + f"context: ['{name}']"})
        assert shown(dry("Ship?", "--context-file", name).stdout) == files
        assert shown(turns("s.yaml", "Ship?")["options"]["prompt"]) == files
    refused(dry("Ship?", "--context-file", "app/*.go"), "app/*.go holds no file")


def test_a_folder_does_not_take_another_seat_s_private_context(turns):
    write({"n/all.md": "1", "n/ann/a.md": "2", "n/bob.md": "3", "m/x.md": "4", "m/y.md": "5"})
    personas = {"ann": {"context": ["n/ann", "m/x.md"]}, "bob": {"context": ["n/bob.md", "m"]}}
    write({"s.yaml": json.dumps({"version": 1, "personas": personas, "rounds": [{"id": "r"}]})})
    prompts = turns("s.yaml", "Ship?", "--context-file", "n")
    assert shown(prompts["r.ann"]["prompt"]) == ["n/all.md"]
    assert shown(prompts["r.ann"]["prompt"], "evidence") == ["n/ann/a.md", "m/x.md"]
    assert shown(prompts["r.bob"]["prompt"], "evidence") == ["n/bob.md", "m/y.md"]


def test_a_folder_does_not_take_the_file_of_cases(council, server):
    write({"d/cases.csv": "id,topic\na,Ship?\n", "d/facts.md": "Facts."})
    done = council("batch", write_spec("a", ["one"], context=["d"]), "d/cases.csv", "-y")
    assert done.exit_code == 0, done.stderr
    assert shown(server.requests[0].prompt) == ["d/facts.md"]


def test_a_folder_is_read_from_a_revision():
    write({"s.yaml": HEAD + "context: [docs]", "docs/a.pdf": pdf("Then."), "docs/.b": "hidden"})
    git("init"), git("add", "."), git("commit", "-m", "first")
    write({"docs/a.pdf": pdf("Now."), "docs/c.md": "New."})
    assert [(d.path, d.text) for d in load_spec_at("HEAD", "s.yaml").context] == [
        ("docs/a.pdf", "[page 1]\nThen.\n")
    ]


def test_a_pdf_keeps_its_pages_and_its_text_is_frozen(ask, advance, server):
    write({"plan.pdf": pdf("The first page.", "", "Costs rise by 4%.", password="")})
    created = ask("init", write_spec("a", ["one"]), "Ship?", "--context-file", "plan.pdf", "--run-dir", "run")
    assert "plan.pdf has no text on 1 page, which may be scanned: 2" in created.stderr
    source = compile_spec(load_spec("quick"), "Ship?", context_file="plan.pdf").sources[1]
    assert str(source.locate(source.text.index("Costs"))) == "plan.pdf, page 3"
    Path("plan.pdf").unlink()
    assert advance("-y").status == "complete"
    assert "[page 3]\nCosts rise by 4%." in server.requests[0].prompt
    assert "may be scanned" in Path("run/report.md").read_text()


def test_a_piped_pdf_is_never_read_in_part(dry):
    assert "[page 1]" in dry("-", input=pdf("One.")).stdout
    refused(dry("-", input=pdf("One.") + b" " * limits.INPUT_BYTES), "8 MiB", "ends in .pdf")


def test_a_word_file_keeps_its_table_in_place(dry):
    write({"memo.DOCX": word("Use max_retries * 2.", [["Plan", "Cost"], ["Queue", "$40"]], "After.")})
    expected = "Use max_retries * 2.\n\n| Plan | Cost |\n| --- | --- |\n| Queue | $40 |\n\nAfter."
    assert expected in dry("memo.DOCX").stdout


def packed(size):
    with zipfile.ZipFile(saved := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", b" " * size)
    return saved.getvalue()


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("scan.pdf", lambda: pdf("", ""), "it is a scan"),
        ("locked.pdf", lambda: pdf("Text.", password="open sesame"), "it is encrypted"),
        ("locked.docx", lambda: b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", "it is encrypted"),
        ("shot.PNG", lambda: b"\x89PNG\0", "it is an image"),
        ("torn.pdf", lambda: pdf("Text.")[:60], "it is damaged"),
        ("long.pdf", lambda: pdf(*[""] * (limits.PAGES + 1)), "limit of 2,000"),
        (
            "packed.docx",
            lambda: packed(limits.UNPACKED_BYTES + 1),
            "unpacks to more than the limit of 32 MiB",
        ),
        ("excel.csv", lambda: "id,name\r\n1,Tea\r\n2,Café\r\n".encode("cp1252"), "at line 3"),
    ],
)
def test_a_refusal_names_the_cause(dry, name, content, cause):
    write({name: content()})
    refused(dry("Ship?", "--context-file", name), name, cause, "help: ")


def test_a_file_of_cases_from_excel_is_refused_at_its_line(council):
    write({"c.csv": "id,topic\r\n1,Tea?\r\n2,Café?\r\n".encode("cp1252")})
    refused(council("batch", "quick", "c.csv"), "at line 3", "CSV UTF-8")


def test_a_diff_with_a_latin_1_line_is_reviewed(dry):
    diff = b"diff --git a/x b/x\n--- a/x\n+++ b/x\n@@ -1 +1 @@\n-caf\xe9\n+th\xc3\xa9\n"
    write({"x.diff": diff})
    for done in (dry("x.diff"), dry("-", input=diff), dry("Ship?", "--context-file", "x.diff")):
        assert "-caf\ufffd\n+thé" in done.stdout
        assert "1 byte replaced by \ufffd, the first on line 5" in done.stderr


def test_too_much_context_names_the_largest_files(dry, council):
    write({"d/big.md": "x " * 3_000_000, "d/next.md": "y " * 1_500_000, "small.md": "z " * 20_000})
    refused(dry("Ship?", "--context-file", "d"), "8 MiB", "d/big.md (5,859 KB), d/next.md", "--library")
    spec = write_spec("a", ["one"], every={"context_window": 4000}, context=["small.md"])
    refused(council("run", spec, "Ship?", "-y"), "window", "small.md (39 KB)", "--library")
    write({f"many/{number}.md": "x" for number in range(limits.CONTEXT_FILES + 1)})
    refused(dry("Ship?", "--context-file", "many"), "1,001 files, past the limit of 1,000", "--library")


def test_a_folder_or_an_expanded_glob_does_not_become_the_question(dry):
    write({"src/a.py": "a", "src/b.py": "b", "docs/adr/1.md": "One.", "docs/adr/2.md": "Two."})
    refused(dry("docs/adr"), 'council run quick "QUESTION" --context-file docs/adr')
    right = "council run quick \"QUESTION\" --context-file 'src/*.py'"
    refused(dry("--context-file", "src/a.py", "src/b.py"), right)
    refused(dry("src/*.py"), right)
    refused(dry("Ship?", "--context-file", "src/a.py", "src/b.py"), "Put a glob in quotes")
    assert "'docs/adr/*.md'" in dry("--context-file", "docs/adr/1.md", "docs/adr/2.md").stderr
    assert dry("src/b.py", "--context-file", "src/a.py").exit_code == 0
    assert "## docs/adr/1.md\n\nOne.\n\n## docs/adr/2.md\n\nTwo." in dry("--topic-file", "docs/adr").stdout


@pytest.mark.parametrize(
    "line",
    [
        '"password": "Passwort"',
        'password: "required"',
        "'password' => 'required|min:8'",
        "private_key: Ed25519PrivateKey",
        "aws_access_key_id = AKIAIOSFODNN7EXAMPLE",
        "aws_secret_access_key = wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY",
    ],
)
def test_what_only_looks_like_a_credential_is_sent(line, council, server):
    write({"code.txt": line})
    assert council("init", write_spec("a", ["one"]), "Ship?", "--context-file", "code.txt").exit_code != 2


@pytest.mark.parametrize("text", [TOKEN, '"password": "swordfish"', 'password = "Swordfish"'])
def test_a_credential_is_caught_in_an_option_too(text, council, dry):
    options = ("--option", f"use {text}", "--option", "wait")
    refused(council("init", "quick", "Ship?", "-m", "openai:m", *options), "option 1:1:")
    assert text not in dry("Ship?", "--redact", *options).stdout


@pytest.fixture
def site(tmp_path_factory):
    folder, asked = tmp_path_factory.mktemp("site"), []

    class Handler(SimpleHTTPRequestHandler):
        def log_message(self, *_):
            asked.append(self.path)

    (folder / "a.html").write_text(
        "<meta charset=utf-8><script>x()</script><h1>Café</h1><p>Up <b>4%</b>.", "utf-8"
    )
    (folder / "deep.html").write_text("<div>word" * 2000)
    (folder / "b.pdf").write_bytes(pdf("From the web."))
    with HTTPServer(("127.0.0.1", 0), functools.partial(Handler, directory=folder)) as http:
        threading.Thread(target=http.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{http.server_port}", asked
        http.shutdown()


def test_an_address_that_the_user_typed_is_read(dry, site):
    url, _ = site
    done = dry(f"{url}/a.html", "--context-file", f"{url}/b.pdf?signature=private")
    assert "# Café\n\nUp 4%." in done.stdout
    assert f'name="{url}/b.pdf">\n[page 1]\nFrom the web.' in done.stdout
    assert "x()" not in done.stdout and "signature" not in done.stdout
    refused(dry("Ship?", "--context-file", f"{url}/gone"), "the server answered 404")


def test_a_page_that_cannot_be_parsed_is_refused(dry, site):
    refused(dry(f"{site[0]}/deep.html"), "nested too deeply")


def test_a_download_that_drags_on_is_refused_after_a_minute(dry, site, monkeypatch):
    monkeypatch.setattr(web, "time", SimpleNamespace(monotonic=itertools.count(0, 61).__next__))
    refused(dry(f"{site[0]}/a.html"), "longer than the limit of 60 s")


def test_an_address_from_anyone_else_is_never_read(council, dry, site, problems):
    url, asked = site
    write(
        {
            "spec.yaml": HEAD + f"context: ['{url}/a.html']",
            "c.csv": f"id,topic,context_file\na,T,{url}/a.html",
        }
    )
    assert problems() == ["spec.yaml:3:11 outside-project"]
    assert council("batch", "quick", "c.csv", "-m", "openai:m").exit_code == 2
    assert dry("--topic", f"{url}/a.html").exit_code == 0
    assert asked == []


def test_a_loader_plugs_in(project, monkeypatch, request):
    write(
        {
            "lib/acme_loader.py": "from council_flow import Loader\n\n\nclass Backwards(Loader):\n"
            "    def load(self, data, name, notice):\n        return data.decode()[::-1]\n",
            "lib/acme-1.dist-info/METADATA": "Name: acme\nVersion: 1\n",
            "lib/acme-1.dist-info/entry_points.txt": "[council_flow.loaders]\nrev = acme_loader:Backwards\n"
            "pdf = acme_loader:Backwards\nbad = acme_loader:Absent\n",
            "a.rev": "olleh",
            "b.pdf": pdf("Built in."),
            "c.bad": "x",
        }
    )
    monkeypatch.syspath_prepend(project / "lib")
    loaders._plugins.cache_clear()
    request.addfinalizer(loaders._plugins.cache_clear)
    plan = compile_spec(load_spec("quick"), "Ship?", context_file=["a.rev", "b.pdf"])
    assert [each.text for each in plan.context] == ["hello", "[page 1]\nBuilt in.\n"]
    with pytest.raises(UsageError, match="could not be loaded"):
        compile_spec(load_spec("quick"), "Ship?", context_file="c.bad")
