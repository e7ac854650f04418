"""Frozen models: a file for each family."""

# By the model_type in config.json. Any other vision-language model of transformers is `native.Native`.
FAMILIES = {
    "smolvlm": "compact.Compact",
    "qwen2_vl": "qwen.QwenVL",
    "qwen2_5_vl": "qwen.QwenVL",
    "qwen3_vl": "qwen.Qwen3VL",
    "qwen3_vl_moe": "qwen.Qwen3VL",
    "qwen2_5_omni": "qwen.QwenOmni",
    "qwen2_5_omni_thinker": "qwen.QwenOmni",
    "qwen3_omni_moe": "qwen.Qwen3Omni",
    "qwen3_omni_moe_thinker": "qwen.Qwen3Omni",
    "minicpmo": "makers.minicpm.MiniCPM",
    "vita-Qwen2": "makers.vita.Vita",
    "omni": "makers.baichuan.Baichuan",
}
