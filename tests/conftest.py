import json
import os
import shutil
import subprocess
import sys
import threading
import time
from contextlib import suppress
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest
from hypothesis import settings

import focusgui
import makers
import random_models
from focusgui.cli import main

FAMILIES = "smolvlm qwen_omni qwen_vl qwen3_vl qwen3_omni llava minicpm vita baichuan".split()

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=100, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption(
        "--people", type=int, default=8, help="runs of the random person in test_random_person.py"
    )


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"model", "inputs"} & set(item.fixturenames):
            item.add_marker("model")


@pytest.fixture(scope="session", autouse=True)
def _private_store(tmp_path_factory):
    from huggingface_hub.constants import HF_HOME  # after focusgui, which bounds its timeout

    with pytest.MonkeyPatch.context() as patch:
        # Models stay in their usual cache.
        patch.setenv("HF_HOME", HF_HOME)
        patch.setenv("XDG_DATA_HOME", str(tmp_path_factory.mktemp("profiles")))
        patch.setenv("XDG_CACHE_HOME", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def shared():
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("the real episodes and scorer cases are not beside this checkout")
    return folder


@pytest.fixture(scope="session")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "sandbox"
    focusgui.write_sandbox(folder, episodes=10)
    return folder


@pytest.fixture
def edited(data, tmp_path):
    """A copy of the data, with its rows changed in place by a function."""

    def make(change=lambda rows: None):
        folder = shutil.copytree(data, tmp_path / "edited")
        rows = json.loads((folder / "merged_sorted.json").read_text())
        change(rows)
        (folder / "merged_sorted.json").write_text(json.dumps(rows))
        return folder

    return make


@pytest.fixture(scope="session")
def inputs(tmp_path_factory):
    whisper = random_models.whisper(tmp_path_factory.mktemp("whisper"))
    return focusgui.Inputs(screen_pixels=192 * 384, frames=3, whisper=whisper, system="Act on the phone.")


@pytest.fixture(scope="session")
def model(tmp_path_factory):
    """The folder of a tiny random model, by its builder's name."""
    return cache(lambda name: (vars(random_models) | vars(makers))[name](tmp_path_factory.mktemp(name)))


@pytest.fixture(scope="session", params=FAMILIES)
def engine(request, model, inputs):
    return focusgui.Engine(focusgui.load_backbone(model(request.param), inputs, "float32", None, True))


@pytest.fixture(scope="session")
def smol(model, inputs):
    """For tests of what does not depend on the backbone."""
    return focusgui.load_backbone(model("smolvlm"), inputs, "float32")


@pytest.fixture(scope="session")
def adapter(smol, data, tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained") / "adapter"
    focusgui.train(data, focusgui.Engine(smol), folder, epochs=1)
    return folder


@pytest.fixture(scope="session")
def agent(adapter, smol):
    return focusgui.Agent.from_pretrained(adapter, focusgui.Engine(smol))


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run a command; return its exit status or error message, and its output."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["focusgui", *map(str, arguments)])
        with pytest.raises(SystemExit) as stopped:
            main()
        return stopped.value.code, capsys.readouterr()

    return run


@pytest.fixture(scope="session")
def tiny(inputs, model):
    """The options that load a tiny model."""
    settings = [f"--input={name}={value}" for name, value in inputs.model_dump().items()]
    return lambda name="smolvlm": ["--backbone", model(name), "--precision", "float32", *settings]


@pytest.fixture(scope="session")
def display():
    """An X server of the test's own, for windows that are shown."""
    read, write = os.pipe()
    command = ["Xvfb", "-displayfd", str(write), "-screen", "0", "1400x1300x24", "-nolisten", "tcp"]
    with subprocess.Popen(command, pass_fds=[write]) as server, pytest.MonkeyPatch.context() as patch:
        os.close(write)
        with os.fdopen(read) as number:
            patch.setenv("DISPLAY", f":{number.readline().strip()}")
        yield
        server.terminate()


@pytest.fixture(scope="module")
def chromium():
    """For our own pages. Each wait is for a condition, and is long enough for a loaded machine."""
    from playwright.sync_api import expect, sync_playwright  # `make gpu` needs no browser

    from focusgui.devices.browser.launch import find_chromium

    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=find_chromium())


@pytest.fixture
def tab(chromium):
    """A page that must raise no error, and run no text as a script."""
    page, faults = chromium.new_page(viewport={"width": 1280, "height": 900}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", lambda error: faults.append(error))
    yield page
    assert not faults and page.evaluate("window.hacked") is None
    page.close()


@pytest.fixture(scope="session")
def site(http):
    """Serve a folder of pages. `/slow?N` answers after N seconds, and OTHER names a second server."""

    @cache
    def serve(folder):
        class Pages(BaseHTTPRequestHandler):
            def do_GET(self):
                path, _, query = self.path.partition("?")
                time.sleep(float(query) if path == "/slow" else 0)
                file, host = folder / path[1:], self.headers["Host"]
                with suppress(OSError):  # the browser gave up
                    self.send_response(302 if host.startswith("www.") else 200)
                    self.send_header("Location", f"//{host.removeprefix('www.')}{self.path}")
                    self.send_header("Content-Type", "text/html; charset=utf-8")
                    self.end_headers()
                    self.wfile.write(
                        file.read_bytes().replace(b"OTHER", other.encode()) if file.is_file() else b""
                    )

        other = http(Pages).replace("127.0.0.1", "localhost")
        return http(Pages)

    return serve


@pytest.fixture(scope="session")
def http():
    """Start a server of the test's own on loopback, and return its address."""
    servers = []

    def start(handler):
        quiet = type("Quiet", (handler,), {"log_message": lambda *_: None})
        servers.append(server := ThreadingHTTPServer(("127.0.0.1", 0), quiet))
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        return f"http://127.0.0.1:{server.server_port}"

    yield start
    for server in servers:
        server.shutdown()
        server.server_close()


@pytest.fixture
def folder(data, tmp_path):
    return shutil.copytree(data, tmp_path / "demos")


@pytest.fixture
def long(folder):
    return max(focusgui.load_episodes(folder), key=lambda episode: len(episode.steps))
