"""Other benchmarks' layouts, on the real samples and on small made-up ones."""

import gzip
import json
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

import focusgui
from focusgui import Action, ActionType, FocusError, inspect, load_episodes, score
from focusgui.core.episodes import Gold, steps_of
from focusgui.datasets import aitz, androidcontrol, odyssey
from focusgui.datasets.splits import split_episodes
from focusgui.scoring.rules import is_exact, same_type

A = ActionType
SIZE = 100, 200


def picture(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", SIZE).save(path)
    return path


def write(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))


def actions(episodes):
    return [step.gold.action for step in steps_of(episodes)]


def assert_gold_is_perfect(folder, *rules):
    outputs = {step.key: step.gold.action.to_json() for step in steps_of(load_episodes(folder))}
    assert {score(folder, outputs, rule)["success_rate"] for rule in ("default", *rules)} == {1}
    assert not inspect(folder)["problems"]


@pytest.mark.parametrize(
    ("name", "rules"), [("aitz", ["aitz"]), ("androidcontrol", ["androidcontrol", "androidcontrol-cpm"])]
)
def test_real_samples_agree_with_their_conversion_and_train(cli, tiny, shared, tmp_path, name, rules):
    converted = [episode for episode in load_episodes(shared / "real-screens") if episode.app == name]
    for ours, theirs in zip(actions(load_episodes(shared / name)), actions(converted), strict=True):
        assert ours.type == theirs.type
        for own, other in ((ours.point, theirs.point), (ours.end, theirs.end)):
            assert own == other or own == pytest.approx(other, abs=2)
    assert_gold_is_perfect(shared / name, *rules)
    assert cli("train", shared / name, "--out", tmp_path / "a", "--method=paper", *tiny())[0] == 0
    options = "--adapter", tmp_path / "a", "--split=all", "--rule", rules[0], "--out", tmp_path / "b"
    assert cli("eval", shared / name, *options)[0] == 0


def aitz_row(number, kind, touch=(-1, -1), lift=(-1, -1), **more):
    row = {"episode_id": "7", "step_id": number, "instruction": "Go", "image_path": f"elsewhere/{number}.png"}
    return row | {
        "result_action_type": kind,
        "result_touch_yx": str(list(touch)),
        "result_lift_yx": str(list(lift)),
        **more,
    }


def test_aitz_is_y_first_keeps_its_splits_and_reports_enter(tmp_path, capsys):
    rows = [
        aitz_row(0, 4, (0.2, 0.7), (0.21, 0.7), ui_positions="[[30, 10, 20, 80]]"),
        aitz_row(1, 4, (0.8, 0.5), (0.3, 0.6)),
        aitz_row(2, 3, result_action_text="tea"),
        aitz_row(3, 7),
        aitz_row(4, 0, (0.5, 0.1), ui_positions="[[0.4, 0.0, 0.2, 0.5]]"),  # as CAGUI has them
        aitz_row(5, 10),
    ]
    for split in ("train", "test"):
        folder = tmp_path / split / "general" / f"GENERAL-{split}"
        write(
            folder / f"{folder.name}.json",
            [row | {"episode_id": split, "instruction": split} for row in reversed(rows)],
        )
        for number in range(6):
            picture(folder / f"{number}.png")
    split = split_episodes(load_episodes(tmp_path))
    assert "Left out 2 actions that have no step: enter 2" in capsys.readouterr().err
    assert [episode.id for episode in split["test"] + split["train"]] == ["test", "train"]
    tap, swipe, typed, held, _ = split["test"][0].steps
    assert actions(split["test"])[:2] == [
        Action(A.TAP, (700, 200)),
        Action(A.SWIPE_UP, (500, 800), (600, 300)),
    ]
    assert (typed.gold.text, held.index, held.history_screenshot) == ("tea", 3, swipe.screenshot)
    assert tap.gold.elements == ((10, 30, 90, 50),) and held.gold.elements[0] == pytest.approx(
        (0, 80, 50, 120)
    )
    far = Action(A.TAP, (50, 200))  # in the grown element, and far from the point
    assert is_exact(far, tap.gold, "aitz") and not is_exact(far, tap.gold)
    assert_gold_is_perfect(tmp_path, "aitz", "cagui")


def varint(number):
    return bytes([number]) if number < 128 else bytes([number & 127 | 128]) + varint(number >> 7)


def field(number, value):
    """Protobuf's wire form, written apart from the reader's schema."""
    if isinstance(value, int):
        return varint(number << 3) + varint(value)
    return varint(number << 3 | 2) + varint(len(value)) + value


def example(**features):
    def feature(values):
        if isinstance(values[0], int):
            return field(3, field(1, b"".join(map(varint, values))))
        return field(1, b"".join(field(1, value) for value in values))

    data = field(
        1, b"".join(field(1, field(1, k.encode()) + field(2, feature(v))) for k, v in features.items())
    )
    return struct.pack("<QI", len(data), 0) + data + bytes(4)


def test_androidcontrol_shards_are_read_without_tensorflow(tmp_path):
    def node(box, text=b"", visible=1):
        return field(
            1,
            field(2, b"".join(field(i, v) for i, v in enumerate(box, 1) if v))
            + field(7, text)
            + field(23, visible),
        )

    nodes = (
        node((0, 0, 100, 200))
        + node((10, 40, 50, 60))
        + node((19, 49, 22, 52), visible=0)
        + node((0, 0, 20, 20), b"Go Back")
        + node((60, 0, 100, 20), b"Send feedback")
        + node((40, 60, 50, 70), visible=0) * 2
    )
    steps = [
        {"action_type": "open_app"},
        {"action_type": "click", "x": 20, "y": 50},
        {"action_type": "navigate_back"},
    ]
    steps += [{"action_type": "scroll", "direction": way} for way in ("down", "right")]
    records = (
        example(
            episode_id=[number],
            goal=[f"找茶 {number}".encode()],
            screenshots=[picture(tmp_path / "a.png").read_bytes()] * 6,
            screenshot_widths=[100] * 6,
            screenshot_heights=[200] * 6,
            accessibility_trees=[field(1, field(11, nodes))] * 6,
            actions=[json.dumps(step).encode() for step in steps],
        )
        for number in (1, 2, 300)
    )
    write((folder := tmp_path / "set") / "splits.json", {"train": [1], "validation": [2], "test": [300]})
    (shard := folder / "android_control-00000-of-00020").write_bytes(gzip.compress(b"".join(records)))
    assert (
        inspect(folder).items()
        >= {"split": {"train": 1, "dev": 1, "test": 1}, "left_out": {"open_app": 3}}.items()
    )
    [episode] = split_episodes(load_episodes(shard))["test"]
    assert [step.gold.type for step in episode.steps] == [
        A.TAP,
        A.BACK,
        A.SWIPE_UP,
        A.SWIPE_LEFT,
        A.TASK_COMPLETE,
    ]
    assert (episode.id, episode.steps[0].goal, episode.steps[0].gold.box) == (
        "300",
        "找茶 300",
        (10, 40, 50, 60),
    )
    arrow, back = Action(A.TAP, (100, 50)), episode.steps[1].gold
    assert is_exact(arrow, back, "androidcontrol") and not is_exact(arrow, back)
    assert not is_exact(Action(A.TAP, (800, 50)), back, "androidcontrol")
    # Hidden nodes are among the five nearest, and push the whole screen's out of them.
    nearby = [
        is_exact(Action(A.TAP, p), episode.steps[0].gold, "androidcontrol-cpm")
        for p in ((450, 325), (900, 900))
    ]
    assert nearby == [True, False]
    assert_gold_is_perfect(folder, "androidcontrol", "androidcontrol-cpm")
    shard.write_bytes(shard.read_bytes()[:-30])
    with pytest.raises(FocusError, match=r"00020: it is cut short"):
        load_episodes(folder)


@pytest.mark.parametrize("place", ["", "data_0"])
def test_odyssey_has_boxes_keys_and_four_splits(tmp_path, place):
    moves = [
        ("CLICK", [[500, 250], [500, 250]]),
        ("CLICK", "KEY_APPSELECT"),
        ("CLICK", "KEY_HOME"),
        ("TEXT", "tea"),
    ]
    moves += [("SCROLL", [[500, 500], [700, 300]]), ("INCOMPLETE", "")]
    steps = [
        {"step": n, "screenshot": "a.png", "action": a, "info": i, "sam2_bbox": []}
        for n, (a, i) in enumerate(moves)
    ]
    steps[0]["sam2_bbox"] = [100, 200, 900, 300]
    picture(tmp_path / "screenshots" / place / "a.png")
    for name in "abc":
        about = {"episode_id": name, "device_info": {"w": 100, "h": 200}, "task_info": {"instruction": name}}
        write(tmp_path / "annotations" / f"{name}.json", about | {"steps": steps})
    write(tmp_path / "splits" / "random_split.json", {"train": ["a.json", "b.json"], "test": ["c.json"]})
    write(tmp_path / "splits" / "app_split.json", {"train": ["c.json"], "test": ["a.json"]})
    for source, train, test in ((tmp_path, "ab", "c"), (tmp_path / "splits" / "app_split.json", "c", "a")):
        split = split_episodes(load_episodes(source))
        assert ["".join(episode.id for episode in split[name]) for name in ("train", "test")] == [train, test]
    assert [a.type for a in actions(split["test"])] == [A.TAP, A.HOME, A.INPUT, A.SWIPE_UP, A.TASK_IMPOSSIBLE]
    assert split["test"][0].steps[0].gold.box == (10, 40, 90, 60) and inspect(tmp_path)["left_out"] == {
        "key_appselect": 3
    }
    assert_gold_is_perfect(tmp_path, "odyssey")
    assert not inspect(tmp_path)["problems"]
    write(
        tmp_path / "annotations" / "b.json", about | {"steps": [*steps, steps[0] | {"step": 6, "info": ""}]}
    )
    assert [episode.id for episode in load_episodes(tmp_path, skip_bad=True)] == ["a", "c"]


def test_a_benchmarks_test_episodes_are_never_trained_on(tmp_path, smol):
    for split in ("train", "test"):
        write(
            tmp_path / split / "set" / split / f"{split}.json",
            [aitz_row(0, 10, episode_id=split, instruction=split)],
        )
        picture(tmp_path / split / "set" / split / "0.png")
    agent = focusgui.train(tmp_path, focusgui.Engine(smol), method="constant", dev=[])
    assert agent.config.roles(load_episodes(tmp_path)) == [None, "train"]


HELD = Gold(A.LONG_PRESS, SIZE, (49, 99, 51, 101))


@pytest.mark.parametrize(
    ("rule", "action", "gold", "typed", "exact"),
    [
        ("cagui", Action(A.NONE), Gold(A.TASK_COMPLETE, SIZE), True, True),
        ("odyssey", Action(A.TASK_IMPOSSIBLE), Gold(A.TASK_COMPLETE, SIZE), False, False),
        ("cagui", Action(A.BACK), Gold(A.HOME, SIZE), True, False),
        ("odyssey", Action(A.BACK), Gold(A.HOME, SIZE), False, False),
        ("cagui", Action(A.INPUT), Gold(A.INPUT, SIZE, text="tea"), True, False),
        ("androidcontrol-cpm", Action(A.TAP, (500, 500)), HELD, True, True),
        ("androidcontrol-cpm", HELD.action, HELD, False, False),
        ("cagui", HELD.action, HELD, True, True),
        ("aitz", Action(A.SWIPE_UP), Gold(A.SWIPE_DOWN, SIZE), True, False),
        ("aitz", Action(A.INPUT, text="Green TEA"), Gold(A.INPUT, SIZE, text="tea"), True, True),
        ("odyssey", Action(A.INPUT, text="tae pot"), Gold(A.INPUT, SIZE, text="tea pot"), True, True),
        ("odyssey", Action(A.INPUT, text="TEA"), Gold(A.INPUT, SIZE, text="tea"), True, False),
        ("androidcontrol", Action(A.INPUT, text="Tea"), Gold(A.INPUT, SIZE, text="tea"), True, False),
        ("odyssey", Action(A.TAP, (630, 500)), Gold(A.TAP, SIZE, (49, 99, 51, 101)), True, True),
        ("androidcontrol-cpm", Action(A.TAP, (535, 500)), Gold(A.TAP, SIZE, (49, 99, 51, 101)), True, True),
        ("androidcontrol-cpm", Action(A.TAP, (545, 500)), Gold(A.TAP, SIZE, (49, 99, 51, 101)), True, False),
    ],
)
def test_each_benchmarks_own_rule(rule, action, gold, typed, exact):
    assert (same_type(action, gold, rule), is_exact(action, gold, rule)) == (typed, exact)


@given(st.integers(0, 1000), st.integers(0, 1000), st.integers(100, 3000), st.integers(100, 3000))
def test_every_reader_gives_the_same_point_for_the_same_touch(x, y, width, height):
    size = width, height
    click = androidcontrol._Action(action_type="click", x=x * width / 1000, y=y * height / 1000)
    golds = (
        aitz._gold(aitz._Row(**aitz_row(0, 4, *[(y / 1000, x / 1000)] * 2)), size),
        androidcontrol._gold(click, size, []),
        odyssey._gold(odyssey._Step(step=0, screenshot="a", action="click", info=[[x, y]]), size),
        Gold.of(Action(A.TAP, (x, y)), size),
    )
    for gold in golds:
        assert gold.action == Action(A.TAP, (x, y)) and is_exact(gold.action, gold)
