"""The examples in the README and docs, run as written, on a tiny model, fewer episodes and a local site."""

import re
import shlex
import subprocess
import sys
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest
import typer

import focusgui
from focusgui.cli import app
from focusgui.engine import decode, encode
from focusgui.suites.file import read_suite

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
# Each group is followed in order, in one folder, as a reader would.
TOURS = [("README", "live", "browser", "studio", "testing"), ("usage", "analysis", "backbones")]
# These need the hub, a large model, a reader's own files or a person, so they are only parsed.
NOT_RUN = re.compile(r"\b[A-Z]{4,}\b|\$|--backbone smol|^studio")


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)


def commands(script):
    """The arguments of each line that starts FocusGUI."""
    for name, value in re.findall(r"^(\w+)=(\".*?\"|\S+)", script, re.MULTILINE):
        script = script.replace(f"${name}", value.strip('"'))
    lines = (shlex.split(line, comments=True) for line in script.splitlines())
    return [words[words.index("focusgui") + 1 :] for words in lines if "focusgui" in words]


def test_every_command_parses():
    group = typer.main.get_command(app)
    script = "".join(code for page in PAGES for kind, code in blocks(page) if kind == "sh")
    for name, *arguments in commands(script):
        group.commands[name].make_context(name, arguments)
    for name in re.findall(r"^python (\w\S+)", script, re.MULTILINE):
        assert (ROOT / name).is_file()
    assert len(commands(script)) > 25


def test_the_suite_in_the_docs_is_valid(tmp_path):
    [text] = (code for page in PAGES for kind, code in blocks(page) if kind == "toml")
    (tmp_path / "suite.toml").write_text(text, encoding="utf-8")
    assert len(read_suite(tmp_path / "suite.toml")) == text.count("[[task]]")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.stem)
def test_every_link_leads_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        file = page.parent / target if target else page
        assert file.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", file.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]


def test_the_architecture_page_names_every_folder():
    page = (ROOT / "docs" / "architecture.md").read_text(encoding="utf-8")
    folders = {
        path.parent.name for path in (ROOT / "src" / "focusgui").glob("*/**/*.*") if path.suffix != ".pyc"
    }
    assert [name for name in folders if f"{name}/`" not in page] == []


def test_the_documented_names_exist():
    assert all(getattr(focusgui, name) for name in focusgui.__all__)
    assert all(map(callable, (focusgui.media.read_clip, focusgui.media.read_sound)))


@pytest.mark.parametrize("tour", TOURS, ids="-".join)
def test_the_examples_run(tour, cli, smol, http, display, tmp_path, monkeypatch):
    class Site(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.end_headers()
            self.wfile.write(b"<!doctype html><button>Pricing</button>")

    changes = {
        "https://example.com": http(Site),
        "--count 20": "--count 1",
        "--episodes 100": "--episodes 10",
        "--only controls": "--only static",
    }
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(encode, "load_backbone", lambda *_: smol)
    monkeypatch.setattr(decode, "MAX_TOKENS", 8)
    monkeypatch.setattr("builtins.input", lambda: "")  # the person ends each recording at once
    Path("examples").symlink_to(ROOT / "examples")
    focusgui.Sandbox().observe().screenshot.save("screen.png")
    pages, ran = [next(page for page in PAGES if page.stem == name) for name in tour], []
    with ExitStack() as servers:
        for kind, code in (block for page in pages for block in blocks(page)):
            for old, new in changes.items():
                code = code.replace(old, new)
            if kind == "python":
                exec(code, {})
            for example in re.findall(r"^python (examples/.*)", code, re.MULTILINE):
                subprocess.run([sys.executable, *shlex.split(example)], check=True)
            for words in commands(code) if kind == "sh" else ():
                if words[0] == "serve":
                    changes["http://127.0.0.1:8000/v1"] = serve(words, servers)
                elif not NOT_RUN.search(" ".join(words)) and words not in ran:
                    status, _ = cli(*words)
                    assert status == 0 or (words[0] in ("run", "test") and status in range(3, 11)), words
                    ran.append(words)
    assert len(ran) >= 4


def serve(words, stack):
    command = [sys.executable, "-m", "focusgui", *words, "--port=0"]
    server = stack.enter_context(subprocess.Popen(command, stderr=subprocess.PIPE, text=True))
    stack.callback(server.terminate)
    return re.search(r"http://\S+", next(line for line in server.stderr if "Serving" in line))[0]
