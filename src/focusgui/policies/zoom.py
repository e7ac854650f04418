"""Zoom and retry: our training-free baseline, standing in for rivals that crop the screen."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from focusgui.core.actions import SCALE, TOUCHES
from focusgui.core.boxes import to_pixels
from focusgui.core.episodes import Step
from focusgui.core.observation import Observation
from focusgui.core.policy import Decision, Policy
from focusgui.datasets.steps import observe
from focusgui.policies.agent import Agent

WINDOW = SCALE // 2  # the crop is half the screen's width and height


class Zoom(Policy):
    """After a touch, ask again on an enlarged crop around it, and take the second answer's point."""

    batch = Agent.batch

    def __init__(self, agent: Agent) -> None:
        self.agent = agent

    def act(self, observation: Observation) -> Decision:
        return self._retry(observation, self.agent.act(observation))

    def predict(self, steps: Sequence[Step]) -> Iterator[Decision]:
        for step, first in zip(steps, self.agent.predict(steps), strict=True):
            yield self._retry(observe(step, self.agent.backbone.inputs), first)

    def describe(self) -> dict[str, object]:
        return self.agent.describe() | {"decoding": "zoom"}

    def _retry(self, observation: Observation, first: Decision) -> Decision:
        action, screen = first.action, observation.screenshot
        if action is None or action.point is None or action.type not in TOUCHES:
            return first
        left, top = (min(max(centre - WINDOW // 2, 0), SCALE - WINDOW) for centre in action.point)
        box = *to_pixels((left, top), screen.size), *to_pixels((left + WINDOW, top + WINDOW), screen.size)
        crop = screen.resize(screen.size, box=box)
        second = self.agent.act(replace(observation, screenshot=crop)).action
        if second is None or second.point is None or second.type not in TOUCHES:
            return first
        point = left + second.point[0] * WINDOW // SCALE, top + second.point[1] * WINDOW // SCALE
        return Decision(replace(action, point=point).to_json())
