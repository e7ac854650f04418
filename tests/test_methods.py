import sys
from types import SimpleNamespace

import torch

import focusgui
from focusgui import Action
from focusgui.core.actions import TYPES
from focusgui.core.policy import Decision
from focusgui.methods import METHODS
from focusgui.methods.base import Examples, Method


class Prior(Method):
    """Learns how common each type of action is."""

    defaults = {"learning_rate": 0.1}

    def __init__(self, engine, settings):
        super().__init__(engine, settings)
        self.logits = torch.nn.Parameter(torch.zeros(len(TYPES)))

    def read(self, seen):
        return None

    def recorded(self, steps):
        return iter([None] * len(steps))

    def fit(self, steps, dev, optimise):
        def examples(own):
            kinds = torch.tensor([TYPES.index(step.gold.type) for step in own])
            return Examples(len(own), lambda batch: iter([-self.logits.log_softmax(0)[kinds[list(batch)]]]))

        return optimise(self, examples(steps), examples(dev))

    def decide(self, steps):
        return [Decision(Action(TYPES[self.logits.argmax()], (500, 500)).to_json())] * len(steps)

    def log_likelihoods(self, steps, gold):
        return [float(self.logits.log_softmax(0)[TYPES.index(gold.type)])] * len(steps)


def test_a_method_needs_only_its_own_module_and_a_line_in_the_registry(smol, data, tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "focusgui.methods.prior", SimpleNamespace(Prior=Prior))
    monkeypatch.setitem(METHODS, "prior", "prior.Prior")
    engine = focusgui.Engine(smol)
    agent = focusgui.train(data, engine, tmp_path / "adapter", method="prior")
    assert agent.config.dev_losses[-1] < torch.tensor(len(TYPES)).log()
    metrics = focusgui.evaluate(data, tmp_path / "adapter", backbone=engine, split="train")
    assert metrics["type_match"] * metrics["steps"] == max(
        row["steps"] for row in metrics["by_action"].values()
    )
    assert focusgui.probe(data, agent, limit=1)["mean_gain"]["screen"] == 0
