"""Any other vision-language model of transformers, through its chat template. Frames go in as pictures."""

from typing import Any

import torch
from PIL import Image
from torch import Tensor

from focusgui.backbones.base import Backbone, Media, Modality, continued
from focusgui.core.errors import FocusError
from focusgui.core.media import within
from focusgui.core.observation import Observation

_MARK = "\ue000"  # stands for content while the template is taken apart


class Native(Backbone):
    has_grid = False  # crops, tiles and resamplers differ from model to model
    fast_kernels = False
    proven = False

    def template(self, system: str) -> tuple[str, str]:
        def turn(role: str, *parts: str | None) -> dict[str, Any]:
            content = [{"type": "text", "text": part} if part else {"type": "image"} for part in parts]
            return {"role": role, "content": content}

        def split(*turns: dict[str, Any], asking: bool = True) -> list[str]:
            return self.processor.apply_chat_template(list(turns), add_generation_prompt=asking).split(_MARK)

        if not self.processor.chat_template:
            raise FocusError(f"{self.name} has no chat template; use a model that was tuned on instructions")
        # Not every template has a system turn, so the system prompt opens the user's.
        opening, closing = split(turn("user", _MARK))
        self.placeholder = split(turn("user", None, _MARK))[0].removeprefix(opening)
        ending = self.markup(split(turn("user", "Hello"), turn("assistant", _MARK), asking=False)[1])
        stops = (self.tokenizer.added_tokens_decoder.get(token) for token in ending)
        self.stop_token = next((str(token) for token in stops if token), self.tokenizer.eos_token)
        return f"{opening}{system}\n", closing

    def process(self, text: str, images: list[Image.Image]) -> dict[str, Any]:
        batch = self.processor(text=text, images=images, add_special_tokens=False, return_tensors="pt")
        return dict(batch.to(self.device, self.dtype))

    def process_all(self, seen: Observation) -> dict[str, Any]:
        pictures = self.pictures_of(seen)
        text = self.opening + "".join(label + self.placeholder for label, *_ in pictures)
        return self.process(text, [within(image, pixels) for _, image, pixels, _ in pictures])

    def own_forward(self, seen: Observation, following: Tensor) -> Any:
        return self.model(**continued(self.process_all(seen), following))

    def embed_media(self, observation: Observation) -> Media:
        batch, slot = self.process_all(observation), self.model.config.image_token_id
        kinds = []
        for _, image, pixels, kind in self.pictures_of(observation):
            alone = self.process(self.placeholder, [within(image, pixels)])["input_ids"]
            kinds += [kind] * int((alone == slot).sum())
        ids = batch["input_ids"][0]
        labels = torch.full_like(ids, Modality.TEXT)
        labels[ids == slot] = ids.new_tensor(kinds)
        return self.intercept(lambda: self.model(**batch), ids, labels)
