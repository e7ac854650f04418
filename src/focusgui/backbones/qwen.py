"""Qwen's vision-language models, and the Thinkers of its omni-modal ones."""

import hashlib
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
import torch
import transformers as hf
from cachetools import cachedmethod
from torch import Tensor

from focusgui.backbones.base import Backbone, Media, Modality, chatml, continued
from focusgui.core.media import latest, within
from focusgui.core.observation import Observation
from focusgui.core.prompt import HISTORY_LABEL

MIN_PIXELS = 64 * 64


class Picture(NamedTuple):
    digest: bytes
    pixels: Tensor  # (patches, values)
    shape: Tensor  # (3,) in patches: time, rows and columns


@dataclass(frozen=True)
class Prepared(Observation):
    batch: dict[str, Any] = field(default_factory=dict)  # the processor's tensors, but for the pictures
    pictures: tuple[Picture, ...] = ()


class QwenVL(Backbone):
    stop_token = "<|im_end|>"
    tag = "<|vision_start|>{}<|vision_end|>"

    def template(self, system: str) -> tuple[str, str]:
        return chatml(system)

    def process(self, seen: Observation) -> dict[str, Any]:
        """The processor's tensors. Sound is a clip of its own, never interleaved with the video."""
        inputs, processor, text, images = self.inputs, self.processor, self.opening, []
        options: dict[str, Any] = {}
        if seen.history_screenshot is not None:
            text += HISTORY_LABEL + self.tag.format(processor.image_token)
            # One call takes one size limit, so the smaller budget is applied beforehand.
            earlier, smaller = seen.history_screenshot, inputs.history_pixels < inputs.screen_pixels
            images.append(within(earlier, inputs.history_pixels) if smaller else earlier)
        if seen.clip is not None:
            frames, rate = seen.clip.last(inputs.seconds).sample(inputs.frames)
            frames += frames[-1:] * (len(frames) % 2)  # the tower takes them in pairs
            text += self.tag.format(processor.video_token)
            options["videos"] = [np.array([frame.convert("RGB") for frame in frames])]
            options["videos_kwargs"] = {"do_sample_frames": False} | self.video_options(len(frames), rate)
        if self.hears and seen.sound is not None:
            text += processor.audio_bos_token + processor.audio_token + processor.audio_eos_token
            options["audio"] = [latest(seen.sound, self.inputs.seconds)]
        batch = processor(
            text=text + self.tag.format(processor.image_token),
            images=[*images, seen.screenshot],
            images_kwargs={"size": _area(inputs.screen_pixels)},
            return_tensors="pt",
            **options,
        )
        media = "pixel_values", "pixel_values_videos", "input_features"
        return {name: own.to(self.dtype) if name in media else own for name, own in batch.items()}

    def prepare(self, seen: Observation) -> Prepared:
        if isinstance(seen, Prepared):
            return seen
        batch = self.process(seen)
        shapes = batch["image_grid_thw"]
        pairs = zip(batch.pop("pixel_values").split(shapes.prod(-1).tolist()), shapes, strict=True)
        pictures = tuple(Picture(_digest(*pair), *pair) for pair in pairs)
        return Prepared(**vars(seen), batch=batch, pictures=pictures)

    def _placed(self, batch: dict[str, Any]) -> dict[str, Any]:
        return dict(hf.BatchFeature(batch).to(self.device))

    def video_options(self, count: int, rate: float) -> dict[str, Any]:
        """Left unsaid, the rate is guessed and the size is the processor's own."""
        metadata = {"total_num_frames": count, "fps": rate, "frames_indices": list(range(count))}
        return {"size": _area(self.inputs.frame_pixels), "video_metadata": [metadata]}

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        return self.model(**continued(self._placed(self.process(seen)), following))

    def embed_media(self, observation: Observation) -> Media:
        prepared, config = self.prepare(observation), self.model.config
        batch = self._placed(prepared.batch)
        # Each picture goes through the tower alone, so that a recent one's features can be reused.
        ids, seen = batch["input_ids"][0], list(map(self._see, prepared.pictures))
        encoded = {"image": _joined(seen)}
        if "pixel_values_videos" in batch:
            video = batch.pop("pixel_values_videos"), batch["video_grid_thw"]
            encoded["video"] = self.model.model.get_video_features(*video, return_dict=True)
        labels = torch.full_like(ids, Modality.TEXT)
        labels[ids == config.video_token_id] = Modality.VIDEO
        if self.hears:
            labels[ids == config.audio_token_id] = Modality.AUDIO
        # Both screenshots share one placeholder; the current one is the later run.
        slots, count = (ids == config.image_token_id).nonzero()[:, 0], len(seen[-1].pooler_output[0])
        labels[slots[:-count]], labels[slots[-count:]] = Modality.HISTORY, Modality.SCREEN
        grid = slots[-count:].view(
            int(prepared.pictures[-1].shape[1]) // config.vision_config.spatial_merge_size, -1
        )
        return self.intercept(lambda: self.model(**batch, mm_encoder_outputs=encoded), ids, labels, grid)

    @cachedmethod(attrgetter("recent"), lambda _, picture: picture.digest)
    def _see(self, picture: Picture) -> Any:
        on_device = picture.pixels.to(self.device), picture.shape[None].to(self.device)
        output = self.model.model.get_image_features(*on_device, return_dict=True)
        output.last_hidden_state = output.last_hidden_state[:0].clone()  # large, and of no further use
        return output


class Qwen3VL(QwenVL):
    def video_options(self, count: int, rate: float) -> dict[str, Any]:
        """Its limit is on all frames together."""
        return super().video_options(count, rate) | {"size": _area(count * self.inputs.frame_pixels)}


class QwenOmni(QwenVL):
    hears = True
    model_class = hf.Qwen2_5OmniThinkerForConditionalGeneration
    processor_class = hf.Qwen2_5OmniProcessor
    tag = "<|vision_bos|>{}<|vision_eos|>"

    def video_options(self, count: int, rate: float) -> dict[str, Any]:
        return {"size": _area(self.inputs.frame_pixels), "fps": rate}


class Qwen3Omni(QwenOmni):
    model_class = hf.Qwen3OmniMoeThinkerForConditionalGeneration
    processor_class = hf.Qwen3OmniMoeProcessor
    tag = QwenVL.tag


def _digest(*tensors: Tensor) -> bytes:
    return b"".join(
        hashlib.sha256(own.contiguous().view(torch.uint8).numpy().data).digest() for own in tensors
    )


def _joined(outputs: list[Any]) -> Any:
    """The tower's outputs for single pictures, as if it had seen them together."""
    fields = {"pooler_output": [output.pooler_output[0] for output in outputs]}
    if "deepstack_features" in outputs[0]:
        layers = zip(*(output.deepstack_features for output in outputs), strict=True)
        fields["deepstack_features"] = [[features[0] for features in layer] for layer in layers]
    return type(outputs[0])(last_hidden_state=outputs[0].last_hidden_state, **fields)


def _area(pixels: int) -> dict[str, int]:
    """Despite their names, both of these limits are areas."""
    return {"shortest_edge": MIN_PIXELS, "longest_edge": pixels}
