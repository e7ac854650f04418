"""The makers' real model and processor classes, with random weights and byte-level tokenizers."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
import transformers as hf
from tokenizers.pre_tokenizers import ByteLevel
from tokenizers.trainers import BpeTrainer

BYTES = {symbol: index for index, symbol in enumerate(sorted(ByteLevel.alphabet()))}
# Weights large enough that a wrong position or mask moves the logits well past the tolerance.
DECODER = {
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "initializer_range": 0.2,
    "max_position_embeddings": 8192,
}
TINY_QWEN = {
    "text": {
        **DECODER,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e4, "mrope_section": [2, 3, 3]},
    },
    "audio": {
        "d_model": 16,
        "encoder_layers": 1,
        "encoder_attention_heads": 2,
        "encoder_ffn_dim": 32,
        "output_dim": 64,
    },
    "vision": {
        "depth": 2,
        "hidden_size": 16,
        "intermediate_size": 32,
        "num_heads": 2,
        "out_hidden_size": 64,
        "fullatt_block_indexes": [1],
    },
}
# What is not named here is the 7B model's size by default.
QWEN_7B = {
    "text": {
        "vocab_size": 152_064,
        "rope_parameters": {"rope_type": "default", "rope_theta": 1e6, "mrope_section": [16, 24, 24]},
    },
    "audio": {},
    "vision": {"hidden_size": 1280},
}


def _tokenizer(special: list[str], texts: Sequence[str] = (), **named: str) -> Any:
    """Each word of `texts` is one token, so that they are about as long as with a real vocabulary."""
    vocabulary, merges = dict(BYTES), []
    if texts:
        learner = hf.Qwen2Tokenizer(vocab=vocabulary, merges=[]).backend_tokenizer
        learner.train_from_iterator(texts, BpeTrainer(initial_alphabet=list(BYTES), show_progress=False))
        learned = json.loads(learner.to_str())["model"]
        vocabulary, merges = learned["vocab"], list(map(tuple, learned["merges"]))
    tokenizer = hf.Qwen2Tokenizer(vocab=vocabulary, merges=merges, extra_special_tokens=named)
    tokenizer.add_tokens(special, special_tokens=True)
    tokenizer.add_tokens(["<tool_call>"])  # as in Qwen's, this control token is not marked special
    return tokenizer


def _save(folder: Path, *parts: Any) -> str:
    for part in parts:
        part.save_pretrained(folder)
    return str(folder)


def whisper(folder: Path) -> str:
    torch.manual_seed(0)
    tokenizer = hf.WhisperTokenizer(vocab=dict(BYTES), merges=[])
    controls = ["<|startoftranscript|>", "<|nospeech|>", "<|notimestamps|>", "<|startofprev|>"]
    tokenizer.add_tokens(controls, special_tokens=True)
    start, _, no_timestamps, _ = tokenizer.convert_tokens_to_ids(controls)
    ends = dict.fromkeys(("pad_token_id", "bos_token_id", "eos_token_id"), tokenizer.eos_token_id)
    sizes = {"layers": 1, "attention_heads": 2, "ffn_dim": 16}
    sizes = {f"{side}_{name}": value for side in ("encoder", "decoder") for name, value in sizes.items()}
    config = hf.WhisperConfig(
        vocab_size=len(tokenizer), d_model=16, decoder_start_token_id=start, **ends, **sizes
    )
    model = hf.WhisperForConditionalGeneration(config)
    model.generation_config = hf.GenerationConfig(
        decoder_start_token_id=start,
        no_timestamps_token_id=no_timestamps,
        is_multilingual=False,
        suppress_tokens=[0],
    )
    return _save(folder, model, hf.WhisperProcessor(hf.WhisperFeatureExtractor(), tokenizer))


def smolvlm(folder: Path, seed: int = 0) -> str:
    torch.manual_seed(seed)
    tiles = [f"<row_{row}_col_{column}>" for row in range(1, 7) for column in range(1, 7)]
    tokenizer = _tokenizer(
        ["<|im_start|>", "<end_of_utterance>", "<fake_token_around_image>", "<image>", *tiles]
    )
    vision = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = hf.SmolVLMConfig(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **DECODER},
        vision_config={**vision, "image_size": 512, "patch_size": 16},
        scale_factor=4,
        image_token_id=tokenizer.convert_tokens_to_ids("<image>"),
        pad_token_id=tokenizer.pad_token_id,
    )
    processor = hf.SmolVLMProcessor(hf.SmolVLMImageProcessor(), tokenizer, hf.SmolVLMVideoProcessor())
    return _save(folder, hf.SmolVLMForConditionalGeneration(config), processor)


def qwen_omni(folder: Path) -> str:
    torch.manual_seed(0)
    return _save(folder, *build_qwen_omni(TINY_QWEN))


def build_qwen_omni(sizes: dict[str, Any], texts: Sequence[str] = ()) -> tuple[Any, Any]:
    """A model and its processor, on torch's default device."""
    named = {f"{kind}_token": f"<|{kind.upper()}|>" for kind in ("image", "video", "audio")}
    named |= {f"{tag}_token": f"<|{tag}|>" for tag in ("vision_bos", "vision_eos", "audio_bos", "audio_eos")}
    tokenizer = _tokenizer(["<|im_start|>", "<|im_end|>"], texts, **named)
    ids = {name.removesuffix("_token"): tokenizer.convert_tokens_to_ids(tag) for name, tag in named.items()}
    config = hf.Qwen2_5OmniThinkerConfig(
        text_config={"vocab_size": len(tokenizer), **sizes["text"]},
        audio_config=dict(sizes["audio"]),
        vision_config=dict(sizes["vision"]),
        image_token_index=ids["image"],
        video_token_index=ids["video"],
        audio_token_index=ids["audio"],
        audio_start_token_id=ids["audio_bos"],
        audio_end_token_id=ids["audio_eos"],
        vision_start_token_id=ids["vision_bos"],
    )
    processor = hf.Qwen2_5OmniProcessor(
        image_processor=hf.Qwen2VLImageProcessor(),
        video_processor=hf.Qwen2VLVideoProcessor(),
        feature_extractor=hf.WhisperFeatureExtractor(feature_size=128),
        tokenizer=tokenizer,
    )
    return hf.Qwen2_5OmniThinkerForConditionalGeneration(config), processor


def _qwen_tokenizer(*more: str) -> tuple[Any, dict[str, int]]:
    """With the tags of Qwen's vision-language models and of Qwen3-Omni."""
    named = {f"{kind}_token": f"<|{kind}_pad|>" for kind in ("image", "video", *more)}
    for kind in ("vision", *more):
        named |= {f"{kind}_bos_token": f"<|{kind}_start|>", f"{kind}_eos_token": f"<|{kind}_end|>"}
    tokenizer = _tokenizer(["<|im_start|>", "<|im_end|>"], **named)
    ids = {f"{name}_id": tokenizer.convert_tokens_to_ids(tag) for name, tag in named.items()}
    return tokenizer, {
        name.replace("bos", "start").replace("eos", "end"): value for name, value in ids.items()
    }


_DEEPSTACK = {"deepstack_visual_indexes": [0, 1], "num_position_embeddings": 16, "initializer_range": 0.2}
_QWEN3_VISION = {
    name: size for name, size in TINY_QWEN["vision"].items() if "fullatt" not in name
} | _DEEPSTACK


def qwen_vl(folder: Path) -> str:
    torch.manual_seed(0)
    tokenizer, ids = _qwen_tokenizer()
    text = {"vocab_size": len(tokenizer), **TINY_QWEN["text"]}
    config = hf.Qwen2_5_VLConfig(text_config=text, vision_config=dict(TINY_QWEN["vision"]), **ids)
    processor = hf.Qwen2_5_VLProcessor(hf.Qwen2VLImageProcessor(), tokenizer, hf.Qwen2VLVideoProcessor())
    return _save(folder, hf.Qwen2_5_VLForConditionalGeneration(config), processor)


def qwen3_vl(folder: Path) -> str:
    torch.manual_seed(0)
    tokenizer, ids = _qwen_tokenizer()
    text = {"vocab_size": len(tokenizer), "head_dim": 16, **TINY_QWEN["text"]}
    config = hf.Qwen3VLConfig(text_config=text, vision_config=dict(_QWEN3_VISION), **ids)
    processor = hf.Qwen3VLProcessor(
        hf.Qwen2VLImageProcessor(patch_size=16), tokenizer, hf.Qwen3VLVideoProcessor()
    )
    return _save(folder, hf.Qwen3VLForConditionalGeneration(config), processor)


def qwen3_omni(folder: Path) -> str:
    torch.manual_seed(0)
    tokenizer, ids = _qwen_tokenizer("audio")
    experts = {"num_experts": 4, "num_experts_per_tok": 2, "moe_intermediate_size": 16}
    config = hf.Qwen3OmniMoeThinkerConfig(
        text_config={"vocab_size": len(tokenizer), **TINY_QWEN["text"], **experts},
        audio_config={
            **TINY_QWEN["audio"],
            "downsample_hidden_size": 8,
            "n_window": 50,
            "initializer_range": 0.2,
        },
        vision_config=dict(_QWEN3_VISION),
        position_id_per_seconds=13,
        **ids,
    )
    processor = hf.Qwen3OmniMoeProcessor(
        image_processor=hf.Qwen2VLImageProcessor(patch_size=16),
        video_processor=hf.Qwen2VLVideoProcessor(patch_size=16),
        feature_extractor=hf.WhisperFeatureExtractor(feature_size=128),
        tokenizer=tokenizer,
    )
    return _save(folder, hf.Qwen3OmniMoeThinkerForConditionalGeneration(config), processor)


_TOWER = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
_TOWER |= {"image_size": 56, "patch_size": 14}
_CHAT = (
    "{% for m in messages %}<|im_start|>{{ m.role }} {% for part in m.content %}"
    "{{ part.text or 'PICTURE' }}{% endfor %}<|im_end|>{% endfor %}"
    "{% if add_generation_prompt %}<|im_start|>assistant {% endif %}"
)


def llava(folder: Path) -> str:
    """A model for which FocusGUI has no file."""
    torch.manual_seed(0)
    tokenizer = _tokenizer(["<|im_start|>", "<|im_end|>"], image_token="<image>")
    config = hf.LlavaConfig(
        text_config={"model_type": "llama", "vocab_size": len(tokenizer), **DECODER},
        vision_config={"model_type": "clip_vision_model", **_TOWER},
        image_token_index=tokenizer.image_token_id,
    )
    pixels = hf.CLIPImageProcessor(size={"shortest_edge": 56}, crop_size=56)
    template = _CHAT.replace("PICTURE", "<image>")
    processor = hf.LlavaProcessor(pixels, tokenizer, 14, "default", template, num_additional_image_tokens=1)
    return _save(folder, hf.LlavaForConditionalGeneration(config), processor)


def gemma3(folder: Path) -> str:
    """Its pictures' tokens attend both ways, so the engine must refuse it."""
    torch.manual_seed(0)
    tags = {
        "boi_token": "<start_of_image>",
        "eoi_token": "<end_of_image>",
        "image_token": "<image_soft_token>",
    }
    tokenizer = _tokenizer(["<|im_start|>", "<|im_end|>"], **tags)
    config = hf.Gemma3Config(
        text_config={"vocab_size": len(tokenizer), "head_dim": 16, **DECODER},
        vision_config=_TOWER,
        mm_tokens_per_image=4,
        **{f"{name}_index": tokenizer.convert_tokens_to_ids(tag) for name, tag in tags.items()},
    )
    pixels, template = hf.Gemma3ImageProcessor(size=56), _CHAT.replace("PICTURE", tags["boi_token"])
    return _save(
        folder, hf.Gemma3ForConditionalGeneration(config), hf.Gemma3Processor(pixels, tokenizer, template, 4)
    )
