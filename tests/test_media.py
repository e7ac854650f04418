import gc
import wave
from fractions import Fraction

import av
import numpy as np
import psutil
import pytest
from PIL import Image

from focusgui.core.media import Clip, read_clip, read_sound, write_clip, write_sound


def levels(frames):
    return [round(np.mean(frame) / 100) for frame in frames]


def test_frames_are_chosen_by_time_and_held(tmp_path):
    with av.open(tmp_path / "still.mkv", "w") as container:
        stream = container.add_stream("mpeg4", 1000, width=64, height=128)
        for milliseconds, level in ((0, 0), (250, 100), (2000, 200)):
            frame = av.VideoFrame.from_image(Image.new("RGB", (64, 128), (level,) * 3))
            frame.pts, frame.time_base = milliseconds, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode(None))
    assert levels(read_clip(tmp_path / "still.mkv", 20, 10**6).frames) == [0] * 2 + [1] * 14 + [2]
    latest = read_clip(tmp_path / "still.mkv", 0.5, 32 * 64)
    assert levels(latest.frames) == [1, 1, 1, 2] and latest.frames[0].size == (32, 64)


@pytest.mark.parametrize("count", [1, 16])
def test_a_written_clip_keeps_its_frames_and_has_no_sound(tmp_path, count):
    clip = Clip(tuple(Image.new("RGB", (33, 65), (index % 3 * 100,) * 3) for index in range(count)))
    write_clip(tmp_path / "clip.mp4", clip)
    assert levels(read_clip(tmp_path / "clip.mp4", 20, 10**6).frames) == levels(clip.frames)
    assert read_sound(tmp_path / "clip.mp4", 20) is None
    frames, rate = clip.sample(4)
    assert (len(frames), rate) == {1: (1, 8), 16: (4, 2)}[count]


@pytest.mark.parametrize(("rate", "channels"), [(44100, 2), (8000, 1)])
def test_sound_keeps_its_pitch_and_level_and_its_latest_part(tmp_path, rate, channels):
    time = np.arange(3 * rate) / rate
    tone = 16384 * np.sin(2 * np.pi * np.where(time < 2, 220, 440) * time)
    with wave.open(str(tmp_path / "tone.wav"), "w") as file:
        file.setparams((channels, 2, rate, 0, "NONE", ""))
        file.writeframes(tone.astype("<i2").repeat(channels).tobytes())
    sound = read_sound(tmp_path / "tone.wav", seconds=1)
    assert len(sound) == 16000 and np.abs(np.fft.rfft(sound)).argmax() == 440
    assert sound.std() == pytest.approx(0.5 / 2**0.5, rel=0.02)


def test_tags_in_another_encoding_do_not_spoil_a_sound(tmp_path):
    with av.open(path := tmp_path / "tagged.wav", "w") as container:
        container.metadata["title"] = "cafe"
        stream = container.add_stream("pcm_s16le", 16000, layout="mono")
        frame = av.AudioFrame.from_ndarray(np.ones((1, 1000), np.int16), layout="mono")
        frame.sample_rate = 16000
        container.mux(stream.encode(frame))
    path.write_bytes(path.read_bytes().replace(b"cafe", "café".encode("latin-1")))
    assert len(read_sound(path, 1)) == 1000


def test_reading_leaves_no_threads_for_the_garbage_collector(tmp_path):
    write_sound(tmp_path / "a.wav", np.zeros(1600, np.float32))
    write_clip(tmp_path / "a.mp4", Clip((Image.new("RGB", (64, 128)),)))
    gc.collect()
    gc.disable()
    try:
        before = psutil.Process().num_threads()
        for _ in range(40):
            assert read_clip(tmp_path / "a.mp4", 1, 1000) and len(read_sound(tmp_path / "a.wav", 1)) == 1600
        assert psutil.Process().num_threads() < before + 20
    finally:
        gc.enable()
