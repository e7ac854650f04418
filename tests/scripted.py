from itertools import cycle

from focusgui import Action
from focusgui.core.policy import Decision, Policy


class Scripted(Policy):
    """Gives actions, decisions or raw outputs in turn, round and round. An exception is raised."""

    def __init__(self, *outputs):
        self.outputs, self.seen = cycle(outputs), []

    def act(self, observation):
        self.seen.append(observation)
        if isinstance(output := next(self.outputs), BaseException):
            raise output
        if isinstance(output, Decision):
            return output
        return Decision(output.to_json() if isinstance(output, Action) else output)

    def predict(self, steps):
        return (self.act(step) for step in steps)

    def describe(self):
        return {"method": "scripted", "decoding": "free"}
