"""Find the marks that several sounds share: guess from one, line the others up, and keep what cancels."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from focusgui.core.media import Sound
from focusgui.senses.cancelling import (
    LENGTH,
    TINY,
    cancelled,
    cells,
    common,
    partly_cancelled,
    peak,
    power,
    wave,
)
from focusgui.senses.marks import CONTEXT, FLOOR, HOP, RIVALRY, peaks, rising, scores, whitened

LEAST_EXAMPLES, MOST_MARKS, MOST_ONSETS, NEIGHBOURS = 3, 96, 5, 12
LEAD = 2 * HOP  # of a mark, before the onset
CHANCE = 65  # the score that a note or vowel of the right pitch may reach
PAIRED = 8  # the partial score from which two sounds may share something
SAME = 0.65  # of the examples' usual score, that a further one must reach; like sounds share a note
SHARE = 0.55  # and that a mark must reach later
AMPLE = 400  # a score that only the same sound gives, however much else plays
APT = 0.5  # of the likeness of the most alike sounds, that those with a mark must have
TRIES = 3  # moments in each sound


def discover(sounds: Sequence[Sound], likeness: np.ndarray) -> Tensor:
    """The marks (K, 2, LENGTH) that several of these equally long sounds have, after their first `CONTEXT`.

    A sound is compared with those that are most like it by `likeness` (N, N). Music has marks too, such as
    a drum, so only those are kept that like sounds have.
    """
    padded = [F.pad(torch.tensor(own), (0, LENGTH // 2)) for own in sounds]
    plain, whites = (torch.stack(list(own))[:, CONTEXT:] for own in (padded, map(whitened, padded)))
    marks, places = [torch.zeros(0, 2, LENGTH)], list[Tensor]()  # each one's are (sounds, hops)
    for seed, sound in enumerate(padded if len(sounds) >= LEAST_EXAMPLES else ()):
        rows = [seed, *(row for row in np.argsort(-likeness[seed]) if row != seed)][:NEIGHBOURS]
        for start, past in _onsets(sound):
            near = slice(max(0, start - LENGTH // 2) // HOP, (start + LENGTH // 2) // HOP)
            if len(places) == MOST_MARKS or any(own[seed, near].any() for own in places):
                continue
            if (mark := _grown(plain[rows], whites[rows], start, past)) is not None:
                hits = torch.cat([scores(*own, mark[None]) for own in zip(plain, whites, strict=True)]) > 0
                if _apt(likeness[seed], seed, hits) and not any(_twins(hits, own) for own in places):
                    marks.append(mark[None])
                    places.append(hits)
    return torch.cat(marks)


def _apt(likeness: np.ndarray, seed: int, hits: Tensor) -> bool:
    """Whether the other sounds that have a mark are those like its first."""
    others, needed = np.arange(len(likeness)) != seed, LEAST_EXAMPLES - 1
    having = np.sort(likeness[others & hits.any(1).numpy()])
    least = APT * np.sort(likeness[others])[-needed:].mean()
    return len(having) >= needed and min(having[-needed], 2 * having.mean()) >= least


def _twins(first: Tensor, second: Tensor) -> bool:
    """Whether two marks come at the same moments. As rivals, each would get only some of them."""
    near = F.max_pool1d(second.float(), 2 * RIVALRY // HOP + 1, 1, RIVALRY // HOP) > 0
    return bool((first & near).any(1).sum() > 0.6 * (first | second).any(1).sum())


def _newness(powers: Tensor, past: Tensor) -> Tensor:
    """Near 1 for a cell that has just risen far above its pitch's level before, and else near 0."""
    return (powers / (powers + 4 * past.square() + FLOOR)) ** 3


def _onsets(sound: Tensor) -> list[tuple[int, Tensor]]:
    """In time order, where the most pitches rise or the most power does, and each pitch's level before."""
    spectrum, past = (own[:, CONTEXT // HOP :] for own in rising(sound))
    levels, last = power(spectrum), (len(sound) - CONTEXT - LENGTH) // HOP - 1
    new, hops = _newness(levels, past), list[int]()
    for risen in new.sum(0).sqrt(), (new * levels).sum(0).sqrt():
        rises = (risen[3:] - risen[:-3])[:last]
        tops = (rises * (rises == F.max_pool1d(rises[None], 21, 1, 10)[0])).topk(MOST_ONSETS)
        hops += [
            hop
            for hop in tops.indices[tops.values > 0.01].tolist()
            if all(abs(hop - own) > 4 for own in hops)
        ]
    return [((hop + 2) * HOP - LEAD, past[:, hop, None]) for hop in sorted(hops)]


def _moments(sounds: Tensor, whites: Tensor, known: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Where each sound best matches a filter, (sounds, TRIES): the match, its sample and the stretch."""
    matches, samples = peaks(whites, known)
    best, hops = matches.topk(TRIES)
    return best, (starts := samples.gather(1, hops)), _cut(sounds, starts)


def _cut(sounds: Tensor, starts: Tensor) -> Tensor:
    stretches = F.pad(sounds, (0, LENGTH)).unfold(1, LENGTH, 1)[torch.arange(len(sounds))[:, None], starts]
    return cells(stretches.flatten(0, 1)).unflatten(0, starts.shape)


def _filter(known: Tensor) -> Tensor:
    """Its faint cells count for more than they do in the sound."""
    return F.normalize(wave(known * (power(known) + 0.01 * peak(power(known))) ** -0.25), dim=-1)


def _guess(sounds: Tensor, whites: Tensor, start: int, past: Tensor, prior: Tensor) -> Tensor | None:
    """What one stretch of the first sound shares with the two others that cancel it best."""
    seed = cells(sounds[0, start : start + LENGTH])
    own = power(seed)
    new, tries = _newness(own, past), []
    # A rich sound stands out by its many pitches. A soft chime has one or two, and stands out by their power.
    for weights in new, new * own / peak(new * own):
        *_, heard = _moments(sounds[1:], whites[1:], wave(seed * weights * (own + TINY).rsqrt()))
        score, gain = partly_cancelled(heard, seed, weights)
        tries.append((score, heard / (gain + TINY)))
    score, examples = (torch.cat(own, 1) for own in zip(*tries, strict=True))
    score, best = score.max(1)
    rows = (score.clamp(max=3 * PAIRED) * prior[1:]).topk(LEAST_EXAMPLES - 1).indices
    return common(torch.cat([seed[None], examples[rows, best[rows]]])) if score[rows].min() > PAIRED else None


def _grown(sounds: Tensor, whites: Tensor, start: int, past: Tensor) -> Tensor | None:
    """A mark from one stretch of the first sound, by adding the sounds that cancel best or stand first."""
    prior = torch.linspace(2, 0.5, len(sounds))
    if (known := _guess(sounds, whites, start, past, prior)) is None:
        return None
    for wanted in (5, 5, len(sounds)):
        matches, starts, heard = _moments(sounds, whites, _filter(known))
        score, gain = cancelled(heard, known)
        score, best = score.max(1)
        rows = (score.clamp(max=float(score[0])) * prior).argsort(descending=True)[:wanted]
        rows = rows[score[rows] > max(CHANCE / 2, SAME * float(score[rows[:LEAST_EXAMPLES]].median()))]
        if len(rows) < LEAST_EXAMPLES or 0 not in rows:
            return None
        energy = wave(known).square().cumsum(0)
        later = max(0, int((energy < 0.01 * energy[-1]).sum()) - LEAD) * (wanted < len(sounds))
        examples = _cut(sounds[rows], starts[rows, best[rows], None] + later)[:, 0] / gain[rows, best[rows]]
        known = common(examples)
    # An example is judged by the others alone.
    others = torch.stack([common(examples[torch.arange(len(rows)) != row]) for row in range(len(rows))])
    if (usual := float(cancelled(examples, others)[0].median())) < CHANCE:
        return None
    sound = F.normalize(wave(known), dim=0) * min(max(CHANCE, SHARE * usual), AMPLE)
    return torch.stack([_filter(known) / (SHARE * matches[rows, best[rows]].median()), sound])
