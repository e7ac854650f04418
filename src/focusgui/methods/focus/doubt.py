"""How far to trust a decision: is its goal like those taught, and how often were such decisions right?"""

from collections.abc import Callable, Iterable, Sequence
from importlib.resources import files

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from focusgui.senses.meaning import WIDTH, Sentence

MOST_GOALS = 1000
RELATED = 0.8  # an everyday request with this cosine to a taught goal is not held against it
RIDGE = 0.5
STRAYS = 0.05  # the share of everyday requests that may pass for taught ones
PRIOR = torch.tensor([0.7, 0.0])  # slope and bias on the log-odds, until held-out steps say otherwise
LEAST = 1e-3


class Doubt(nn.Module):
    taught: Tensor
    threshold: Tensor
    calibration: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("taught", torch.zeros(2 * WIDTH))
        self.register_buffer("threshold", torch.tensor(-torch.inf))
        self.register_buffer("calibration", PRIOR.clone())

    def forward(self, goal: Sentence, chance: float) -> float:
        """Zero only for a goal unlike any that was taught."""
        if torch.tensor(_gist(goal)).float() @ self.taught < self.threshold:
            return 0.0
        return max(LEAST, float(_log_odds(torch.tensor(chance), self.calibration).sigmoid()))

    def fit_goals(self, goals: Iterable[Sentence], read: Callable[[str], Sentence]) -> None:
        """One direction, from everyday requests to the taught goals, so that no goal is kept."""
        own = np.unique([_gist(goal) for goal in goals], axis=0)
        own = own[:: 1 + len(own) // MOST_GOALS]
        requests = files(__package__).joinpath("everyday.txt").read_text("utf-8").splitlines()
        others = np.array([_gist(read(request)) for request in requests])
        closeness = (others @ own.T).max(1)
        others = others[closeness <= max(RELATED, np.median(closeness))]
        rows, labels = np.concatenate([own, others]), np.repeat([1.0, 0], [len(own), len(others)])
        inverse = np.linalg.inv(rows @ rows.T + RIDGE * np.eye(len(rows)))
        shares = inverse @ labels
        left_out = labels - shares / inverse.diagonal()  # each one's score, had it not been fitted
        self.taught.copy_(torch.tensor(direction := shares @ rows))
        self.threshold.fill_(
            min(np.quantile(left_out[len(own) :], 1 - STRAYS), 0.9 * (own @ direction).min())
        )

    def calibrate(self, chances: Sequence[float], right: Sequence[bool]) -> None:
        """Platt's scaling, on held-out steps."""
        fitted = PRIOR.clone().requires_grad_()
        optimiser = torch.optim.LBFGS([fitted], max_iter=50, line_search_fn="strong_wolfe")

        def loss() -> Tensor:
            optimiser.zero_grad()
            odds = _log_odds(torch.tensor(chances), fitted)
            total = F.binary_cross_entropy_with_logits(odds, torch.tensor(right).float(), reduction="sum")
            (total := total + (torch.tensor([8, 2]) * (fitted - PRIOR).square()).sum()).backward()
            return total

        optimiser.step(loss)
        self.calibration.copy_(fitted.detach())


def _log_odds(chances: Tensor, calibration: Tensor) -> Tensor:
    return calibration[0].clamp(min=0.1) * chances.logit(1e-4) + calibration[1]


def _gist(goal: Sentence) -> np.ndarray:
    """Its meaning, and at twice the weight that of its words without the names, which always differ."""
    plain = [word.isalpha() and not (place and word[0].isupper()) for place, word in enumerate(goal.words)]
    words = goal.alone[np.array(plain, bool)].sum(0, float)
    return np.concatenate([goal.whole, 2 * words / (np.linalg.norm(words) + 1e-6)]) / 5**0.5
