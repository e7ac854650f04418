"""Sounds that recur exactly, such as an app's chime, heard under music and speech.

A mark is the first 0.3 s of such a sound, as (2, LENGTH). The first row is a filter that proposes moments,
where its match passes 1. The second is the sound, which must cancel there by a score as high as its norm.
"""

import numpy as np
import torch
from torch import Tensor, fft
from torch.nn import functional as F

from focusgui.core.media import SAMPLE_RATE, Sound
from focusgui.senses.cancelling import LENGTH, WINDOW, cancelled, cells, power

HOP = 128  # samples
PAST = 40  # hops over which a pitch's background is measured
CONTEXT = (PAST + 8) * HOP  # samples before a sound that `whitened` needs
FLOOR = 1e-3  # power below which a pitch is as good as silent
RIVALRY = 6 * HOP  # of rivals that match this close together, only the best counts
ALIKE = 0.4  # the cosine of two marks' spectra from which they are rivals
REST = SAMPLE_RATE // 2  # without a match, before a mark counts again


def rising(sound: Tensor) -> tuple[Tensor, Tensor]:
    """Its spectrogram by hops, and each cell's mean level in the moments before."""
    spectrum = torch.stft(sound, WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True)
    sums = F.pad(spectrum.abs(), (PAST + 3, 0)).cumsum(1)
    return spectrum, (sums[:, PAST:-3] - sums[:, : -PAST - 3]) / PAST


def whitened(sound: Tensor) -> Tensor:
    """Every pitch that has just risen is equally loud, and those that were there before are fainter."""
    spectrum, past = rising(sound)
    spectrum = spectrum * (spectrum.abs().square() + 4 * past.square() + FLOOR).rsqrt()
    return torch.istft(spectrum, WINDOW, HOP, window=torch.hann_window(WINDOW), length=len(sound))


def peaks(whites: Tensor, filters: Tensor) -> tuple[Tensor, Tensor]:
    """For each hop, the best match and its sample. It is 0 where a hop nearby has a better one."""
    size = 4096 * -(-whites.shape[-1] // 4096)
    # The envelope is taken, so that a shift by part of a sample does not matter.
    waves = fft.ifft(fft.rfft(whites, size) * fft.rfft(filters, size).conj(), size)
    matches = torch.view_as_real(waves[..., : whites.shape[-1] - LENGTH + 1]).square()
    best, samples = F.max_pool1d(matches[..., 0] + matches[..., 1], HOP, return_indices=True)
    return 2 * best.sqrt() * (best == F.max_pool1d(best, 5, 1, 2)), samples


def scores(sound: Tensor, white: Tensor, marks: Tensor) -> Tensor:
    """(marks, hops): how well each cancels from there on, or 0 if not well enough."""
    matches, samples = peaks(white, marks[:, 0])
    found, known = torch.zeros_like(matches), cells(marks[:, 1])
    for piece in (matches > 1).nonzero().split(64):
        if len(piece):
            rows, hops = piece.T
            found[rows, hops] = cancelled(
                cells(sound.unfold(0, LENGTH, 1)[samples[rows, hops]]), known[rows]
            )[0]
    return found * (found > marks[:, 1].norm(dim=1, keepdim=True))


class Listener:
    """Hears marks (K, 2, LENGTH) in a stream. How the stream is cut into pieces does not matter."""

    def __init__(self, marks: Tensor) -> None:
        self.marks, self.tail = marks, np.zeros(CONTEXT, np.float32)
        spectra = F.normalize(power(cells(marks[:, 1])).sum(-1).sqrt()) if len(marks) else torch.zeros(0, 0)
        self.rivals = spectra @ spectra.T > ALIKE
        self.done = 0  # samples at which a mark has been looked for
        self.last = [-REST] * len(marks)  # where each one last matched

    def hear(self, sound: Sound) -> list[tuple[float, int]]:
        """When each mark began, in seconds of the stream, and its number."""
        self.tail = np.concatenate([self.tail, sound])
        count = (len(self.tail) - CONTEXT - RIVALRY - LENGTH - WINDOW // 2) // HOP
        if count < 1 or not len(self.marks):
            self.tail = self.tail[-SAMPLE_RATE:]
            return []
        tail, start, heard = torch.tensor(self.tail), CONTEXT - RIVALRY, []
        found = scores(tail[start:], whitened(tail)[start:], self.marks)
        rivals = torch.stack([found[own].amax(0) for own in self.rivals])
        rivals = F.max_pool1d(rivals, 2 * RIVALRY // HOP + 1, 1)[:, :count]
        own = found[:, RIVALRY // HOP :][:, :count]
        for hop, mark in ((own > 0) & (own >= rivals)).T.nonzero().tolist():
            if (at := self.done + hop * HOP) - self.last[mark] >= REST:
                heard.append((at / SAMPLE_RATE, mark))
            self.last[mark] = at
        self.tail, self.done = self.tail[count * HOP :], self.done + count * HOP
        return heard
