"""A suite's results, and the JUnit XML of them that CI services read."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree import ElementTree

from focusgui.live.loop import Outcome, Run

_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_TAGS = {"failed": "failure", "error": "error", "skipped": "skipped"}
_COUNTS = {"failures": "failed", "errors": "error", "skipped": "skipped"}


@dataclass(frozen=True)
class TaskResult:
    name: str
    goal: str
    verdict: Literal["passed", "failed", "error", "skipped"]  # skipped: after Ctrl-C
    failures: Sequence[str] = ()
    run: Run | None = None
    seconds: float = 0

    @property
    def exemplary(self) -> bool:
        """A run that passed but did not stop by itself went on with needless steps."""
        return self.verdict == "passed" and self.run is not None and self.run.outcome == Outcome.DONE


def to_junit(suite: str, results: Sequence[TaskResult]) -> bytes:
    verdicts = Counter[str](result.verdict for result in results)
    counts = {"tests": len(results), "time": f"{sum(result.seconds for result in results):.2f}"}
    counts |= {name: verdicts[verdict] for name, verdict in _COUNTS.items()}
    root = ElementTree.Element("testsuites")
    parent = ElementTree.SubElement(root, "testsuite", {key: str(n) for key, n in counts.items()}, name=suite)
    for result in results:
        case = ElementTree.SubElement(
            parent, "testcase", name=result.name, classname=suite, time=f"{result.seconds:.2f}"
        )
        if tag := _TAGS.get(result.verdict):
            message = "; ".join(result.failures)
            ElementTree.SubElement(case, tag, message=message).text = "\n".join(result.failures)
        ElementTree.SubElement(case, "system-out").text = "\n".join(_story(result))
    ElementTree.indent(root)
    text = _NOT_XML.sub("\N{REPLACEMENT CHARACTER}", ElementTree.tostring(root, "unicode"))
    return f'<?xml version="1.0" encoding="utf-8"?>\n{text}\n'.encode()


def _story(result: TaskResult) -> list[str]:
    lines = [f"Goal: {result.goal}"]
    if run := result.run:
        actions = ((turn.step, turn.decision.action) for turn in run.turns)
        lines += [
            f"Step {step}: {action.in_words() if action else 'no valid action'}" for step, action in actions
        ]
        lines.append(": ".join(filter(None, ("Outcome", run.outcome.label, run.reason))))
    return lines
