import errno
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count
from pathlib import Path

import pytest
from torch.testing import assert_close

import focusgui
from focusgui import Engine, FocusError, Store
from focusgui.core.episodes import steps_of
from focusgui.training import snapshot


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and SIGKILL")
@pytest.mark.parametrize(
    ("command", "file"), [("train", "adapter_model.safetensors"), ("eval", "predictions.jsonl")]
)
def test_killed_at_ten_random_moments_a_job_gives_the_unbroken_result(
    tiny, smol, data, tmp_path, command, file
):
    options = ["--method=paper", "--epochs=12", *tiny()]
    if command == "eval":
        focusgui.train(data, Engine(smol), tmp_path / "adapter", method="paper", epochs=1)
        options = ["--adapter", tmp_path / "adapter", "--split=all"]
    script = [sys.executable, Path(__file__).with_name("crashing.py"), tmp_path, command, data, *options]
    done = subprocess.run(
        script,
        capture_output=True,
        text=True,
        check=True,
        env=os.environ | {"CUDA_VISIBLE_DEVICES": "", "OMP_NUM_THREADS": "1"},
    )
    results = [path.read_bytes() for path in tmp_path.glob(f"broken-*/{file}")]
    assert set(results) == {(tmp_path / "whole" / file).read_bytes()}
    assert "Continuing after" in done.stderr and "Traceback" not in done.stderr


@pytest.mark.model
def test_focus_goes_on_from_its_trial_and_from_its_training(data, tmp_path, monkeypatch, capsys):
    episodes, save, saves = focusgui.load_episodes(data)[:3], snapshot.save, count(1)

    def save_then_stop(*arguments):
        save(*arguments)
        if next(saves) % 3 == 0:
            raise KeyboardInterrupt

    whole = focusgui.train(episodes, dev=[], epochs=2).method.state_dict()
    monkeypatch.setattr(snapshot, "save", save_then_stop)
    for _ in range(2):
        with pytest.raises(KeyboardInterrupt):
            focusgui.train(episodes, out=tmp_path / "adapter", dev=[], epochs=2)
    monkeypatch.undo()
    agent = focusgui.train(episodes, out=tmp_path / "adapter", dev=[], epochs=2)
    assert_close(agent.method.state_dict(), whole, atol=0, rtol=0)
    assert "Continuing after" in capsys.readouterr().err


def test_training_goes_on_after_a_full_disk_but_not_with_other_settings(
    smol, data, edited, tmp_path, monkeypatch
):
    def train(data=data, out=tmp_path / "adapter", **changes):
        return focusgui.train(data, Engine(smol), out, **{"method": "paper", "epochs": 3} | changes)

    writes = count()

    def fill_up(_file):
        if next(writes) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match=r"No space.*training\.safetensors"):
        patch.setattr(os, "fsync", fill_up)
        train()
    assert sorted(p.name for p in (tmp_path / "adapter.unfinished").iterdir()) == [
        "settings.json",
        "training.safetensors",
    ]
    relabelled = edited(lambda rows: [row.update(result_action_type=8) for row in rows])
    for changes, name in (({"seed": 1}, "seed"), ({"data": relabelled}, "data")):
        with pytest.raises(FocusError, match=rf"other settings \(.*{name}"):
            train(**changes)
    assert_close(train().method.state_dict(), train(out=None).method.state_dict(), atol=0, rtol=0)
    assert not (tmp_path / "adapter.unfinished").exists()


def test_eval_refuses_to_go_on_with_another_adapter(agent, smol, data, tmp_path, monkeypatch):
    def interrupted(steps):
        yield next(focusgui.Agent.predict(agent, steps))
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(agent, "predict", interrupted)
        focusgui.evaluate(data, agent, tmp_path / "out")
    with pytest.raises(FocusError, match="weights"):
        focusgui.evaluate(data, out=tmp_path / "out", backbone=Engine(smol))
    assert focusgui.evaluate(data, agent, tmp_path / "out") == focusgui.evaluate(data, agent)


@pytest.fixture
def cut_short(smol, data, agent, tmp_path, monkeypatch):
    """Run a job until it is about to write its result. Return the call that goes on with it."""

    def start(command, meanwhile=lambda: None):
        def job(**changes):
            if command == "eval":
                return focusgui.evaluate(data, agent, tmp_path / "out", **changes)
            return focusgui.train(data, Engine(smol), tmp_path / "out", method="paper", epochs=1, **changes)

        def stop(*_):
            meanwhile()
            raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
            patch.setattr("focusgui.evaluation.write_result", stop)
            patch.setattr(focusgui.Agent, "save_pretrained", stop)
            job()
        return job

    return start


@pytest.mark.parametrize("command", ["train", "eval"])
def test_a_second_job_on_one_folder_is_refused_before_it_loads_a_model(cut_short, data, tmp_path, command):
    def others():
        for job in (focusgui.train, focusgui.evaluate, focusgui.probe, focusgui.ablate):
            with pytest.raises(FocusError, match="another job is writing"):
                job(data, backbone="no-such-model", out=tmp_path / "out")

    cut_short(command, others)()
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.parametrize(
    ("command", "pattern", "spoil"),
    [
        ("train", "training.safetensors", lambda whole: whole[:100]),
        ("train", "training.safetensors", lambda whole: whole[:-4] + b"\1\2\3\4"),
        ("train", "settings.json", lambda whole: whole[:10]),
        ("eval", "settings.json", lambda whole: b"[1]"),
        ("eval", "*.jsonl", lambda whole: b"\0\xff" + whole),
    ],
)
def test_damaged_progress_is_named(cut_short, tmp_path, command, pattern, spoil):
    job = cut_short(command)
    [path] = (tmp_path / "out.unfinished").glob(pattern)
    path.write_bytes(spoil(path.read_bytes()))
    with pytest.raises(FocusError, match=f"{path.name} is damaged .* to start again"):
        job()


def test_progress_without_its_settings_is_not_taken_up(cut_short, tmp_path):
    job = cut_short("train")
    (tmp_path / "out.unfinished" / "settings.json").unlink()
    with pytest.raises(FocusError, match="has lost its settings"):
        job(seed=1)


def test_two_jobs_share_one_store(model, inputs, data, tmp_path):
    steps = steps_of(focusgui.load_episodes(data))
    engines = [Engine(focusgui.load_backbone(model("smolvlm"), inputs), Store(tmp_path, 0)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda engine: [step.tensors() for step in engine.encoded(steps)], engines)
    assert_close(first, second)
    later = Engine(engines[0].backbone, Store(tmp_path, 0))
    assert len(list(later.encoded(steps))) == later.store.usage()[0] and later.passes == 0
