"""VITA-1.5, through its makers' source tree, which must be on PYTHONPATH."""

import copy
from importlib import import_module
from types import MethodType, SimpleNamespace
from typing import Any
from unittest.mock import patch

import torch
import transformers as hf
from accelerate import init_empty_weights
from PIL import Image
from torch import Tensor
from transformers.utils import hub

from focusgui.backbones.base import Backbone, Media, Modality, chatml, cut, tiled_grid
from focusgui.backbones.makers.stand_ins import importing_without
from focusgui.backbones.weights import Source
from focusgui.core.errors import FocusError
from focusgui.core.media import SAMPLE_RATE, latest
from focusgui.core.observation import Observation

IMAGE, AUDIO = -200, -500  # its ids for one tile and for one sound


class Vita(Backbone):
    hears = remote_code = True
    fast_kernels = False
    stop_token = "<|im_end|>"

    @classmethod
    @importing_without("flash_attn", "xformers", "xformers.ops", "librosa", "soundfile")
    def load(cls, source: Source) -> tuple[Any, Any]:
        # Importing it replaces Qwen2's forward for the whole process, and needs a function that is gone.
        renamed = patch.object(hub, "get_file_from_repo", hub.cached_file, create=True)
        with renamed, patch.object(hf.Qwen2ForCausalLM, "forward", hf.Qwen2ForCausalLM.forward):
            try:
                code = import_module("vita.model.language_model.vita_qwen2")
                parts = import_module("vita.model.vita_arch")
            except ModuleNotFoundError as error:
                fix = "see docs/backbones.md for its source tree and packages"
                raise FocusError(f"VITA needs {error.name}; {fix}") from error
        config = code.VITAQwen2Config.from_pretrained(source.name, revision=source.revision)
        bare = copy.deepcopy(config)
        del bare.mm_vision_tower, bare.mm_audio_encoder  # these load weights of their own as they are built
        with init_empty_weights():
            model = code.VITAQwen2ForCausalLM(bare)
            model.model.mm_projector = parts.build_vision_projector(config)
        tower = import_module("vita.model.multimodal_encoder.internvit.modeling_intern_vit").InternVisionModel
        with patch.object(tower, "from_pretrained", MethodType(_load_tower, tower)):
            model.model.vision_tower = parts.build_vision_tower(config)
        model.model.audio_encoder = parts.build_audio_encoder(config).to(source.dtype)
        for part in model.model.audio_encoder.encoder.enc:  # it draws a random mask, in evaluation too
            part.transformer_dynamic_chunks = False
        model.config.tokenizer_model_max_length = None  # it would cut the end of a long prompt
        tokenizer = hf.Qwen2Tokenizer.from_pretrained(source.name, revision=source.revision)
        return source.fill(model), SimpleNamespace(tokenizer=tokenizer)

    def template(self, system: str) -> tuple[str, str]:
        return chatml(system)

    def process(self, seen: Observation) -> tuple[Tensor, list[Modality], dict[str, Any], tuple[int, int]]:
        """Ids with one placeholder a tile or sound, what those are, the media, and the screen's layout."""
        pictures, tower = self.pictures_of(seen), self.model.get_vision_tower()
        ids, kinds, tiles = self.markup(self.opening), list[Modality](), list[Image.Image]()
        side = tower.config.image_size
        for label, image, pixels, kind in pictures:
            if kind == Modality.SCREEN and seen.sound is not None:
                ids, kinds = [*ids, AUDIO], [*kinds, Modality.AUDIO]
            rows, columns = _layout(image.size, max(1, pixels // side**2))
            tiles += cut(image, rows, columns, side, Image.Resampling.BICUBIC)
            ids += self.markup(label) + [IMAGE] * (rows * columns)
            kinds += [kind] * (rows * columns)
        images = tower.image_processor(tiles, return_tensors="pt").pixel_values.to(self.device, self.dtype)
        media = {"images": images, "audios": self._hear(seen), "sf_masks": None}
        return torch.tensor(ids, device=self.device), kinds, media, (rows, columns)

    def _hear(self, seen: Observation) -> dict[str, Tensor]:
        """Its own processor reads only files, and dithers. The model wants a sound even if there is none."""
        from torchaudio.compliance import kaldi

        settings = self.model.get_audio_encoder().audio_processor.dataset_conf["fbank_conf"] | {"dither": 0}
        sound = torch.zeros(SAMPLE_RATE)
        if seen.sound is not None:
            sound = torch.from_numpy(latest(seen.sound, self.inputs.seconds))
        bank = kaldi.fbank(32768 * sound[None], energy_floor=0.0, sample_frequency=SAMPLE_RATE, **settings)
        sizes = {"lengths": len(bank), "lengths_for_llm": len(bank[2::2][2::2][::2])}
        return {"audios": bank[None].to(self.device, self.dtype)} | {
            name: torch.tensor([size], device=self.device) for name, size in sizes.items()
        }

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        ids, _, media, _ = self.process(seen)
        return self.model(input_ids=torch.cat([ids, following])[None], **media)

    def embed_media(self, observation: Observation) -> Media:
        short, kinds, media, (rows, columns) = self.process(observation)
        side = int(self.model.get_vision_tower().num_patches ** 0.5) // 2  # tokens along a tile
        heard = int(media["audios"]["lengths_for_llm"]) + (
            getattr(self.model.config, "audio_prompt_num", 0) or 0
        )
        labels = torch.full_like(short, Modality.TEXT)
        labels[short < 0] = short.new_tensor(kinds)
        counts = torch.where(short == IMAGE, side**2, torch.where(short == AUDIO, heard, 1))
        ids, labels = short.repeat_interleave(counts), labels.repeat_interleave(counts)
        grid = tiled_grid(labels, rows, columns, side)
        return self.intercept(lambda: self.model(input_ids=short[None], **media), ids, labels, grid)


def _layout(size: tuple[int, int], most: int) -> tuple[int, int]:
    """Rows and columns of at most `most` square tiles, as many as suit the picture's shape."""
    aspect = max(size) / min(size)
    short = max(1, int((most / aspect) ** 0.5))
    long = min(round(short * aspect), most // short)
    return (long, short) if size[1] > size[0] else (short, long)


def _load_tower(tower: Any, name: str, **_options: object) -> Any:
    config = tower.config_class.from_pretrained(name)
    config.use_flash_attn = False
    return Source.pinned(name, None, torch.float32).fill(tower(config))
