"""The makers' own code with tiny random weights, laid out as on the hub."""

import json
import os
import shutil
import sys
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
import transformers as hf
from safetensors.torch import save_file

import random_models
from focusgui.backbones.weights import Source

WHISPER = {"d_model": 16, "encoder_layers": 1, "encoder_attention_heads": 2, "encoder_ffn_dim": 64}
TOWER = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}


def code(variable):
    if not os.environ.get(variable):
        pytest.skip(f"{variable} does not name the makers' code")
    return Path(os.environ[variable])


def byte_tokenizer(folder, original):
    """Their special tokens over a vocabulary of bytes, which keeps the models small."""
    settings = json.loads((original / "tokenizer_config.json").read_text())
    added = settings.pop("added_tokens_decoder")
    tags = {int(number): token["content"] for number, token in added.items()}
    tokenizer = hf.Qwen2Tokenizer(vocab=dict(random_models.BYTES), merges=[])
    tokenizer.add_tokens([hf.AddedToken(**token) for token in added.values()])
    tokenizer.save_pretrained(folder)
    kept = {name: settings[name] for name in ("auto_map", "tokenizer_class", "unk_token") if name in settings}
    write(folder / "tokenizer_config.json", kept)
    return len(tokenizer), {number: tokenizer.convert_tokens_to_ids(tag) for number, tag in tags.items()}


def write(path, value):
    path.write_text(json.dumps(value))


def with_weights(folder, family):
    """Build the model as the family does, and save random weights for whatever it then asks for."""

    def invent(source, model):
        torch.manual_seed(0)
        weights = {
            name: 0.2 * torch.randn(value.shape) + ("norm" in name and name.endswith("weight"))
            for name, value in model.named_parameters(remove_duplicate=False)
        }
        save_file(weights, Path(source.name, "model.safetensors"))
        return fill(source, model)

    fill = Source.fill
    with patch.object(Source, "fill", invent):
        family.load(Source(str(folder), None, torch.float32))
    return str(folder)


def minicpm(folder):
    from focusgui.backbones.makers.minicpm import MiniCPM

    original = code("MINICPM_CODE")
    for path in [*original.glob("*.py"), original / "preprocessor_config.json"]:
        shutil.copy(path, folder)
    size, _ = byte_tokenizer(folder, original)
    classes = {
        "AutoConfig": "configuration_minicpmo.MiniCPMOConfig",
        "AutoModel": "modeling_minicpmo.MiniCPMO",
    }
    config = {"model_type": "minicpmo", "auto_map": classes, "vocab_size": size, "stream_input": True}
    config |= random_models.DECODER | {"hidden_size": 128, "head_dim": 16}
    towers = {"vision_config": TOWER | {"image_size": 980, "patch_size": 14}, "audio_config": WHISPER}
    write(folder / "config.json", config | towers)
    return with_weights(folder, MiniCPM)


def baichuan(folder):
    from focusgui.backbones.makers.baichuan import Baichuan

    original = code("BAICHUAN_CODE")
    for path in original.glob("*.py"):
        shutil.copy(path, folder)
    size, ids = byte_tokenizer(folder, original)
    config = json.loads(
        (original / "config.json").read_text(), parse_int=lambda text: ids.get(int(text), int(text))
    )
    config |= random_models.DECODER | {"vocab_size": size, "head_dim": 16}
    config["audio_config"] |= WHISPER | {"audio_head_transformer_layers": 0}
    config["audio_config"]["vq_config"]["codebook_sizes"] = [64, 32]
    config["visual_config"] |= {
        "depth": 1,
        "embed_dim": 32,
        "num_heads": 2,
        "num_attention_heads": 2,
        "hidden_size": 64,
    }
    config["video_config"] = config["video_config"] | config["visual_config"]
    write(folder / "config.json", config)
    return with_weights(folder, Baichuan)


def vita(folder):
    from focusgui.backbones.makers.vita import Vita

    sys.path.insert(0, str(original := code("VITA_CODE")))
    size, _ = byte_tokenizer(folder, original / "web_demo/vllm_tools/qwen2p5_model_weight_file")
    (vision := folder / "InternViT").mkdir()
    write(vision / "config.json", TOWER | {"image_size": 112, "patch_size": 14, "norm_type": "layer_norm"})
    hf.CLIPImageProcessor(size={"shortest_edge": 112}, crop_size=112).save_pretrained(vision)
    (audio := folder / "audio").mkdir()
    widths = {f"transformer-{name}-dim": 16 for name in ("input", "output", "attention")}
    encoder = {
        "overview_conf": {
            "encoder-layer-config": "subsampling-transformer",
            "encoder-input-dim": 80,
            "encoder-output-dim": 16,
        },
        "para_conf": {
            "subsampling": {"subsampling-rate": 4, "subsampling-input-dim": 80, "subsampling-output-dim": 16},
            "transformer": widths
            | {
                "transformer-linear-units": 32,
                "transformer-num-blocks": 1,
                "transformer-pos-enc-class": "rel-enc",
            },
        },
    }
    bank = {"num_mel_bins": 80, "frame_length": 25, "frame_shift": 10, "dither": 1.0}
    adapter = {
        "llm_path": "",
        "enc_out_dim": 16,
        "llm_embed_dim": 64,
        "kernel_size": 5,
        "adpter_type": "subsampling",
    }
    settings = {"input_dim": 80, "is_json_cmvn": True, "encoder_conf": encoder, "model_conf": adapter}
    write(audio / "train.yaml", settings | {"dataset_conf": {"fbank_conf": bank}})
    write(audio / "global_cmvn", {"mean_stat": [10] * 80, "var_stat": [125] * 80, "frame_num": 1})
    torch.save({}, audio / "final.pt")
    config = {
        "model_type": "vita-Qwen2",
        "vocab_size": size,
        "mm_hidden_size": 64,
        "mm_projector_type": "mlp2x_gelu",
    }
    towers = {"mm_vision_tower": str(vision), "mm_audio_encoder": str(audio)}
    write(folder / "config.json", config | towers | random_models.DECODER)
    return with_weights(folder, Vita)
