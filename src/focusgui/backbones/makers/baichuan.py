"""Baichuan-Omni-1.5, through the code in its hub repository.

That code embeds the media. Its decoder is Qwen2's with packed projections, so the engine runs the same
weights in transformers' Qwen2, and the checks compare that with the makers' decoder.
"""

import io
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any

import torch
import transformers as hf
from accelerate import init_empty_weights
from torch import Tensor, nn
from transformers.dynamic_module_utils import get_class_from_dynamic_module
from transformers.models.qwen2_vl import configuration_qwen2_vl, modeling_qwen2_vl

from focusgui.backbones.base import Backbone, Media, Modality
from focusgui.backbones.makers.stand_ins import importing_without
from focusgui.backbones.weights import Source
from focusgui.core.media import Sound, latest
from focusgui.core.observation import Observation

UNUSED = """cairosvg cv2 decord deepspeed deepspeed.comm diffusers diffusers.models.activations
diffusers.models.attention diffusers.models.attention_processor diffusers.models.lora
diffusers.utils.torch_utils fire flash_attn imagesize omegaconf requests torchaudio ujson""".split()
SIZES = """vocab_size hidden_size intermediate_size num_hidden_layers num_attention_heads num_key_value_heads
head_dim max_position_embeddings rms_norm_eps rope_theta""".split()


class Baichuan(Backbone):
    hears = remote_code = True
    fast_kernels = False
    stop_token = "<|endoftext|>"

    @classmethod
    def load(cls, source: Source) -> tuple[Any, Any]:
        trusted = {"revision": source.revision, "trust_remote_code": True}
        with importing_without(*UNUSED) as inert, init_empty_weights():
            inert["flash_attn"].flash_attn_varlen_func = _attention
            inert["torchaudio"].list_audio_backends = lambda: ["unused"]
            inert["deepspeed"].runtime.zero.partition_parameters._orig_torch_arange = torch.arange
            config = hf.AutoConfig.from_pretrained(source.name, **trusted)
            config.vocoder_config.enable = False
            own = config.visual_config.to_dict() | {"model_type": "qwen2_vl_vision"}
            config.visual_config = configuration_qwen2_vl.Qwen2VLVisionConfig(**own)
            kind = get_class_from_dynamic_module(
                config.auto_map["AutoModelForCausalLM"], source.name, **trusted
            )
            model = kind(config)
            tokenizer = hf.Qwen2Tokenizer.from_pretrained(source.name, revision=source.revision)
            model.bind_processor(tokenizer, training=False)
        del model.audio_head
        # Their tower is Qwen2-VL's less the merger, but its forward calls what transformers 5 has dropped.
        tower = model.model.visual_model
        tower.merger, tower.forward = nn.Identity(), partial(_see, tower)
        source.fill(model).audio_tokenizer.audio_bridge_model.vq_list.float()  # as CUDA's autocast would
        return model, model.processor

    def find_decoder(self) -> Any:
        config, theirs = self.model.config, self.model.model.state_dict()
        with init_empty_weights():
            decoder = hf.Qwen2Model(hf.Qwen2Config(**{name: getattr(config, name) for name in SIZES}))
        keys = config.num_key_value_heads * config.head_dim
        for name in [name for name in theirs if "W_pack" in name]:
            for x, part in zip("qkv", theirs[name].tensor_split([-2 * keys, -keys]), strict=True):
                theirs[name.replace("W_pack", f"{x}_proj")] = part
        decoder.load_state_dict({name: theirs[name] for name in decoder.state_dict()}, assign=True)
        return decoder.to(self.model.device).eval().requires_grad_(False)

    def at_decoder(self, use: Callable[[dict[str, Any]], None]) -> Any:
        def hook(_module: nn.Module, arguments: tuple[Tensor, ...]) -> tuple[Tensor, ...]:
            use(given := {"inputs_embeds": arguments[0]})
            return (given["inputs_embeds"],)

        return self.model.model.layers[0].register_forward_pre_hook(hook)

    def template(self, system: str) -> tuple[str, str]:
        return f"<B_SYS>{system}<C_Q>", "<C_A>"

    def process(self, seen: Observation) -> tuple[Tensor, Tensor, dict[str, Any]]:
        """Ids, their labels, and the media. Its whole processor would open files and URLs named in text."""
        own, text, kinds = self.processor, self.opening, []
        media: dict[str, Any] = {"images": [], "images_grid": [], "patch_nums": []}
        for label, image, pixels, kind in self.pictures_of(seen):
            if kind == Modality.SCREEN and seen.sound is not None:
                media |= self._hear(latest(seen.sound, self.inputs.seconds))
                count = int(media["bridge_length"])
                text += own.audio_start_tag + own.audio_pad_tag * count + own.audio_end_tag
                kinds += [Modality.AUDIO] * count
            own.visual_processor.max_pixels = pixels
            image.save(file := io.BytesIO(), "bmp")
            patches, _, shape = own.visual_processor.image_transform(file.getvalue())
            count = len(patches) // own.visual_processor.merge_size**2
            media["images"].append(torch.from_numpy(patches).float().to(self.device))
            media["images_grid"].append(shape)
            media["patch_nums"].append(count)
            text += label + own.image_start_tag + own.image_pad_tag * count + own.image_end_tag
            kinds += [kind] * count
        ids = torch.tensor(self.markup(text), device=self.device)
        slots = torch.isin(ids, ids.new_tensor(self.markup(own.image_pad_tag + own.audio_pad_tag)))
        return ids, torch.full_like(ids, Modality.TEXT).masked_scatter(slots, ids.new_tensor(kinds)), media

    def _hear(self, sound: Sound) -> dict[str, Tensor]:
        own = self.processor.audio_processor
        bank, frames = own.extract_fbank_features(torch.from_numpy(sound)[None])
        encoded, tokens = own.inference_output_length(self.model.config.audio_config, frames)
        heard = {"audios": bank[:, :frames], "encoder_length": encoded, "bridge_length": tokens}
        return {name: torch.tensor(value, device=self.device)[None] for name, value in heard.items()}

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        ids, _, media = self.process(seen)
        return self.model(torch.cat([ids, following])[None], **media)

    def embed_media(self, observation: Observation) -> Media:
        ids, labels, media = self.process(observation)
        rows = media["images_grid"][-1][1] // self.processor.visual_processor.merge_size
        grid = (labels == Modality.SCREEN).nonzero().view(rows, -1)
        return self.intercept(lambda: self.model(ids[None], **media), ids, labels, grid)


def _see(tower: Any, pixels: Tensor, grid_thw: Tensor) -> Tensor:
    forward = modeling_qwen2_vl.Qwen2VisionTransformerPretrainedModel.forward
    return forward(tower, pixels.to(tower.device, tower.dtype), grid_thw.to(tower.device)).last_hidden_state


def _attention(query: Tensor, key: Tensor, value: Tensor, ends: Tensor, *_: object, causal: bool) -> Tensor:
    """What its audio tower asks of flash-attn, which needs a GPU. Tensors are (tokens, heads, width)."""
    query, key, value = (x.transpose(0, 1) for x in (query, key, value))
    spans = [slice(*span) for span in pairwise(ends.tolist())]
    attend = partial(nn.functional.scaled_dot_product_attention, is_causal=causal)
    return torch.cat([attend(query[:, s], key[:, s], value[:, s]) for s in spans], 1).transpose(0, 1)
