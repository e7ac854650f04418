"""The benchmarks' results, not their timings."""

import pytest

import focusgui
import speed
from focusgui.engine import decode


@pytest.mark.parametrize("engine", ["smolvlm", "qwen_omni"], indirect=True)
def test_the_engine_agrees_with_the_papers_recipe(engine, data, tmp_path, monkeypatch):
    monkeypatch.setattr(decode, "MAX_TOKENS", 8)
    report = speed.compare(engine.backbone, focusgui.load_episodes(data)[:2], tmp_path)
    assert report["loss_difference"] == pytest.approx(0, abs=1e-4)
    assert report["same_outputs"] and report["outputs"]
