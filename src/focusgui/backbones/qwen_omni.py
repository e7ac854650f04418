"""The Thinker of Qwen2.5-Omni."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from transformers import Qwen2_5OmniProcessor, Qwen2_5OmniThinkerForConditionalGeneration

from focusgui.backbones.base import Backbone, Media, Modality
from focusgui.media import SAMPLE_RATE
from focusgui.observation import Observation
from focusgui.prompt import HISTORY_LABEL

IMAGE = "<|vision_bos|><|IMAGE|><|vision_eos|>"
VIDEO = "<|vision_bos|><|VIDEO|><|vision_eos|>"
AUDIO = "<|audio_bos|><|AUDIO|><|audio_eos|>"
MIN_SAMPLES = SAMPLE_RATE // 10  # the audio tower fails on a few hundred samples
MIN_PIXELS = 56 * 56


class QwenOmni(Backbone):
    hears = True
    stop_token = "<|im_end|>"
    model_class = Qwen2_5OmniThinkerForConditionalGeneration
    processor_class = Qwen2_5OmniProcessor

    def template(self, system: str) -> tuple[str, str]:
        return (
            f"<|im_start|>system\n{system}<|im_end|>\n<|im_start|>user\n",
            "<|im_end|>\n<|im_start|>assistant\n",
        )

    def process(self, seen: Observation) -> Any:
        """The processor's tensors. Sound is a clip of its own, never interleaved with the video."""
        inputs, text, images = self.inputs, self.opening, []
        options: dict[str, Any] = {}
        if (earlier := seen.history_screenshot) is not None:
            # One call takes one size limit, so the smaller budget is applied beforehand.
            scale = (inputs.history_pixels / (earlier.width * earlier.height)) ** 0.5
            if scale < 1 and inputs.history_pixels < inputs.screen_pixels:
                earlier = earlier.resize(
                    (max(1, int(earlier.width * scale)), max(1, int(earlier.height * scale)))
                )
            text += HISTORY_LABEL + IMAGE
            images.append(earlier)
        if seen.clip is not None:
            frames, rate = seen.clip.last(inputs.seconds).sample(inputs.frames)
            text += VIDEO
            # Left unsaid, the rate is taken as 2 and the size is the processor's own.
            video = {"fps": rate, "do_sample_frames": False, "size": _area(inputs.frame_pixels)}
            options |= {
                "videos": [np.array([frame.convert("RGB") for frame in frames])],
                "videos_kwargs": video,
            }
        if seen.sound is not None:
            sound = seen.sound[-round(inputs.seconds * SAMPLE_RATE) :]
            text += AUDIO
            options["audio"] = [np.pad(sound, (0, max(0, MIN_SAMPLES - len(sound))))]
        return self.processor(
            text=text + IMAGE,
            images=[*images, seen.screenshot],
            images_kwargs={"size": _area(inputs.screen_pixels)},
            return_tensors="pt",
            **options,
        )

    def embed_media(self, observation: Observation) -> Media:
        batch, thinker, config = self.process(observation), self.model.model, self.model.config
        patches = batch.pixel_values.split(batch.image_grid_thw.prod(-1).tolist())
        batch = batch.to(self.device)
        ids = batch.input_ids[0]
        embeds, labels = self.embed_tokens(ids), torch.full_like(ids, Modality.TEXT)

        def place(where: Tensor, features: Tensor, kind: Modality) -> None:
            embeds[where], labels[where] = features.to(embeds), kind

        images = [
            self.pictures.get(pixels, partial(self._see, pixels, shape))
            for pixels, shape in zip(patches, batch.image_grid_thw, strict=True)
        ]
        # Both screenshots share one placeholder; the current one is the later run.
        slots = (ids == config.image_token_id).nonzero()[:, 0].split([len(image) for image in images])
        if len(images) == 2:
            place(slots[0], images[0], Modality.HISTORY)
        place(slots[-1], images[-1], Modality.SCREEN)
        if observation.clip is not None:
            video = thinker.get_video_features(batch.pixel_values_videos, batch.video_grid_thw)
            place(ids == config.video_token_id, video.pooler_output[0], Modality.VIDEO)
        mel_frames = None
        if observation.sound is not None:
            audio = thinker.get_audio_features(
                batch.input_features.to(self.dtype), batch.feature_attention_mask
            )
            place(ids == config.audio_token_id, audio.last_hidden_state, Modality.AUDIO)
            mel_frames = batch.feature_attention_mask.sum(-1)
        positions, _ = thinker.get_rope_index(
            batch.input_ids,
            batch.image_grid_thw,
            batch.get("video_grid_thw"),
            batch.attention_mask,
            False,
            mel_frames,
            batch.get("video_second_per_grid"),
        )
        rows = int(batch.image_grid_thw[-1, 1]) // config.vision_config.spatial_merge_size
        return Media(ids, embeds, positions[:, 0], labels, slots[-1].view(rows, -1))

    def _see(self, pixels: Tensor, shape: Tensor) -> Tensor:
        return self.model.model.get_image_features(pixels.to(self.device), shape[None]).pooler_output[0]


def _area(pixels: int) -> dict[str, int]:
    """Despite their names, both of these limits are areas."""
    return {"shortest_edge": MIN_PIXELS, "longest_edge": pixels}
