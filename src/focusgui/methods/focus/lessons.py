"""Give the examples of each demonstrated wait the event that ended it."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence

import numpy as np

from focusgui.core.actions import ActionType
from focusgui.core.episodes import Step
from focusgui.core.media import Sound
from focusgui.engine.sensing import SPEECH
from focusgui.methods.focus.cues import Cues, Wish, watched
from focusgui.methods.focus.explaining import Wait, explain
from focusgui.methods.focus.features import CUED
from focusgui.methods.focus.fitting import Example
from focusgui.senses.events import HEARD, Event, Happening
from focusgui.system.progress import track

Waited = Callable[[Sequence[Step]], tuple[Sound, list[Event]]]


def with_lessons(
    examples: Sequence[Example], waited: Waited, without: Collection[str]
) -> tuple[Cues, list[Example]]:
    """A step is told that the cue has come only if the person acted there, so their delay is not learned."""
    spans, turns, waits = list(_spans(examples)), Counter[object](), dict[object, Wait]()
    for span in track(spans, "Finding cues") if spans else ():
        if (last := examples[span[-1]]).step.key not in waits:  # other wordings have the same sound
            sound, events = waited([examples[row].step for row in span])
            for row in (*span[:-2], span[-1]):  # the last wait may have the cue, or not
                if heard := examples[row].tokens.percept.heard:
                    events.append(Event(Happening.SAID, -1 if row == span[-1] else -SPEECH, text=heard.text))
            events = [own for own in events if ("sound" if own.kind in HEARD else "clip") not in without]
            sound, episode = sound[: 0 if "sound" in without else None], last.step.key[:2]
            waits[last.step.key] = Wait(last.tokens.percept.goal, turns[episode], sound, events)
            turns[episode] += 1
    cues, lessons = explain(list(waits.values()))
    by_key, taught = dict(zip(waits, lessons, strict=True)), list(examples)
    wishes = [Wish.of(own.tokens.words, own.features) for own in (examples[span[0]] for span in spans)]
    cues.fit(wishes, lessons := [by_key[examples[span[-1]].step.key] for span in spans])
    for span, wish, lesson in zip(spans, wishes, lessons, strict=True):
        taught[span[0]] = taught[span[0]]._replace(lesson=lesson)
        if lesson.cue is not None:
            chooses = lesson.noticed and (watch := cues.watch(wish)) and len(watch.awaited) > 1
            for row in span:
                met, place = (cues.cue(lesson.cue), lesson.cue) if row == span[-1] else (None, None)
                features = watched(taught[row].features, met, place if chooses else None)
                taught[row] = taught[row]._replace(features=features)
    # The other steps of such an episode would have waited too, if they had asked for a cue.
    explained = {own.step.key[:2] for own in taught if own.features.cued[0]}
    for row, own in enumerate(taught):
        if own.step.key[:2] in explained and not own.features.cued[0]:
            taught[row] = own._replace(features=own.features._replace(cued=np.eye(CUED, dtype=np.float16)[0]))
    return cues, taught


def _spans(examples: Sequence[Example]) -> Iterator[range]:
    """The rows of each run of waits, with that of the action after it."""
    first = 0
    for row, own in enumerate(examples):
        if own.step.key[:2] != examples[first].step.key[:2]:
            first = row
        if own.step.gold.type != ActionType.NONE:
            if row > first:
                yield range(first, row + 1)
            first = min(row + 1, len(examples) - 1)
