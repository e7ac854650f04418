"""How much quieter a stretch of sound gets when a known sound is subtracted from it.

Only the same waveform cancels. Another note of the same pitch does not, since it swells and fades otherwise.
Stretches are complex spectrograms (..., pitches, frames), and a score is in nats, summed over their cells.
"""

import torch
from torch import Tensor
from torch.nn import functional as F

WINDOW = 512  # samples
LENGTH = 9 * WINDOW  # of a stretch: 0.29 s
ERROR = 0.03  # of a cell's power, which codecs and resampling change
DEPTH = 3e-4  # of the loudest cell's power, below which nothing counts
TINY = 1e-12
_HANN = torch.hann_window(WINDOW)


def cells(sounds: Tensor) -> Tensor:
    return torch.stft(sounds, WINDOW, WINDOW // 2, window=_HANN, pad_mode="constant", return_complex=True)


def wave(stretch: Tensor) -> Tensor:
    return torch.istft(stretch, WINDOW, WINDOW // 2, window=_HANN, length=LENGTH)


def power(stretch: Tensor) -> Tensor:
    return stretch.real.square() + stretch.imag.square()


def peak(powers: Tensor) -> Tensor:
    return powers.amax((-2, -1), keepdim=True) + TINY


def _around(values: Tensor) -> Tensor:
    """The mean of each cell and its eight neighbours."""
    values = F.pad(values, (1, 1, 1, 1))
    values = values[..., :-2] + values[..., 1:-1] + values[..., 2:]
    return (values[..., :-2, :] + values[..., 1:-1, :] + values[..., 2:, :]) / 9


def _total(values: Tensor) -> Tensor:
    return values.sum((-2, -1), keepdim=True)


def cancelled(heard: Tensor, known: Tensor) -> tuple[Tensor, Tensor]:
    """Each score, and the known sound's complex gain (..., 1, 1). What is missing of it counts against."""
    own, shared = power(known), heard * known.conj()
    slack = ERROR * own + DEPTH * peak(own)
    weights = (own + slack).rsqrt()
    gain = _total(weights * shared) / (_total(weights * own) + TINY)
    weights = 1 / (_around(power(heard - gain * known)) + power(gain) * slack + TINY)  # where little else is
    gain = _total(weights * shared) / (_total(weights * own) + TINY)
    floor = power(gain) * slack + TINY
    return ((power(heard) + floor) / (power(heard - gain * known) + floor)).log().sum((-2, -1)), gain


def partly_cancelled(heard: Tensor, other: Tensor, weights: Tensor) -> tuple[Tensor, Tensor]:
    """The same where `other` has a background too, so only gains count. `weights` guess at its own cells."""
    first, second, shared = power(heard), power(other), heard * other.conj()
    scale = (_around(first) * _around(second)).sqrt() + TINY
    turn = _total(weights * shared / scale).sgn()
    weights = weights * (_around((shared * turn.conj()).real) / scale).relu() ** 4 / scale
    gain = _total(weights * shared) / (_total(weights * second) + TINY)
    least = torch.minimum(first, power(gain) * second)
    floor = ERROR * least + DEPTH * peak(least)
    gains = _around(((least + floor) / (power(heard - gain * other) + floor)).log())
    return (gains - 0.5).relu().sum((-2, -1)), gain


def common(examples: Tensor) -> Tensor:
    """What lined-up, equally loud examples share. Each cell comes from those with the least else in it."""
    weights = 1 / (_around(power(examples)) + TINY)
    for _ in range(2):
        mean = (weights * examples).sum(0) / weights.sum(0)
        own, rests = _around(power(mean)) + TINY, _around(power(examples - mean))
        weights = 1 / (rests + 0.1 * own)
    return mean * (1 - rests.kthvalue(2, 0).values / own).relu()
