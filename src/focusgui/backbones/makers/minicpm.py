"""MiniCPM-o 4.5, through the code in its hub repository."""

from typing import Any

import torch
from accelerate import init_empty_weights
from torch import Tensor
from transformers import AutoConfig, AutoProcessor
from transformers.dynamic_module_utils import get_class_from_dynamic_module

from focusgui.backbones.base import Backbone, Media, Modality, chatml
from focusgui.backbones.makers.stand_ins import importing_without
from focusgui.backbones.weights import Source
from focusgui.core.media import latest, within
from focusgui.core.observation import Observation

IMAGE, AUDIO = "<image>./</image>", "<audio>./</audio>"


class MiniCPM(Backbone):
    hears = remote_code = True
    has_grid = False  # a picture's 64 tokens are learned queries, not places
    fast_kernels = False
    stop_token = "<|im_end|>"

    @classmethod
    @importing_without("flag_gems", "librosa", "soundfile", "stepaudio2", "minicpmo", "torchaudio")
    def load(cls, source: Source) -> tuple[Any, Any]:
        trusted = {"revision": source.revision, "trust_remote_code": True}
        config = AutoConfig.from_pretrained(source.name, **trusted)
        config.init_vision, config.init_audio, config.init_tts = True, True, False
        config._attn_implementation = "sdpa"
        with init_empty_weights():
            kind = get_class_from_dynamic_module(config.auto_map["AutoModel"], source.name, **trusted)
            model = kind(config)
        for layer in model.apm.layers:  # they expect a third value, which transformers 4 gave
            layer.self_attn.register_forward_hook(lambda _module, _inputs, output: (*output, None))
        return source.fill(model), AutoProcessor.from_pretrained(source.name, **trusted)

    def find_decoder(self) -> Any:
        return self.model.llm.model

    def template(self, system: str) -> tuple[str, str]:
        """Its own chat adds a speech token after sound. We never do, so that all prompts end alike."""
        opening, closing = chatml(system)
        return opening, closing + "<think>\n\n</think>\n\n"

    def process(self, seen: Observation) -> Any:
        pictures, sounds = (
            self.pictures_of(seen),
            [] if seen.sound is None else [latest(seen.sound, self.inputs.seconds)],
        )
        *earlier, screen = (label + IMAGE for label, *_ in pictures)
        images = [within(image, pixels) for _, image, pixels, _ in pictures]
        slices = max(1, self.inputs.screen_pixels // self.processor.image_processor.scale_resolution**2)
        text = "".join([self.opening, *earlier, AUDIO * len(sounds), screen])
        data = self.processor([text], [images], [sounds], max_slice_nums=slices, use_image_id=False)
        return data.to(self.device)

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        return self._forward(self.process(seen), following)

    def _forward(self, data: Any, following: Tensor) -> Any:
        ids = torch.cat([data["input_ids"][0].long(), following])[None]
        return self.model(
            {**data, "input_ids": ids, "position_ids": torch.arange(ids.shape[1]).to(ids)[None]}
        )

    def embed_media(self, observation: Observation) -> Media:
        data = self.process(observation)
        ids = data["input_ids"][0].long()
        labels = torch.full_like(ids, Modality.TEXT)
        kinds = (kind for *_, kind in self.pictures_of(observation))
        for start, end in data["image_bound"][0].tolist():
            if ids[start - 1] == self.tokenizer.im_start_id:  # an overview; its slices follow
                kind = next(kinds)
            labels[start:end] = kind
        for start, end in data["audio_bounds"][0].tolist():
            labels[start:end] = Modality.AUDIO
        return self.intercept(lambda: self._forward(data, ids[:0]), ids, labels)
