"""New goals for screens that have been read. Without them, the kind of page decides more than the goal."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from focusgui import ActionType
from focusgui.core.episodes import Episode, Gold, Step, with_history
from focusgui.engine.sensing import Senses
from pretraining.wording import Speaker


def remixed(steps: Sequence[Step], senses: Senses, numbers: range) -> Iterator[Episode]:
    """Each names one or two phrases that stand once on its screen, or waits for a voice."""
    for number in numbers:
        s = Speaker(f"remix {number}")
        bare = [replace(own, index=0, history=(), earlier=(), audio=None) for own in s.sample(steps, 2)]
        # The fuller of two, as real screens are.
        step, screen = max(
            zip(bare, (own.screen for own in senses.perceived(bare)), strict=True),
            key=lambda pair: len(pair[1].texts),
        )
        lower, size = [text.lower() for text in screen.texts], step.gold.size
        rows = [
            row
            for row, text in enumerate(lower)
            if 2 < len(text) < 40 and sum(text in own for own in lower) == 1
        ]
        if not (rows := s.sample(rows, min(len(rows), s.choice([1, 1, 1, 2])))):
            continue
        pattern = "{tap} {it}|(tap|click) {it}|{named}"
        goal = s.goal(
            [
                s.one(pattern, it=s.name(screen.texts[row].strip(":.")), kind=s.one("button|link|item"))
                for row in rows
            ]
        )
        golds = [
            Gold(ActionType.TAP, size, tuple((screen.boxes[row] * size[0] / screen.size[0]).tolist()))
            for row in rows
        ]
        golds += [Gold(ActionType.TASK_COMPLETE, size)] * s.chance(0.4)
        if s.chance(0.05):
            goal, golds = (
                s.goal([s.part("heard", kind=s.one("button|link|item"))]),
                [Gold(ActionType.NONE, size)],
            )
        first = replace(step, app="remix", episode_id=f"{number}-0", goal=goal)
        own = [replace(first, index=index, gold=gold) for index, gold in enumerate(golds)]
        yield Episode("remix", first.episode_id, with_history(own))
