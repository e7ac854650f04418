"""Hosted models as policies, teachers and advisors."""

import json
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import focusgui
import providers
from focusgui import Action, ActionType, Endpoint, FocusError, Observation
from focusgui.core.actions import parse_action
from focusgui.core.dialects import Dialect, dialect_of
from focusgui.core.media import Clip
from focusgui.core.policy import Decision
from focusgui.devices.sandbox.speech import speak
from focusgui.methods.steered import Translated
from focusgui.policies.opening import Named
from focusgui.serving.providers import provider_of
from scripted import Scripted

A = ActionType
SEEN = Observation("Go", Image.new("RGB", (1080, 2400), "white"))
BACK, DONE = Action(A.BACK), Action(A.TASK_COMPLETE)
BUTTONS = {"One": Action(A.TAP, (500, 100)), "Two": Action(A.TAP, (500, 300))}


@pytest.fixture
def host(http):
    def start(rules, answer):
        handler = providers.hosted(rules, answer)
        return http(handler) + "/v1", handler.taken

    return start


def in_turn(*answers):
    left = iter(answers)
    return lambda _: next(left)


def kinds(request):
    return {part["type"] for part in request["messages"][-1]["content"]}


@pytest.mark.model
@pytest.mark.parametrize(
    ("rules", "provider", "media"),
    [
        (providers.openai, "openai", set()),
        (providers.gemini, "gemini", {"input_audio"}),
        (providers.dashscope, "dashscope", set()),
        (providers.vllm, "vllm", {"input_audio", "video_url"}),
        (providers.deaf_vllm, "vllm", set()),
    ],
)
def test_each_provider_completes_a_run_and_gets_the_sound_and_clip_in_a_form_that_it_takes(
    host, rules, provider, media
):
    phones = map(focusgui.Sandbox, range(99))
    phone = next(own for own in phones if any(scene.cue == "video" for scene in own.task.scenes))
    url, taken = host(rules, lambda _: phone.expert().to_json())
    endpoint = Endpoint(url, "m", provider=provider)
    assert focusgui.run(None, endpoint, phone).outcome == focusgui.Outcome.DONE and phone.succeeded

    url, taken = host(rules, lambda _: BACK.to_json())
    frames = tuple(Image.new("RGB", (90, 180), colour) for colour in ("red", "blue", "green"))
    seen = replace(SEEN, clip=Clip(frames), sound=speak("Open the garden door", "en-us", 140, 50))
    assert Endpoint(url, "m", provider=provider).act(seen).action == BACK
    parts = taken[0]["messages"][-1]["content"]
    assert kinds(taken[0]) == {"text", "image_url"} | media
    assert ("garden" in parts[-1]["text"]) == ("input_audio" not in media)
    assert sum("image_url" in part for part in parts) == (1 if "video_url" in media else 4)


@pytest.mark.parametrize("rules", [providers.openai, providers.gemini, providers.dashscope])
def test_the_stand_ins_refuse_another_providers_request(host, rules):
    seen = replace(SEEN, clip=Clip((Image.new("RGB", (90, 180)),) * 4))
    with pytest.raises(FocusError, match="400"):
        Endpoint(host(rules, lambda _: BACK.to_json())[0], "m").act(seen)


def test_the_host_tells_the_provider_and_the_name_the_dialect():
    hosts = "api.openai.com", "generativelanguage.googleapis.com", "dashscope-intl.aliyuncs.com", "localhost"
    assert list(map(provider_of, hosts)) == ["openai", "gemini", "dashscope", "vllm"]
    names = "Qwen/Qwen2.5-VL-7B-Instruct", "UI-TARS-7B-DPO", "ui-tars-1.5-7b", "Qwen3-VL-8B"
    assert list(map(dialect_of, names)) == ["qwen2.5-vl", "ui-tars", "ui-tars-1.5", "json"]


def test_an_answer_that_is_cut_off_filtered_or_empty_is_asked_again_and_never_scored(host):
    thinking = f"<think>Perhaps {DONE.to_json()}"
    parts = [{"type": "thinking", "thinking": DONE.to_json()}, {"type": "text", "text": BACK.to_json()}]
    url, taken = host(providers.vllm, in_turn((thinking, "length"), (None, "content_filter"), "", parts))
    assert Endpoint(url, "m").act(SEEN).action == BACK
    assert [request["max_tokens"] for request in taken] == [1024, 4096, 4096, 4096]
    for answer, fault in (
        ((thinking, "length"), "cut off"),
        ((None, "content_filter"), "filtered"),
        (" ", "empty"),
    ):
        with pytest.raises(FocusError, match=fault):
            Endpoint(host(providers.vllm, in_turn(*[answer] * 9))[0], "m").act(SEEN)
    assert Endpoint(host(providers.vllm, in_turn("I cannot tell."))[0], "m").act(SEEN).action is None


def test_a_model_that_answers_in_pixels_gets_a_picture_that_its_server_will_not_resize(host):
    def centre(parts):
        size = Image.open(providers.content(parts[-2]["image_url"]["url"])).size
        assert (
            not size[0] % 28 and not size[1] % 28 and f"({size[0] // 4},{size[1] // 2})" in parts[-1]["text"]
        )
        return json.dumps({"action_type": 0, "coordinate": [size[0] // 2, size[1] // 4]})

    seen = replace(SEEN, step=1, history=(Action(A.TAP, (250, 500)).to_history(),))
    assert Endpoint(host(providers.vllm, centre)[0], "Qwen2.5-VL-7B").act(seen).action == Action(
        A.TAP, (500, 250)
    )


@pytest.mark.parametrize(
    ("call", "action"),
    [
        ("click(start_box='<|box_start|>(280,140)<|box_end|>')", Action(A.TAP, (500, 125))),
        ("click(point='<point>280 140</point>')", Action(A.TAP, (500, 125))),
        ("left_double(start_box='(0,0,560,560)')", Action(A.DOUBLE_TAP, (500, 250))),
        (r"type(content='it\'s\n')", Action(A.INPUT, text="it's\n")),
        ("hotkey(key='ctrl a')", Action(A.KEY, keys="Control+a")),
        ("scroll(start_box='(280,560)', direction='down')", Action(A.SCROLL, (500, 500), by=(0, 400))),
        ("finished(content='All done')", DONE),
        ("click(start_box='(900,900)')", None),
        ("open_app(app_name='Mail')", None),
    ],
)
def test_ui_tars_is_understood(call, action):
    answer = Dialect.named("ui-tars-1.5", True).translate(f"Thought: next.\nAction: {call}", (560, 1120))
    assert Decision(answer).action == action


@given(
    st.sampled_from(["ui-tars", "ui-tars-1.5", "qwen2.5-vl"]),
    st.text() | st.from_regex(r"Action: (click|drag|scroll|type|hotkey)\(\w+='[-\d,()]*'\)"),
)
def test_any_answer_translates_to_a_whole_action_or_to_none(name, answer):
    assert isinstance(json.loads(output := Dialect.named(name).translate(answer, (560, 1120))), dict)
    assert Decision(output).action is None or parse_action(output).complete


def test_a_frozen_backbone_is_asked_in_its_own_dialect(model, inputs, tmp_path, monkeypatch):
    folder = shutil.copytree(model("qwen_vl"), tmp_path / "Qwen2.5-VL-tiny")
    agent = Named(
        None, str(folder), inputs=inputs.model_copy(update={"system": focusgui.Inputs().system})
    ).open()
    assert isinstance(agent.method, Translated) and "pixels" in agent.backbone.opening
    rows, columns = agent.engine.encode(SEEN).grid.shape
    answer = json.dumps({"action_type": 0, "coordinate": [14 * columns, 7 * rows]})
    monkeypatch.setattr(agent.backbone, "read", lambda _: answer)
    assert agent.act(SEEN).action == Action(A.TAP, (500, 250))


def teacher(parts):
    name = re.search("One|Two", text := parts[-1]["text"])[0]
    return (DONE if "Step 0:" in text else BUTTONS["One" if "wrongly" in text else name]).to_json()


@pytest.mark.model
def test_a_teachers_passing_runs_train_an_adapter_that_passes_without_it(cli, host, tmp_path):
    shutil.copy(Path(__file__).with_name("pages") / "counter.html", tmp_path)
    goals = {
        f"{verb} {name}": name for verb in ("Press", "Click", "Tap", "Hit", "Choose") for name in BUTTONS
    }
    tasks = [f'[[task]]\ngoal = "{goal}"\ncheck.text = "Pressed: {name}"\n' for goal, name in goals.items()]
    (suite := tmp_path / "suite.toml").write_text("\n".join(['url = "counter.html"', *tasks]))
    (taught := tmp_path / "taught.toml").write_text(
        suite.read_text() + tasks[1].replace('Two"', 'Two wrongly"', 1)
    )
    url, taken = host(providers.openai, teacher)
    hosted, demos = ("--endpoint", url, "--model=m", "--provider=openai"), tmp_path / "demos"
    assert cli("test", taught, *hosted, "--teach", demos, "--out", tmp_path / "first")[0] == 3
    assert {episode.steps[0].goal for episode in focusgui.load_episodes(demos)} == goals.keys()
    asked = len(taken)
    assert cli("train", demos, "--out", tmp_path / "adapter")[0] == 0
    assert cli("test", suite, "--adapter", tmp_path / "adapter", "--out", tmp_path / "second")[0] == 0
    assert len(taken) == asked


def test_an_advisor_decides_only_the_steps_in_doubt(host):
    phone, sure = focusgui.Sandbox(0), []
    url, taken = host(providers.vllm, lambda _: phone.expert().to_json())

    class Unsure(Scripted):
        def act(self, observation):
            sure.append(observation.step > 0)
            return Decision(
                (phone.expert() if sure[-1] else BACK).to_json(), confidence=0.99 if sure[-1] else 0.1
            )

    result = focusgui.run(None, Unsure(BACK), phone, advisor=Endpoint(url, "m"))
    assert phone.succeeded and len(taken) == 1
    assert ["advice" not in turn.seconds for turn in result.turns] == sure
