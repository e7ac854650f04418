"""What a sound adds to its background, straight from the samples.

A model's pooled states blur a short cue with the music behind it, and change with the window's length.
"""

import torch
from torch import Tensor
from transformers.audio_utils import mel_filter_bank

from focusgui.core.media import SAMPLE_RATE, Sound

BANDS = 16
SPECTRUM = 5 * BANDS
WINDOW, HOP = 512, 160  # samples: 32 ms, every 10 ms
FLOOR = 1e-2  # power below which a band is as good as silent
_MEL = torch.tensor(mel_filter_bank(WINDOW // 2 + 1, BANDS, 0, SAMPLE_RATE / 2, SAMPLE_RATE)).float().T


def summarise(sound: Sound | None) -> Tensor:
    """For each band: its peak and mean above the background, its sharpest rise and fall, and its unrest."""
    if sound is None or len(sound) < WINDOW:
        return torch.zeros(SPECTRUM)
    waves = torch.stft(
        torch.tensor(sound).float(), WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True
    )
    levels = (_MEL @ waves.abs().square() + FLOOR).log()  # (BANDS, frames)
    levels = levels - levels.quantile(0.1, 1, keepdim=True)
    steps = levels.diff(dim=1)
    return torch.cat(
        [levels.amax(1), levels.mean(1), steps.relu().amax(1), (-steps).relu().amax(1), steps.abs().mean(1)]
    )
