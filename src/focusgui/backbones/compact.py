"""SmolVLM2, given ears by Whisper."""

import math
from typing import Any

import torch
from PIL import Image
from torch import Tensor
from transformers import SmolVLMForConditionalGeneration, SmolVLMProcessor
from transformers.modeling_outputs import BaseModelOutputWithPooling

from focusgui.backbones.base import Backbone, Media, Modality, cut, tiled_grid
from focusgui.backbones.recent import remembered
from focusgui.core.observation import Observation

MAX_TILES = 6  # along one side: the vocabulary's tags end at <row_6_col_6>


class Compact(Backbone):
    stop_token = "<end_of_utterance>"
    model_class = SmolVLMForConditionalGeneration
    processor_class = SmolVLMProcessor

    def __init__(self, name: str, model: Any, *others: Any) -> None:
        super().__init__(name, model, *others)
        vision = model.config.vision_config
        self.largest_tile = vision.image_size
        self.cell = vision.patch_size * model.config.scale_factor  # pixels along one token's side

    def template(self, system: str) -> tuple[str, str]:
        return f"<|im_start|>System: {system}<end_of_utterance>\nUser:", "<end_of_utterance>\nAssistant:"

    def embed_media(self, observation: Observation) -> Media:
        text, features, kinds = self.opening, list[Tensor](), []
        for label, image, pixels, kind in self.pictures_of(observation):
            rows, columns, tiles = self.tiles(image, pixels)
            side = tiles[0].width // self.cell
            text += label + _tags(rows, columns, side**2)
            features += map(self.see, tiles)
            kinds += [kind] * (len(tiles) * side**2)
        ids = torch.tensor(self.markup(text), device=self.device)
        visual = ids == self.model.config.image_token_id
        embeds, labels = self.embed_tokens(ids), torch.full_like(ids, Modality.TEXT)
        embeds[visual], labels[visual] = torch.cat(features), ids.new_tensor(kinds)
        grid = tiled_grid(labels, rows, columns, side)  # the screenshot came last
        return Media(ids, embeds, torch.arange(len(ids), device=self.device), labels, grid, embeds[None][:0])

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        """It takes tiles of one size a call, so each goes through its tower first."""
        tiles = (
            tile for _, image, pixels, _ in self.pictures_of(seen) for tile in self.tiles(image, pixels)[2]
        )
        features = list(map(self.see, tiles))
        ids = torch.cat([self.embed_media(seen).ids, following])[None]
        return self.model(
            ids, mm_encoder_outputs={"image": BaseModelOutputWithPooling(pooler_output=features)}
        )

    def tiles(self, image: Image.Image, pixels: int) -> tuple[int, int, list[Image.Image]]:
        """Rows, columns, and square tiles within the budget.

        The stock processor makes every picture 512-pixel tiles, adds an overview, and has no budget.
        The vision tower takes any smaller square too.
        """
        aspect = max(image.size) / min(image.size)
        short = min(max(1, round(math.sqrt(pixels / aspect) / self.largest_tile)), MAX_TILES)
        long = min(round(short * aspect), MAX_TILES)
        side = int(math.sqrt(pixels / (short * long))) // self.cell * self.cell
        side = min(max(side, self.cell), self.largest_tile)
        rows, columns = (long, short) if image.height > image.width else (short, long)
        return rows, columns, cut(image, rows, columns, side, Image.Resampling.LANCZOS)

    @remembered
    def see(self, tile: Image.Image) -> Tensor:
        as_is = {"do_resize": False, "do_image_splitting": False, "return_tensors": "pt"}
        pixels = self.processor.image_processor([tile], max_image_size={"longest_edge": tile.width}, **as_is)
        features = self.model.model.get_image_features(pixels.pixel_values.to(self.device))
        return features.pooler_output[0].to(self.device)


def _tags(rows: int, columns: int, tokens: int) -> str:
    """The placeholders for a tiled picture, as the model saw them in training."""
    fence = "<fake_token_around_image>"
    lines = (
        "".join(f"{fence}<row_{row + 1}_col_{column + 1}>{'<image>' * tokens}" for column in range(columns))
        for row in range(rows)
    )
    return "\n".join(lines) + fence
