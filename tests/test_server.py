"""`serve` as a real process, with the official client; `--endpoint` against it and against bad servers."""

import base64
import io
import json
import re
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler
from urllib.parse import urlsplit

import openai
import psutil
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import focusgui
from focusgui import Action, ActionType, Endpoint, FocusError, Observation
from focusgui.checkup.conformance import sample
from focusgui.core.prompt import HISTORY_LABEL, user_text
from focusgui.scoring.predictions import read_lines, read_predictions
from focusgui.serving.chat import Chat
from focusgui.serving.wire import read_text, to_parts

SCREEN = Image.new("RGB", (90, 180), "white")


def start(adapter, *options):
    command = [
        sys.executable,
        "-m",
        "focusgui",
        "serve",
        "--adapter",
        adapter,
        "--port=0",
        "--precision=float32",
    ]
    with subprocess.Popen([*command, *options], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield (
                re.search(r"http://\S+", next(line for line in process.stderr if "Serving" in line))[0],
                process.pid,
            )
        finally:
            process.terminate()


@pytest.fixture(scope="module")
def server(adapter):
    yield from start(adapter)


@pytest.fixture(scope="module")
def client(server):
    return openai.OpenAI(base_url=server[0], api_key="none", max_retries=0)


def ask(client, content, **options):
    return client.chat.completions.create(
        model="any", messages=[{"role": "user", "content": content}], **options
    )


def raw(url, method, path, body=None, **headers):
    connection = HTTPConnection(urlsplit(url).netloc, timeout=30)
    connection.request(method, path, body, {name.replace("_", "-"): value for name, value in headers.items()})
    response = connection.getresponse()
    return response.status, json.loads(response.read())


def test_eval_through_the_endpoint_gives_the_adapters_predictions(cli, server, adapter, data, tmp_path):
    common = "eval", data, "--split=all", "--precision=float32", "--out"
    assert cli(*common, tmp_path / "local", "--adapter", adapter)[0] == 0
    assert cli(*common, tmp_path / "served", "--endpoint", server[0])[0] == 0
    assert read_predictions(tmp_path / "local") == read_predictions(tmp_path / "served")
    for local, served in zip(read_lines(tmp_path / "local"), read_lines(tmp_path / "served"), strict=True):
        assert served.tokens == local.tokens and served.priorities == pytest.approx(
            local.priorities, abs=2e-3
        )


def test_the_official_client_works_with_plain_text_and_streaming(client, agent):
    assert [model.id for model in client.models.list()] == ["adapter"]
    content = [to_parts(Observation("", SCREEN))[0], {"type": "text", "text": "Tap Save"}]
    expected = agent.act(Observation("Tap Save", SCREEN)).output
    assert ask(client, content).choices[0].message.content == expected
    assert "".join(chunk.choices[0].delta.content for chunk in ask(client, content, stream=True)) == expected


def test_every_spelling_of_sound_and_video_reaches_the_model(client):
    _, _, video, audio, *rest = to_parts(sample())
    url = f"data:;base64,{audio['input_audio']['data']}"
    spellings = (
        audio,
        {"type": "input_audio", "input_audio": {"data": url}},
        {"type": "audio_url", "audio_url": {"url": url}, "uuid": "a"},
    )
    frames = {"type": "video", "video": [rest[0]["image_url"]["url"]]}
    counts = [
        ask(client, [*parts, *rest]).focusgui["tokens"] for parts in [*zip(spellings), [video], [frames]]
    ]
    assert [(count["audio"] > 0, count["video"] > 0) for count in counts] == [(True, False)] * 3 + [
        (False, True)
    ] * 2


def test_omniguis_client_is_read_as_it_means():
    seen = sample()
    _, earlier, _, audio, screen, text = to_parts(seen)
    wrapped = f"[System Instructions]\nAct on the phone.\n\n[User]: {HISTORY_LABEL}"
    parts = [{"type": "text", "text": wrapped}, earlier, *[screen] * 4, audio, screen, text]
    read = Chat(messages=[{"role": "user", "content": parts}]).observation(focusgui.Inputs())
    assert (read.goal, read.step, read.history) == (seen.goal, seen.step, seen.history)
    assert read.history_screenshot == seen.history_screenshot and len(read.clip.frames) >= 4


def test_tools_get_a_call_and_what_would_be_ignored_is_refused(client, agent):
    def tool(name, *arguments):
        parameters = {"type": "object", "properties": {own: {} for own in arguments}}
        return {"type": "function", "function": {"name": name, "parameters": parameters}}

    content = to_parts(seen := Observation("Tap Save", SCREEN))
    [call] = (
        ask(client, content, tools=[tool("search", "query"), tool("act", "action_type")])
        .choices[0]
        .message.tool_calls
    )
    assert (call.function.name, call.function.arguments) == ("act", agent.act(seen).action.to_json())
    for option in {"n": 2}, {"logprobs": True}, {"stop": ["}"]}, {"tools": [tool("search", "query")]}:
        with pytest.raises(openai.BadRequestError):
            ask(client, content, **option)


def test_no_url_or_path_in_a_request_is_opened(client, http, data):
    asked = []
    bait = http(type("Bait", (BaseHTTPRequestHandler,), {"do_GET": lambda self: asked.append(self.path)}))
    picture, clip = next(data.rglob("*.png")), next(data.rglob("*.mp4"))
    for url in (f"{bait}/a.png", picture.as_uri(), str(picture)):
        with pytest.raises(openai.BadRequestError, match="opens no URL or path"):
            ask(client, [{"type": "image_url", "image_url": {"url": url}}, {"type": "text", "text": "Go"}])
    playlist = (
        f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXT-X-MEDIA-SEQUENCE:0\n#EXTINF:1,\n{bait}/a.ts\n#EXT-X-ENDLIST"
    )
    for text in (playlist, f"ffconcat version 1.0\nfile '{clip}'"):
        video = {
            "type": "video_url",
            "video_url": {"url": f"data:;base64,{base64.b64encode(text.encode()).decode()}"},
        }
        with pytest.raises(openai.BadRequestError, match="cannot read the video"):
            ask(client, [video, *to_parts(Observation("Go", SCREEN))])
    assert not asked


def test_refusals_are_quick_clear_and_shaped_like_openais(server):
    chat = "POST", "/v1/chat/completions"
    Image.new("1", (8000, 8000)).save(huge := io.BytesIO(), "png")
    picture = {
        "type": "image_url",
        "image_url": {"url": f"data:;base64,{base64.b64encode(huge.getvalue()).decode()}"},
    }

    def body(content):
        return json.dumps({"messages": [{"role": "user", "content": content}]})

    for request, headers, status, words in (
        ((*chat, "{"), {}, 400, "Invalid JSON"),
        ((*chat, "[" * 10**5), {}, 400, "Invalid JSON"),
        ((*chat, body("Go")), {}, 400, "send the screenshot"),
        ((*chat, body([picture, {"type": "text", "text": "Go"}])), {}, 400, "limit"),
        ((*chat, body(to_parts(Observation("x" * 10**6, SCREEN)))), {}, 400, "longer than"),
        (chat, {"content_length": str(10**9)}, 413, "64 MB"),
        (("GET", "/v1/nothing"), {}, 404, "Not Found"),
        (("GET", "/v1/models"), {"host": "rebound.example"}, 403, "this machine"),
        ((*chat, body("Go")), {"origin": "https://page.example"}, 403, "this machine"),
    ):
        found, answer = raw(server[0], *request, **headers)
        assert found == status and words in answer["error"]["message"] and answer["error"]["type"]


def test_another_address_needs_a_key_and_a_key_is_enforced(cli, adapter, monkeypatch):
    monkeypatch.delenv("FOCUSGUI_API_KEY", raising=False)
    assert "set a key" in cli("serve", "--adapter", adapter, "--host", "0.0.0.0")[0]
    for url, _ in start(adapter, "--api-key=right"):
        assert Endpoint(url, api_key="right").model == "adapter" and raw(url, "GET", "/health")[0] == 200
        with pytest.raises(FocusError, match="401"):
            Endpoint(url, api_key="wrong")


def test_sixteen_clients_each_get_their_own_answer_or_busy_and_memory_stays_flat(client, server, agent):
    seen = [Observation(f"Tap {n}", Image.new("RGB", (90, 180), (15 * n, 0, 0))) for n in range(16)]
    expected, busy, memory = [agent.act(own).priorities for own in seen], [], []

    def one(number):
        while True:
            try:
                answer = ask(client, to_parts(seen[number % 16]))
                break
            except openai.RateLimitError as error:
                busy.append(str(error))
                time.sleep(0.2)
        assert answer.focusgui["priorities"] == pytest.approx(expected[number % 16], abs=1e-5)
        assert raw(server[0], "GET", "/health")[1]["requests"] <= 8
        memory.append(psutil.Process(server[1]).memory_info().rss)

    with ThreadPoolExecutor(16) as pool:
        list(pool.map(one, range(500)))
    assert busy and all("busy" in message for message in busy) and memory[-1] - memory[100] < 20e6


@pytest.fixture
def flaky(http):
    """A server that gives each status or body in turn, and then a wait. Returns its URL and its requests."""

    def start(*script):
        script, requests = list(script), []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                requests.append((self.headers, self.rfile.read(int(self.headers["Content-Length"]))))
                good = {"choices": [{"message": {"content": Action(ActionType.NONE).to_json()}}]}
                if (turn := script.pop(0) if script else good) == "hang":
                    return time.sleep(2)
                self.send_response(turn if isinstance(turn, int) else 200)
                self.send_header("Content-Type", "application/json")
                self.send_header("Retry-After-Ms", "1")
                self.end_headers()
                self.wfile.write(json.dumps(good if turn == 200 else turn).encode())

        return http(Handler) + "/v1", requests

    return start


def test_retries_and_waits_are_bounded(flaky, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "private")
    url, requests = flaky(503, 429, "hang")
    assert Endpoint(url, "m", timeout=1).act(Observation("Go", SCREEN)).action == Action(ActionType.NONE)
    assert len(requests) == 4 and "private" not in requests[0][0]["Authorization"]
    for script, message in (([500] * 9, "500"), ([{"choices": []}], "OpenAI-compatible")):
        url, requests = flaky(*script)
        with pytest.raises(FocusError, match=message):
            Endpoint(url, "m").act(Observation("Go", SCREEN))
        assert len(requests) <= 4


def test_a_failed_request_is_never_scored_and_the_rest_is_not_asked_again(flaky, data, tmp_path):
    url, requests = flaky(*[200] * 12, 400)
    with pytest.raises(FocusError, match=r"step \d: the request .* failed"):
        focusgui.evaluate(data, Endpoint(url, "m"), tmp_path / "out", split="all")
    assert not (tmp_path / "out").exists()
    metrics = focusgui.evaluate(data, Endpoint(url, "m"), tmp_path / "out", split="all")
    assert (
        metrics["invalid_outputs"] == metrics["missing_outputs"] == 0
        and len(requests) <= metrics["steps"] + 8
    )


@given(
    st.text(min_size=1) | st.just("a\n\nStep: 9\n\nAction History:\nStep 0: b"),
    st.lists(st.text(), max_size=3),
)
def test_the_goal_step_and_history_survive_the_wire(goal, typed):
    history = tuple(Action(ActionType.INPUT, text=text).to_history() for text in typed)
    assert read_text(user_text(goal, len(history), history, "").text) == (goal, len(history), history)
