import os
from dataclasses import replace

import pytest
import torch
from PIL import Image
from torch.testing import assert_close

import focusgui
from focusgui import Engine, Store
from focusgui.core.episodes import steps_of
from focusgui.engine import sensing

ENTRY = {"numbers": torch.zeros(250_000)}  # 1 MB


def test_a_second_job_encodes_nothing(smol, data, tmp_path):
    first, second = Engine(smol, Store(tmp_path)), Engine(smol, Store(tmp_path))
    focusgui.train(data, first, method="constant", epochs=1)
    agent = focusgui.train(data, second, epochs=1, seed=1)
    focusgui.evaluate(data, agent, split="dev")
    assert first.passes > 0 and second.passes == 0


def test_every_budget_trains_the_same_adapter(smol, data, tmp_path):
    budgets = [(1, 0), (0, 1), (0.002, 0.002), (0, 0)]
    stores = [Store(tmp_path / str(number), *budget) for number, budget in enumerate(budgets)]
    agents = [focusgui.train(data, Engine(smol, store), method="paper", epochs=1) for store in stores]
    for agent, store, (_, disk) in zip(agents, stores, budgets, strict=True):
        assert_close(agent.method.state_dict(), agents[0].method.state_dict(), atol=0, rtol=0)
        assert store.usage()[1] <= disk * 1e9
    assert agents[0].engine.passes < agents[2].engine.passes < agents[3].engine.passes


@pytest.mark.parametrize("change", ["pixels", "goal", "settings", "precision", "cut", "flipped"])
def test_a_stale_entry_is_never_used(smol, edited, tmp_path, change):
    step = steps_of(focusgui.load_episodes(edited()))[0]
    list(Engine(smol, Store(tmp_path / "store")).encoded([step]))
    backbone = smol
    if change == "pixels":
        Image.new("RGB", step.gold.size).save(step.root / step.screenshot)
    elif change == "goal":
        step = replace(step, goal="Something else")
    elif change == "settings":
        backbone = focusgui.load_backbone(smol.name, smol.inputs.model_copy(update={"frames": 1}), "float32")
    elif change == "precision":
        backbone = focusgui.load_backbone(smol.name, smol.inputs, "bfloat16")
    elif change == "flipped":
        [entry] = (tmp_path / "store").iterdir()
        content = bytearray(entry.read_bytes())
        content[len(content) // 2] ^= 1
        entry.write_bytes(content)
    else:
        os.truncate(next((tmp_path / "store").iterdir()), 5000)
    engine = Engine(backbone, Store(tmp_path / "store"))
    list(engine.encoded([step]))
    assert engine.passes == 1


def test_a_full_store_evicts_only_what_this_job_has_not_used(tmp_path):
    old = Store(tmp_path, 0, 0.0025)
    for key in "ab":
        old.put(key, ENTRY)
    for path in tmp_path.iterdir():
        os.utime(path, (1, 1))
    store = Store(tmp_path, 0, 0.0025)
    store.get("a")
    for key in "cd":
        store.put(key, ENTRY)
    assert [store.get(key) is not None for key in "abcd"] == [True, False, True, False]


def test_clearing_leaves_other_files(tmp_path):
    (tmp_path / "model.safetensors").touch()
    store = Store(tmp_path)
    store.put("a", ENTRY)
    store.clear()
    assert [path.name for path in tmp_path.iterdir()] == ["model.safetensors"] and store.get("a") is None


def test_a_store_that_cannot_be_written_says_so_and_the_job_goes_on(tmp_path, capsys):
    (tmp_path / "file").touch()
    store = Store(tmp_path / "file" / "store", memory_gb=0)
    store.put("a", ENTRY)
    assert store.get("a") is None and "Cannot write" in capsys.readouterr().err


def test_a_changed_sense_is_measured_again_and_nothing_else_is(smol, data, tmp_path, monkeypatch):
    step = next(step for step in steps_of(focusgui.load_episodes(data)) if step.video and not step.index)

    def entries(step):
        list(Engine(smol, store := Store(tmp_path, 0)).senses.perceived([step]))
        return store.usage()[0]

    first = entries(step)
    # The goal is a hint for hearing, so its sound is heard again too.
    assert entries(step) == first and entries(replace(step, goal="Another goal")) == first + 2
    monkeypatch.setitem(sensing.VERSIONS, "clip", -1)
    assert entries(step) == first + 3
