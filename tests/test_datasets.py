import json

import huggingface_hub
import pytest

import focusgui
from focusgui import Engine, FocusError, Inputs, Sandbox, inspect, load_episodes
from focusgui.datasets.splits import split_episodes
from focusgui.datasets.steps import observe


def test_what_is_written_is_read_back(data):
    for episode in load_episodes(data):
        phone = Sandbox(episode.id.removeprefix("train-"))
        for step in episode.steps:
            live, read = phone.observe(), observe(step, Inputs())
            assert (step.gold, step.cue) == (phone.scene.gold, phone.scene.cue)
            for name in ("goal", "step", "history"):
                assert getattr(read, name) == getattr(live, name)
            for name in ("screenshot", "history_screenshot"):
                assert (getattr(read, name) and getattr(read, name).tobytes()) == (
                    getattr(live, name) and getattr(live, name).tobytes()
                )
            assert (read.clip is None, read.sound is None) == (live.clip is None, live.sound is None)
            phone.act(step.gold.action)
        assert phone.succeeded


def test_a_folder_an_index_and_a_hub_id_agree(data, monkeypatch):
    asked = []
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *a, **k: asked.append((a, k)) or data)
    assert (
        load_episodes(data)
        == load_episodes(data / "merged_sorted.json")
        == load_episodes("some/set", media=False)
    )
    assert asked == [(("some/set",), {"repo_type": "dataset", "allow_patterns": ["*merged_sorted.json"]})]


def test_untidy_rows_read_like_clean_ones(data, edited):
    def untidy(rows):
        rows.reverse()
        for row in rows:
            row.update({name: None for name, value in row.items() if value == ""})
            row["step_index"], row["image_width"] = float(row["step_index"]), str(row["image_width"])
            row["image_path"] = row["image_path"].replace("/", "\\")

    def essentials(folder):
        return [(s.index, s.gold, s.screenshot, s.audio) for e in load_episodes(folder) for s in e.steps]

    assert essentials(edited(untidy)) == essentials(data)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"result_action_type": 20}, "unknown action 20"),
        ({"result_action_type": 0, "result_touch_xy": "[[900,5],[950,50]]"}, "off the 540x"),
        ({"result_action_type": 0, "result_touch_xy": ""}, "needs a box"),
        ({"result_action_type": 0, "result_touch_xy": "[[1,"}, "result_touch_xy"),
        ({"image_path": "../../secret.png"}, "outside"),
        ({"instruction": "", "instruction_en": ""}, "goal is missing"),
        ({"step_index": 0}, "twice"),
    ],
)
def test_a_bad_row_is_named(edited, change, message):
    with pytest.raises(
        FocusError, match=rf"merged_sorted.json, row 2 \(sandbox/train-0-0000 step \d\).*{message}"
    ):
        load_episodes(edited(lambda rows: rows[1].update(change)))


def test_a_box_is_sorted_and_clipped(edited):
    folder = edited(
        lambda rows: rows[0].update(result_action_type="tap", result_touch_xy=[[600, 50], [500, -5]])
    )
    assert load_episodes(folder)[0].steps[0].gold.box == (500, 0, 540, 50)


def test_inspect_lists_every_problem(edited):
    def spoil(rows):
        rows[0]["result_action_type"] = 99
        rows[1]["audio_path"] = "gone.wav"
        rows[2]["video_path"] = "broken.mp4"
        rows[3]["image_width"] = 1080

    folder = edited(spoil)
    (folder / "benchmark" / "broken.mp4").write_bytes(b"not a video")
    problems = inspect(folder)["problems"]
    for problem, clue in zip(problems, ["unknown action", "gone.wav", "broken.mp4", "1080x"], strict=True):
        assert clue in problem and " step " in problem


@pytest.fixture
def faulty(edited):
    """The first episode has a bad row, and the last a missing file."""

    def spoil(rows):
        rows[1]["result_action_type"], rows[-1]["audio_path"] = 99, "gone.wav"

    return edited(spoil)


def test_faulty_episodes_can_be_skipped_whole_and_move_no_other_in_the_split(data, faulty):
    clean, kept = load_episodes(data), load_episodes(faulty, skip_bad=True)
    assert kept.skipped == {clean[0].key, clean[-1].key} and len(kept) == 8
    for name, part in split_episodes(clean).items():
        assert [e.key for e in split_episodes(kept)[name]] == [e.key for e in part if e in clean[1:-1]]
    rows = json.loads((faulty / "merged_sorted.json").read_text())
    (faulty / "merged_sorted.json").write_text(json.dumps([*rows, {"step_index": 9}]))
    with pytest.raises(FocusError, match="no one episode can be skipped"):
        load_episodes(faulty, skip_bad=True)


def test_skipped_episodes_are_counted_in_every_result(cli, faulty, smol, tmp_path):
    adapter, result = tmp_path / "adapter", tmp_path / "result"
    agent = focusgui.train(faulty, Engine(smol), adapter, method="constant", epochs=1, skip_bad=True)
    assert agent.config.skipped_episodes == 2
    for command in (["eval", "--out", result], ["probe"]):
        arguments = *command, faulty, "--adapter", adapter, "--limit=1"
        assert "unknown action 99" in cli(*arguments)[0]
        assert "Skipped as faulty: 2" in cli(*arguments, "--skip-bad")[1].out
    assert "Skipped as faulty: 1" in cli("score", faulty, result, "--skip-bad")[1].out  # it opens no media
    assert cli("report", result, "--data", faulty, "--out", tmp_path / "report.html")[0] == 0
