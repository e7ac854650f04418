"""Files as people really save them give a clean file's result; files past a limit get a quick refusal."""

import csv
import io
import json
import os
import subprocess
import sys
from dataclasses import replace
from fractions import Fraction

import av
import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PIL import Image

from focusgui import FocusError, Inputs, inspect, load_episodes, score
from focusgui.core.media import read_clip, read_image, read_sound
from focusgui.datasets.steps import observe

ANSWERS = [
    {"result_action_type": "TAP", "result_touch_xy": [[2, 4], [10, 12]]},
    {"result_action_type": 7, "result_action_text": "12"},
    {"result_action_type": 10},
]
ROWS = [
    {"episode_id": 3, "step_index": index, "instruction": "打开 it", "image_path": "my 图/a.png"} | answer
    for index, answer in enumerate(ANSWERS)
]
SCREEN = Image.new("RGB", (32, 64), "white")
SCREEN.paste("red", (0, 0, 16, 16))


def lines(rows, **options):
    return "\n".join(json.dumps(row, **options) for row in rows)


def like_pandas(row):
    filled = dict.fromkeys(("result_touch_xy", "result_action_text", "video_path"), float("nan")) | row
    return {name: float(v) if type(v) is int or v == "12" else v for name, v in filled.items()} | {
        "audio_path": None
    }


FORMS = {
    "an indented array": json.dumps(ROWS, indent=1).encode(),
    "a UTF-8 mark": lines(ROWS, ensure_ascii=False).encode("utf-8-sig"),
    "UTF-16": json.dumps(ROWS, ensure_ascii=False).encode("utf-16"),
    "UTF-16 lines": lines(ROWS, ensure_ascii=False).encode("utf-16"),
    "CRLF and blank lines": ("\n" + lines(ROWS) + "\n").replace("\n", "\r\n \r\n").encode(),
    "backslashes": lines(ROWS).replace("/", "\\\\").encode(),
    "out of order": lines(ROWS[::-1]).encode(),
    "numbers as strings": lines({k: str(v) for k, v in row.items()} for row in ROWS).encode(),
    "pandas": lines(map(like_pandas, ROWS)).encode(),
    "a name in any case": lines(ROWS).replace("TAP", "Tap").encode(),
    "a flat box": lines(ROWS).replace("[[2, 4], [10, 12]]", "[2, 4, 10, 12]").encode(),
}


def table(rows, delimiter=",", title="", rename=str):
    file, names = io.StringIO(), list({name: 0 for row in rows for name in row})
    cells = [map(rename, names), *([row.get(name, "") for name in names] for row in rows), [""] * len(names)]
    csv.writer(file, delimiter=delimiter).writerows(cells)
    return title + file.getvalue()


FORMS |= {
    "non-breaking spaces": lines(
        {k: v if k == "image_path" else str(v).replace(" ", "\xa0") for k, v in row.items()} for row in ROWS
    ).encode(),
    "joined files": b"\n".join(lines([row]).encode("utf-8-sig") for row in ROWS),
    "keys in capitals": lines({name.title(): value for name, value in row.items()} for row in ROWS).encode(),
}
TABLES = {
    "plain.csv": table(ROWS).encode(),
    "EXCEL.CSV": table(ROWS, ";", "sep=;\r\n").encode("utf-8-sig"),
    "unicode.tsv": table(ROWS, "\t").encode("utf-16"),
    "titled.csv": table(
        ROWS, ",", "My steps,,\r\n,,\r\n", lambda n: f" {n.replace('_', ' ').title()}"
    ).encode(),
    "pandas.csv": table([{"": 0} | row | {"episode_id": 3.0} for row in ROWS])
    .replace("[2, 4]", "(2, 4)")
    .encode(),
}


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "set" / "my 图").mkdir(parents=True)
    SCREEN.save(tmp_path / "set" / "my 图" / "a.png")
    (tmp_path / "set" / "episodes.jsonl").write_text(lines(ROWS))
    return tmp_path / "set"


def test_the_smallest_rows_imply_their_size_and_history(folder):
    last = load_episodes(folder)[0].steps[2]
    assert last.history == ("click(start_box='(188,125)')", "type(text='12')") and last.gold.size == (32, 64)
    assert observe(last, Inputs()).history_screenshot.size == (32, 64)


@pytest.mark.parametrize("form", FORMS)
def test_an_index_reads_the_same_however_it_was_saved(folder, form):
    clean = load_episodes(folder)
    (folder / "episodes.jsonl").write_bytes(FORMS[form])
    assert load_episodes(folder) == clean


@pytest.mark.parametrize("name", TABLES)
def test_a_table_reads_as_the_json_does(folder, name):
    clean = load_episodes(folder)
    (folder / name).write_bytes(TABLES[name])
    (folder / "episodes.jsonl").unlink()
    (folder / f"._{name}").write_bytes(b"\0\5\26\7")  # as macOS leaves in an archive
    assert load_episodes(folder) == clean


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=50)
@given(
    st.text('a ,;|"\n\t\\=', min_size=1, max_size=8).filter(lambda text: text[0] != " "),
    st.sampled_from(",;\t|"),
)
def test_any_text_survives_a_table(folder, text, delimiter):
    rows = [ROWS[0], ROWS[1] | {"result_action_text": text}]
    (folder / "rows.csv").write_bytes(table(rows, delimiter).encode())
    assert load_episodes(folder / "rows.csv")[0].steps[1].gold.text == text


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (table(ROWS).replace('"', ""), "line 2: it has more cells than the header"),
        (table(ROWS) + '"open', "line 6: not valid CSV"),
        (table(ROWS).replace("image_path", "Instruction"), "two columns named instruction"),
        ("a,b\n1,2", "no header with the column episode_id"),
    ],
)
def test_an_ambiguous_table_is_named(folder, text, message):
    (folder / "rows.csv").write_bytes(text.encode())
    with pytest.raises(FocusError, match=message):
        load_episodes(folder / "rows.csv")


def test_steps_from_1_are_scored_and_prompted_as_steps_from_0(folder):
    clean = load_episodes(folder)[0].steps
    (folder / "episodes.jsonl").write_text(lines(row | {"step_index": row["step_index"] + 1} for row in ROWS))
    assert [replace(step, first=0) for step in load_episodes(folder)[0].steps] == list(clean)
    answers = [{"episode_id": 3, "step_index": s.index + 1, "output": s.gold.action.to_json()} for s in clean]
    (folder.parent / "answers.csv").write_bytes(table(answers).encode())
    metrics = score(folder, folder.parent / "answers.csv")
    assert (metrics["success_rate"], list(metrics["by_depth"])) == (1, ["0", "1", "2"])


def test_a_whole_datasets_boxes_in_one_quarter_are_pointed_out_and_can_be_scaled(folder):
    rows = [ROWS[0] | {"episode_id": n, "result_touch_xy": [2, n, 10, 12]} for n in range(10)]
    (folder / "episodes.jsonl").write_text(lines(rows))
    assert "top-left quarter" in inspect(folder)["problems"][0]
    (folder / "episodes.jsonl").write_text(lines(row | {"pixel_ratio": 2} for row in rows))
    assert not inspect(folder)["problems"] and load_episodes(folder)[1].steps[0].gold.box == (4, 2, 20, 24)


def test_inspect_lists_every_bad_line_and_a_goal_too_long_for_the_model(folder):
    (folder / "episodes.jsonl").write_text(
        "{oops}\n" + lines([ROWS[0] | {"instruction": "7" * 9000}]) + "\n{"
    )
    clues = "line 1: not valid", "line 3: not valid", "may be too long"
    assert all(clue in problem for clue, problem in zip(clues, inspect(folder)["problems"], strict=True))


def test_a_box_with_a_width_and_height_is_never_skipped_since_the_others_are_wrong_too(folder):
    rows = [ROWS[0] | {"episode_id": x, "result_touch_xy": [x, 4, 10, 12]} for x in (2, 20)]
    (folder / "episodes.jsonl").write_text(lines(rows))
    with pytest.raises(FocusError, match=r"out of order; give \[left, top, right, bottom\]"):
        load_episodes(folder, skip_bad=True)


def test_sixteen_bit_grey_looks_as_it_does(tmp_path):
    Image.fromarray(np.array([[0, 0x4000, 0xFFFF]], np.uint16)).save(tmp_path / "a.png")
    assert np.array(read_image(tmp_path / "a.png"))[0].tolist() == [[0] * 3, [64] * 3, [255] * 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lines(ROWS, ensure_ascii=False).encode("gbk"), "not UTF-8"),
        (lines(ROWS).encode()[:-5], "line 3: not valid JSON"),
        (lines(ROWS * 2).encode(), "listed twice"),
        (lines(ROWS).replace("[[2, 4], [10, 12]]", "[0.1, 0.2]").encode(), "fractions"),
        (lines([ROWS[0] | {"format_version": 3}]).encode(), "format_version"),
        (lines(ROWS).replace("[[2, 4], [10, 12]]", "[0.6, 0.9, 0.8, 1.002]").encode(), "fractions"),
        (lines([ROWS[0] | {"instruction": " \xa0"}]).encode(), "goal is missing"),
        (lines([ROWS[0], ROWS[1] | {"step_index": 5}]).encode(), "steps 1 to 4 are missing"),
        (lines([ROWS[0], ROWS[1] | {"episode_id": 4}]).encode(), "step 0 is missing"),
        (lines([*ROWS, ROWS[0] | {"step_index": 3, "instruction": "Pay"}]).encode(), "two episodes share"),
        (b"", "holds no episodes"),
    ],
)
def test_an_ambiguous_index_is_named(folder, content, message):
    (folder / "episodes.jsonl").write_bytes(content)
    with pytest.raises(FocusError, match=message):
        load_episodes(folder)


JUNK = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5), st.lists, max_leaves=5
)


@settings(suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    st.dictionaries(
        st.sampled_from([*ROWS[0], "image_width", "result_lift_xy", "action_history", "video_path"]),
        JUNK,
        max_size=2,
    )
)
def test_any_row_is_read_or_named(folder, change):
    (folder / "episodes.jsonl").write_text(lines([ROWS[0] | change]))
    report = inspect(folder)
    assert report["steps"] == 1 or "row 1" in report["problems"][0]


def turned(path):
    exif = Image.Exif()
    exif[0x0112] = 6
    SCREEN.rotate(90, expand=True).save(path, exif=exif, quality=100, subsampling=0)


def with_alpha(path):
    clear = Image.new("RGBA", SCREEN.size)
    clear.paste("red", (0, 0, 16, 16))
    clear.save(path)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.jpg", lambda path: SCREEN.save(path, quality=100, subsampling=0)),
        ("a.webp", lambda path: SCREEN.save(path, lossless=True)),
        ("palette.png", lambda path: SCREEN.convert("P").save(path)),
        ("alpha.png", with_alpha),
        ("turned.jpg", turned),
        ("turned.png", turned),
    ],
)
def test_a_screenshot_reads_the_same_in_any_form(folder, name, save):
    save(folder / name)
    (folder / "episodes.jsonl").write_text(lines([ROWS[0] | {"image_path": name}]))
    seen = observe(load_episodes(folder)[0].steps[0], Inputs())
    assert np.abs(np.array(seen.screenshot, int) - SCREEN).max() < 6


def write_media(path, codec=None, rate=48000, layout="mono", frames=(), rotation=0, step=Fraction(1, 8)):
    with av.open(path, "w") as container:
        sound = codec and container.add_stream(codec, rate, layout=layout)
        if frames:
            video = container.add_stream("libx264", 1 / step, width=frames[0].width, height=frames[0].height)
            video.set_display_rotation(rotation)
            for frame in [*map(av.VideoFrame.from_image, frames), None]:
                container.mux(video.encode(frame))
        if sound:
            tone = 16384 * np.sin(2 * np.pi * 440 * np.arange(rate) / rate)
            frame = av.AudioFrame.from_ndarray(
                tone.astype("<i2").repeat(1 + (layout == "stereo"))[None], "s16", layout
            )
            frame.sample_rate = rate
            container.mux(sound.encode(frame) + sound.encode(None))


@pytest.mark.parametrize(
    ("key", "name", "codec", "rate", "layout"),
    [
        ("audio_path", "a.wav", "pcm_s24le", 96000, "stereo"),
        ("audio_path", "a.mp3", "mp3", 22050, "mono"),
        ("audio_path", "a.m4a", "aac", 44100, "stereo"),
        ("audio_path", "a.opus", "libopus", 48000, "stereo"),
        ("video_path", "a.mp4", "aac", 48000, "mono"),
    ],
)
def test_sound_reads_the_same_in_any_form_or_only_inside_the_clip(folder, key, name, codec, rate, layout):
    write_media(folder / name, codec, rate, layout, [SCREEN] * 8 * (key == "video_path"))
    (folder / "episodes.jsonl").write_text(lines([ROWS[0] | {key: name}]))
    sound = observe(load_episodes(folder)[0].steps[0], Inputs()).sound
    assert len(sound) == pytest.approx(16000, rel=0.05) and np.abs(np.fft.rfft(sound, 16000)).argmax() == 440
    assert sound[2000:14000].std() == pytest.approx(0.5 / 2**0.5, rel=0.06)


def test_a_clip_is_turned_as_its_metadata_says(tmp_path):
    write_media(tmp_path / "a.mp4", frames=[SCREEN.rotate(90, expand=True)], rotation=-90)
    [frame] = read_clip(tmp_path / "a.mp4", 20, 10**6).frames
    assert np.abs(np.array(frame, int) - SCREEN).mean() < 5 and read_sound(tmp_path / "a.mp4", 20) is None


def test_links_out_of_the_folder_are_refused_but_the_hub_caches_work(folder, tmp_path):
    picture, repo = folder / "my 图" / "a.png", tmp_path / "hub" / "datasets--some--set"
    picture.rename(outside := tmp_path / "private.png")
    picture.symlink_to(outside)
    assert "outside the dataset's folder" in inspect(folder)["problems"][0]
    picture.unlink()
    os.mkfifo(picture)
    assert "not a plain file" in inspect(folder)["problems"][0]

    for place in ("snapshots/abc/my 图", "blobs", "../blobs/ff"):
        (repo / place).mkdir(parents=True)
    outside.rename(repo / "../blobs/ff/ff01")
    (folder / "episodes.jsonl").rename(repo / "blobs/02")
    (repo / "blobs/01").symlink_to("../../blobs/ff/ff01")
    (repo / "snapshots/abc/my 图/a.png").symlink_to("../../../blobs/01")
    (repo / "snapshots/abc/episodes.jsonl").symlink_to("../../blobs/02")
    assert inspect(repo / "snapshots/abc").items() >= {"steps": 3, "problems": []}.items()


def test_a_playlist_is_no_clip(folder, tmp_path):
    write_media(folder / "real.mp4", frames=[SCREEN])
    (folder / "list.mp4").write_text("ffconcat version 1.0\nfile real.mp4\n")
    with pytest.raises(av.FFmpegError):
        read_clip(folder / "list.mp4", 20, 10**6)
    assert read_image(folder / "my 图" / "a.png").size == (32, 64)


@pytest.mark.skipif(sys.platform != "linux", reason="the caps are Linux's")
def test_input_past_the_limits_is_refused_under_a_cap_on_memory_and_time(folder):
    Image.new("1", (12000, 12000)).save(folder / "huge.png")
    write_media(folder / "long.mp4", frames=[SCREEN] * 3, step=Fraction(3600))
    changes = [{"image_path": "huge.png"}, {"video_path": "long.mp4"}, {"instruction": "x" * 10**7}]
    changes += [{"result_touch_xy": "[" * 10**6}]
    (folder / "episodes.jsonl").write_text(
        lines(ROWS[0] | c | {"episode_id": n} for n, c in enumerate(changes))
    )
    (folder.parent / "deep.json").write_text("[" * 10**7)

    def capped(data):
        command = [
            "sh",
            "-c",
            'ulimit -d 500000 && ulimit -t 20 && exec "$@"',
            "-",
            sys.executable,
            "-m",
            "focusgui",
        ]
        done = subprocess.run(
            [*command, "inspect", data],
            capture_output=True,
            text=True,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        )
        assert done.returncode == 1 and "Traceback" not in done.stderr
        return done.stdout + done.stderr

    printed = capped(folder)
    assert all(
        words in printed
        for words in ("40,000,000 pixels", "1800 s", "100000 characters", "nested too deeply")
    )
    assert "nested too deeply" in capped(folder.parent / "deep.json")
