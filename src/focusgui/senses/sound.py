"""A sound as a few short stretches in time order: those that stand out most from its background."""

from functools import cache

import numpy as np
import torch
lazy from transformers.audio_utils import mel_filter_bank

from focusgui.core.media import SAMPLE_RATE, Sound

BANDS, SLOTS = 16, 8
WINDOW, HOP = 512, 160  # samples: 32 ms, every 10 ms
LENGTH = 64  # hops of a stretch
MOST_STRETCHES = 6
FLOOR = 1e-2  # power below which a band is as good as silent
LEAST_RISE = 1.5  # in log power
STRETCH = 3 * BANDS + SLOTS + 1


@cache
def _mel() -> torch.Tensor:
    return torch.tensor(mel_filter_bank(WINDOW // 2 + 1, BANDS, 0, SAMPLE_RATE / 2, SAMPLE_RATE)).float().T


def stretches(sound: Sound) -> tuple[np.ndarray, np.ndarray]:
    """How each one sounds (n, STRETCH), and how many seconds ago it started and ended (n, 2)."""
    padded = torch.tensor(np.pad(sound, (0, max(0, WINDOW - len(sound))))).float()
    waves = torch.stft(padded, WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True)
    levels = (_mel() @ waves.abs().square() + FLOOR).log().numpy()  # (BANDS, hops)
    hops = levels.shape[1]
    levels = np.pad((levels - np.quantile(levels, 0.1, 1, keepdims=True)).clip(0), [(0, 0), (0, LENGTH)])
    loudness, starts = levels.max(0), list[int]()
    left = loudness.copy()
    while len(starts) < MOST_STRETCHES and left.max() > LEAST_RISE:
        first = max(0, int(left.argmax()) - LENGTH // 2)
        start = first + int((left[first:] > left.max() / 2).argmax())  # its onset
        starts.append(start)
        left[max(0, start - LENGTH // 4) : start + LENGTH] = 0
    rows = [_describe(levels[:, start : start + LENGTH]) for start in sorted(starts)]
    ago = (hops - np.sort(starts)[:, None] - [0, LENGTH]).clip(0) * HOP / SAMPLE_RATE
    return np.array(rows, np.float32).reshape(-1, STRETCH), ago.astype(np.float32)


def _describe(levels: np.ndarray) -> np.ndarray:
    """Each band's peak, mean and unrest; the course of its loudness; and how loud it is."""
    own = levels / levels.max()
    course = own.max(0).reshape(SLOTS, -1).mean(1)
    return np.concatenate(
        [own.max(1), own.mean(1), 8 * np.abs(np.diff(own)).mean(1), course, [levels.max() / 10]]
    )
