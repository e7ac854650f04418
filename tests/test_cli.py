import json
import os
import shutil
import socket
import subprocess
import sys

import pytest
import torch
from safetensors.torch import load_file

import random_models
from focusgui.scoring.predictions import read_predictions


def test_sandbox_inspect_train_eval_score(cli, tiny, tmp_path):
    data, adapter, result = tmp_path / "data", tmp_path / "adapter", tmp_path / "result"
    assert cli("sandbox", data, "--episodes", 8, "--seed", 3)[0] == 0
    assert (
        json.loads(cli("inspect", data, "--json")[1].out).items() >= {"episodes": 8, "problems": []}.items()
    )
    status, printed = cli("train", data, "--out", adapter, "--method=paper", "--paper-settings", *tiny())
    assert status == 0 and "Trainable parameters" in printed.err and "Epoch 3: dev loss" in printed.err
    assert cli("eval", data, "--adapter", adapter, "--out", result)[0] == 0
    _, printed = cli("score", data, result / "predictions.jsonl", "--json")
    saved = json.loads((result / "metrics.json").read_text())
    assert saved.pop("format_version") == 1
    assert saved.pop("settings")["training"]["learning_rate"] == 2e-4
    assert json.loads(printed.out) == saved | {"dataset_episodes": 8} and "2 of the data's 8" in printed.err
    assert cli("eval", data, "--adapter", adapter, "--decoding=constrained", "--out", tmp_path / "c")[0] == 0
    held = json.loads((tmp_path / "c/metrics.json").read_text())
    assert held["invalid_outputs"] == 0 < saved["invalid_outputs"]


@pytest.mark.parametrize("decoding", ["constrained", "zoom"])
def test_frozen_baselines_write_valid_actions(cli, tiny, data, tmp_path, decoding):
    assert cli("eval", data, "--out", tmp_path, "--limit=1", "--decoding", decoding, *tiny())[0] == 0
    metrics = json.loads((tmp_path / "metrics.json").read_text())
    assert (metrics["episodes"], metrics["invalid_outputs"], metrics["settings"]["decoding"]) == (
        1,
        0,
        decoding,
    )


def test_help_and_score_never_import_torch(data, tmp_path):
    line = {"app": "sandbox", "episode_id": "train-0-0000", "step_index": 0, "output": ""}
    (tmp_path / "predictions.jsonl").write_text(json.dumps(line))
    for arguments in (["--help"], ["score", data, tmp_path], ["store"], ["backbones"], ["inspect", data]):
        command = [sys.executable, "-X", "importtime", "-m", "focusgui", *arguments]
        imports = subprocess.run(command, capture_output=True, text=True, check=True).stderr
        assert "typer" in imports and "torch" not in imports


def test_existing_output_is_kept(cli, data, adapter, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    for command in (
        ["sandbox"],
        ["demo", "--out"],
        ["train", data, "--out"],
        ["eval", data, "--adapter", adapter, "--out"],
    ):
        assert "already exists" in cli(*command, tmp_path)[0]
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_missing_file_is_found_before_the_model_loads(cli, edited, tmp_path):
    folder = edited(lambda rows: [row.update(audio_path="gone.wav") for row in rows])
    message, _ = cli("train", folder, "--backbone", "no-such-model", "--out", tmp_path / "out")
    assert "gone.wav (sandbox/train-0-" in message and not (tmp_path / "out").exists()


def test_an_adapter_for_another_backbone_is_refused(cli, data, adapter, model, tmp_path):
    for other in (model("qwen_omni"), random_models.smolvlm(tmp_path / "same-shape", seed=1)):
        message, _ = cli("eval", data, "--adapter", adapter, "--backbone", other, "--out", tmp_path / "out")
        assert f"{adapter} was trained on {model('smolvlm')}" in message


def test_a_damaged_or_newer_adapter_is_named(cli, data, adapter, tmp_path):
    copy = shutil.copytree(adapter, tmp_path / "copy")
    command = "eval", data, "--adapter", copy, "--out", tmp_path / "out"
    whole = (copy / "adapter_model.safetensors").read_bytes()
    (copy / "adapter_model.safetensors").write_bytes(whole[:-1] + bytes([whole[-1] ^ 1]))
    assert "adapter_model.safetensors is damaged" in cli(*command)[0]
    os.truncate(copy / "adapter_model.safetensors", 100)
    assert "adapter_model.safetensors" in cli(*command)[0]
    (copy / "adapter_config.json").write_text('{"format_version": 99}')
    assert "format version 99" in cli(*command)[0]


@pytest.mark.parametrize(("method", "launcher"), [("paper", "torchrun"), ("focus", "accelerate")])
def test_two_processes_give_the_results_of_one(tiny, edited, tmp_path, method, launcher):
    def odd_counts(rows):
        rows[:] = [row for row in rows if row["step_index"] < 3][:25]

    data = edited(odd_counts)
    two = {
        "torchrun": "torch.distributed.run --nproc-per-node=2 --master-addr=127.0.0.1 --master-port={}",
        "accelerate": "accelerate.commands.launch --multi_gpu --num_processes=2 --main_process_port={}",
    }[launcher].format(free_port())
    for name, launch in (("one", []), ("two", ["-m", *two.split()])):
        adapter, options = tmp_path / name, ["--precision=float32", "--disk-gb=0"]
        for arguments in (
            ["train", data, "--out", adapter, "--method", method, "--epochs=2", *tiny()],
            ["eval", data, "--adapter", adapter, "--out", adapter / "eval", "--split=all"],
        ):
            command = [sys.executable, *launch, "-m", "focusgui", *arguments, *options]
            subprocess.run(command, check=True, timeout=300, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""})
    one, two = (load_file(tmp_path / name / "adapter_model.safetensors") for name in ("one", "two"))
    # Adam turns rounding in a gradient near zero into a whole step, so a few weights may stray. Training
    # moves the typical weight by about 1e-2.
    assert (
        torch.cat([(one[name].double() - two[name].double()).abs().flatten() for name in one]).mean() < 1e-5
    )
    one, two = (read_predictions(tmp_path / name / "eval") for name in ("one", "two"))
    assert one == two and len(two) == 25


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


@pytest.mark.model
def test_real_weights_train_and_evaluate_on_real_screens(cli, shared, tmp_path):
    data, adapter = shared / "real-screens", tmp_path / "adapter"
    status, printed = cli(
        "train", data, "--out", adapter, "--backbone=compact", "--input=screen_pixels=131072"
    )
    assert status == 0 and "Held out from training" in printed.err
    assert cli("eval", data, "--adapter", adapter, "--split=all", "--out", tmp_path / "result")[0] == 0
    metrics = json.loads((tmp_path / "result" / "metrics.json").read_text())
    assert (metrics["steps"], metrics["episodes"]) == (14, 4)
    assert len(metrics["settings"]["revision"]) == 40
