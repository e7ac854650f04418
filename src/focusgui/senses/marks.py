"""Sounds that recur exactly, such as an app's chime, found under music and speech by their phase.

A mark is 0.3 s of such a sound. Its examples are lined up to the sample and averaged, which cancels what
played behind them. It is scaled so that its match with a new sound is 1 where the sound is as in those.
"""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, fft
from torch.nn import functional as F

from focusgui.core.media import SAMPLE_RATE, Sound

WINDOW, HOP = 512, 128  # samples
PAST = 40  # hops over which a pitch's background is measured
CONTEXT = (PAST + 8) * HOP  # samples before a sound that `whitened` needs
LENGTH, LEAD = 36 * HOP, 2 * HOP  # of a mark, and of its part before the onset
FLOOR = 1e-3  # power below which a pitch is as good as silent
MATCH = 0.75
RIVALRY = 6 * HOP  # of marks that match this close together, only the best counts
REST = SAMPLE_RATE // 2  # without a match, before a mark counts again
LEAST_EXAMPLES, MOST_MARKS, MOST_ONSETS, NEIGHBOURS = 3, 96, 5, 12
VAGUE = 1.7  # the norm from which a mark matches so weakly that a better one may stand in its place
CLEAR = 1.4  # times by which a mark must match its examples better than chance


def _spectrum(sound: Tensor) -> Tensor:
    return torch.stft(sound, WINDOW, HOP, window=torch.hann_window(WINDOW), return_complex=True)


def _wave(spectrum: Tensor, length: int) -> Tensor:
    return torch.istft(spectrum, WINDOW, HOP, window=torch.hann_window(WINDOW), length=length)


def whitened(sound: Sound) -> Tensor:
    """Every pitch that has just risen is equally loud, and those that were there before are fainter."""
    spectrum = _spectrum(torch.tensor(sound))
    levels = spectrum.abs()
    sums = F.pad(levels, (PAST + 3, 0)).cumsum(1)
    past = (sums[:, PAST:-3] - sums[:, : -PAST - 3]) / PAST
    return _wave(spectrum * (levels.square() + 4 * past.square() + FLOOR).rsqrt(), len(sound))


def _matches(sounds: Tensor, marks: Tensor) -> Tensor:
    """At each start. The envelope is taken, so that a shift by part of a sample does not matter."""
    size = 4096 * -(-sounds.shape[-1] // 4096)
    waves = fft.ifft(fft.rfft(sounds, size) * fft.rfft(marks, size).conj(), size)
    return 2 * torch.view_as_real(waves[..., : sounds.shape[-1] - LENGTH + 1]).square().sum(-1).sqrt()


class Listener:
    """Hears marks (K, LENGTH) in a stream. How the stream is cut into pieces does not matter."""

    def __init__(self, marks: Tensor) -> None:
        self.marks, self.tail = marks, np.zeros(CONTEXT, np.float32)
        self.done = 0  # samples at which a mark has been looked for
        self.last = [-REST] * len(marks)  # where each one last matched

    def hear(self, sound: Sound) -> list[tuple[float, int]]:
        """When each mark began, in seconds of the stream, and its number."""
        self.tail = np.concatenate([self.tail, sound])
        count = (len(self.tail) - CONTEXT - RIVALRY - LENGTH - WINDOW // 2) // HOP
        if count < 1 or not len(self.marks):
            self.tail = self.tail[-SAMPLE_RATE:]
            return []
        matches = F.max_pool1d(_matches(whitened(self.tail)[CONTEXT - RIVALRY :], self.marks), HOP)
        explained = (matches > MATCH) * matches / self.marks.norm(dim=1, keepdim=True)
        rivals = F.max_pool1d(explained.amax(0, True), 2 * RIVALRY // HOP + 1, 1)[:, :count]
        own = explained[:, RIVALRY // HOP :][:, :count]
        heard = []
        for hop, mark in ((own > 0) & (own >= rivals)).T.nonzero().tolist():
            if (at := self.done + hop * HOP) - self.last[mark] >= REST:
                heard.append((at / SAMPLE_RATE, mark))
            self.last[mark] = at
        self.tail, self.done = self.tail[count * HOP :], self.done + count * HOP
        return heard


def discover(sounds: Sequence[Sound], likeness: np.ndarray) -> Tensor:
    """The marks (K, LENGTH) that several of these equally long sounds have. Their first `CONTEXT` is skipped.

    A sound is compared with those that are most like it by `likeness` (N, N). Music has marks too, such as
    a drum, so a sound is searched until it has one that few others have.
    """
    marks, explained = list[Tensor](), set[int]()
    whites = [F.pad(whitened(own)[CONTEXT:-WINDOW], (0, LENGTH // 2)) for own in sounds]
    taken = [list[int]() for _ in whites]  # where each has a mark already
    for seed, white in enumerate(whites if len(whites) >= LEAST_EXAMPLES else ()):
        rows = [seed, *(row for row in np.argsort(-likeness[seed]) if row != seed)][:NEIGHBOURS]
        group = torch.stack([whites[row] for row in rows])
        for start in () if seed in explained else _onsets(white):
            free = all(abs(start - other) > LENGTH // 2 for other in taken[seed])
            if free and len(marks) < MOST_MARKS and (mark := _grown(group, start)) is not None:
                marks.append(mark)
                hits = [F.max_pool1d(_matches(own, mark)[None], HOP)[0] > MATCH for own in whites]
                for own, hit in zip(taken, hits, strict=True) if mark.norm() < VAGUE else ():
                    own.extend((HOP * hit.nonzero()[:, 0]).tolist())
                having = {row for row, hit in enumerate(hits) if hit.any()}
                explained |= having if len(having) < len(whites) / 5 else set()
    return torch.stack(marks) if marks else torch.zeros(0, LENGTH)


def _onsets(white: Tensor) -> list[int]:
    """In time order, the starts of the stretches at which the most pitches rise."""
    risen = _spectrum(white).abs().pow(6).sum(0).sqrt()
    rises = (risen[3:] - risen[:-3])[: (len(white) - LENGTH) // HOP + 2]
    peaks = rises * (rises == F.max_pool1d(rises[None], 21, 1, 10)[0])
    hops = [hop for hop in peaks.topk(MOST_ONSETS).indices.tolist() if peaks[hop] > 0.1]
    return sorted(min(max(0, (hop + 2) * HOP - LEAD), len(white) - LENGTH) for hop in hops)


def _grown(group: Tensor, start: int) -> Tensor | None:
    """A mark from one stretch of the first sound, by adding the sounds that match best or stand first."""
    spectrum, prior = _spectrum(group[0, start : start + LENGTH]), torch.linspace(2, 0.5, len(group))
    marks = F.normalize(_wave(spectrum * spectrum.abs() ** 6, LENGTH), dim=0).repeat(len(group), 1)
    rows = [0]
    for wanted in (LEAST_EXAMPLES, 5, 5, len(group)):
        matches = _matches(group, marks)  # an example is matched by the others alone
        heights, peaks = matches.max(1)
        if len(rows) == 1:
            peaks[0], later = start, 0
            rows += (1 + (heights * prior)[1:].topk(wanted - 1).indices).tolist()
        else:
            best = (heights * prior).argsort(descending=True)[:wanted]
            rows = best[heights[best] > 0.55 * heights[best[:LEAST_EXAMPLES]].median()].tolist()
            # Played backwards it has the same pitches, so before the sound itself it shows what chance gives.
            before = torch.arange(matches.shape[1]) < peaks[:, None] - LENGTH
            strength, chance = heights[rows].median(), (_matches(group, marks.flip(1)) * before).max()
            if len(rows) < LEAST_EXAMPLES or strength < (CLEAR if wanted == len(group) else 0.7) * chance:
                return None
            later = max(0, int((marks[-1].square().cumsum(0) < 0.01).sum()) - LEAD) * (wanted < len(group))
        examples = [_cut(group[row], int(peaks[row]), marks[-1], later) for row in rows]
        marks[:] = mark = _shared(spectra := _spectrum(torch.stack(examples)))
        for number, row in enumerate(rows):
            marks[row] = _shared(spectra[torch.arange(len(rows)) != number])
    return mark / strength


def _cut(white: Tensor, peak: int, mark: Tensor, later: int) -> Tensor:
    """The envelope's peak is broad; within it, the waves must agree."""
    near = F.pad(white, (HOP, 2 * LENGTH))[peak:].unfold(0, LENGTH, 1)
    return near[int((near[: 2 * HOP].contiguous() @ mark).argmax()) + later]


def _shared(spectra: Tensor) -> Tensor:
    """The mean of aligned examples, as far as their phases agree. Its norm is 1."""
    mean, count = spectra.mean(0), len(spectra)
    powers = torch.stack([mean.abs().square(), spectra.abs().square().mean(0)])
    together, apart = F.avg_pool2d(powers, 3, 1, 1)
    agreement = ((count * together / (apart + FLOOR) - 1) / max(1, count - 1)).relu()
    return F.normalize(_wave(mean * agreement.square(), LENGTH), dim=0)
