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


@pytest.mark.skipif(not hasattr(os, "fork"), reason="it needs fork and SIGKILL")
@pytest.mark.parametrize(
    ("command", "file"), [("train", "adapter_model.safetensors"), ("eval", "predictions.jsonl")]
)
def test_killed_at_ten_random_moments_a_job_gives_the_unbroken_result(
    tiny, data, adapter, tmp_path, command, file
):
    options = ["--epochs=12", *tiny()] if command == "train" else ["--adapter", adapter, "--split=all"]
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


def test_training_goes_on_after_a_full_disk_but_not_with_other_settings(
    smol, data, edited, tmp_path, monkeypatch
):
    def train(data=data, out=tmp_path / "adapter", **changes):
        return focusgui.train(data, Engine(smol), out, **{"method": "paper", "epochs": 3} | changes)

    writes = count()

    def fill_up(_file):
        if next(writes) >= 2:
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(OSError, match="No space"):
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


def test_two_jobs_share_one_store(model, inputs, data, tmp_path):
    steps = steps_of(focusgui.load_episodes(data))
    engines = [Engine(focusgui.load_backbone(model("smolvlm"), inputs), Store(tmp_path, 0)) for _ in range(2)]
    with ThreadPoolExecutor(2) as pool:
        first, second = pool.map(lambda engine: [step.tensors() for step in engine.encoded(steps)], engines)
    assert_close(first, second)
    later = Engine(engines[0].backbone, Store(tmp_path, 0))
    assert len(list(later.encoded(steps))) == later.store.usage()[0] and later.passes == 0
