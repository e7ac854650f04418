"""Adapters to and from a stand-in hub, through the real client; and what a missing extra says."""

import base64
import hashlib
import json
import os
import subprocess
import sys
from functools import partial
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import huggingface_hub
import pytest
from huggingface_hub import hf_hub_download

import focusgui
from focusgui.scoring.results import read_episodes, read_summary
from focusgui.senses import meaning

COMMIT = "a" * 40


@pytest.fixture
def hub(http):
    files, repos = {}, []  # `me/open` is there already, and is public

    class Hub(BaseHTTPRequestHandler):
        def reply(self, body):
            self.send_response(200)
            for name, value in (
                ("Content-Length", len(body)),
                ("ETag", hashlib.sha1(body).hexdigest()),
                ("X-Repo-Commit", COMMIT),
            ):
                self.send_header(name, str(value))
            self.end_headers()
            self.wfile.write(body * (self.command != "HEAD"))

        def do_GET(self):
            about = json.dumps({"id": "me/agent", "private": "me/open" not in self.path}).encode()
            self.reply(files.get(self.path.rpartition("/")[2], about))

        do_HEAD = do_GET

        def do_POST(self):
            sent = [
                json.loads(line) for line in self.rfile.read(int(self.headers["Content-Length"])).splitlines()
            ]
            repos.extend(sent * self.path.endswith("create"))
            files.update(
                {
                    s["value"]["path"]: base64.b64decode(s["value"]["content"])
                    for s in sent
                    if s.get("key") == "file"
                }
            )
            plan = [
                file | {"uploadMode": "regular", "shouldIgnore": False} for file in sent[0].get("files", [])
            ]
            answer = {
                "url": f"{url}/me/{sent[0].get('name')}",
                "commitUrl": f"{url}/me/agent/commit/{COMMIT}",
                "commitOid": COMMIT,
            }
            self.reply(json.dumps(answer | {"files": plan}).encode())

    url = http(Hub)
    return url, files, repos


def test_a_pushed_adapter_is_private_has_a_card_and_loads_by_name(hub, adapter, agent, data, tmp_path):
    url, files, repos = hub
    encoder = Path(hf_hub_download(meaning.MODEL, "tokenizer.json", revision=meaning.REVISION)).parents[2]
    for local in map(Path, (agent.config.backbone, agent.config.inputs.whisper, encoder)):
        (tmp_path / local.name).symlink_to(local)
    script = f"""
import focusgui
agent = focusgui.Agent.from_pretrained({str(adapter)!r}, precision="float32")
agent.push_to_hub("me/agent", focusgui.evaluate({str(data)!r}, agent))
print(focusgui.Agent.from_pretrained("me/agent").describe()["weights"])
"""
    environment = os.environ | {
        "HF_ENDPOINT": url,
        "HF_HOME": str(tmp_path),
        "HF_HUB_CACHE": str(tmp_path),
        "HF_TOKEN": "t",
    }
    printed = subprocess.check_output(
        [sys.executable, "-c", script], env=environment, cwd=tmp_path, text=True
    )
    assert (
        printed.strip() == agent.describe()["weights"]
        and "private" in json.dumps(repos)
        and "public" not in json.dumps(repos)
    )
    card, exact = files["README.md"].decode(), focusgui.evaluate(data, agent)["exact_match"]
    assert (
        "Backbone: `smolvlm" in card
        and "7 of `sandbox` (synthetic)" in card
        and f"| exact_match | {100 * exact:.1f} |" in card
    )
    assert "Overlap with training: none" in card
    for private in ("train-0-", str(Path(agent.config.backbone).parent)):
        assert not any(private.encode() in content for content in files.values())


def test_a_result_from_a_later_version_asks_for_an_upgrade(agent, data, tmp_path):
    focusgui.evaluate(data, agent, tmp_path)
    assert read_episodes(tmp_path)[0] in focusgui.load_episodes(data.resolve())
    (tmp_path / "metrics.json").write_text('{"format_version": 2}')
    with pytest.raises(focusgui.FocusError, match="upgrade"):
        read_summary(tmp_path / "metrics.json")


@pytest.mark.parametrize(
    ("module", "arguments"),
    [
        ("playwright", ["record", "out", "--goal=Go", "--device=browser:page.html"]),
        ("adbutils", ["record", "out", "--goal=Go", "--device=android"]),
        ("openai", ["run", "Go", "--device=sandbox", "--endpoint=unused"]),
        ("fastapi", ["serve", "--adapter=unused"]),
    ],
)
def test_a_missing_extra_gets_the_command_that_installs_it(tmp_path, module, arguments):
    script = f"import sys; sys.modules[{module!r}] = None; from focusgui.cli import main; main()"
    done = subprocess.run(
        [sys.executable, "-c", script, *arguments], capture_output=True, text=True, cwd=tmp_path
    )
    assert (
        done.returncode == 1 and f"pip install '{module}>=" in done.stderr and "Traceback" not in done.stderr
    )


@pytest.fixture
def push(hub, cli, monkeypatch):
    monkeypatch.setattr(huggingface_hub, "HfApi", partial(huggingface_hub.HfApi, hub[0], "t"))
    return partial(cli, "push")


def test_the_push_command_puts_only_the_adapters_own_scores_on_the_card(
    hub, push, adapter, agent, smol, data, tmp_path
):
    other = focusgui.train(data, focusgui.Engine(smol), method="constant", epochs=1)
    for name, policy in (("own", agent), ("other", other)):
        focusgui.evaluate(data, policy, tmp_path / name)
    assert "this adapter's checksum" in push(adapter, "me/agent", "--scores", tmp_path / "other")[0]
    assert hub[1:] == ({}, [])
    assert push(adapter, "me/agent", "--scores", tmp_path / "own")[1].out.strip() == f"{hub[0]}/me/agent"
    assert b"2 episodes and" in hub[1]["README.md"]


def test_nothing_goes_into_a_public_repository_unasked(hub, push, adapter):
    assert "is public" in push(adapter, "me/open")[0] and not hub[1]
    assert push(adapter, "me/open", "--public")[0] == 0 and len(hub[1]) == 3


def test_a_format_1_adapter_sends_goal_words_only_by_consent_and_no_episodes_names(hub, push, shared):
    released = shared / "released-1"
    assert "--goal-words" in push(released / "focus", "me/agent")[0] and not hub[1]
    assert push(released / "paper", "me/agent")[0] == 0
    assert push(released / "focus", "me/agent", "--goal-words")[0] == 0
    config = hub[1]["adapter_config.json"]
    assert b"train-0-" not in config and len(json.loads(config)["train_episodes"]) == 70
