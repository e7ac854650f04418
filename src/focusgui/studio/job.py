"""One piece of long work in a thread of its own, which the page follows and answers."""

import threading
import traceback
from collections.abc import Callable
from queue import SimpleQueue
from typing import Any

from focusgui.core.errors import FocusError, explain
from focusgui.live.correction import Answer
from focusgui.system.progress import listening

MOST_NOTES = 200
Made = dict[str, str | None]  # a message, and the episode or run to open


class Job:
    def __init__(self, number: int, kind: str, work: Callable[[Job], Made]) -> None:
        self.number, self.kind, self.notes = number, kind, list[str]()
        self.progress: tuple[str, int, int] | None = None
        self.question: tuple[int, str] | None = (
            None  # its number keeps a second click from answering the next
        )
        self.made: Made | None = None  # once it has ended
        self.stopping = self.stepping_in = False
        self._asked, self._answers, self._lock = 0, SimpleQueue[Answer](), threading.RLock()
        self.thread = threading.Thread(target=self._run, args=[work], daemon=True)
        self.thread.start()

    def _run(self, work: Callable[[Job], Made]) -> None:
        made: Made
        try:
            with listening(self):
                made = work(self)
        except KeyboardInterrupt:
            made = {"message": "Stopped."}
        except Exception as error:
            if not isinstance(error, FocusError | OSError):
                traceback.print_exc()
            made = {
                "error": str(error)
                if isinstance(error, FocusError | OSError)
                else explain(error) or repr(error)
            }
        self.made = made

    def describe(self) -> dict[str, Any]:
        names = "number", "kind", "progress", "question", "made", "stopping", "stepping_in"
        return {name: getattr(self, name) for name in names} | {"notes": self.notes[-MOST_NOTES:]}

    def advanced(self, label: str, done: int, total: int) -> None:
        if threading.current_thread() is self.thread:
            self.require_wanted()
            self.progress = label, done, total

    def noted(self, message: str) -> None:
        self.notes.append(message.strip())

    def require_wanted(self) -> None:
        if self.stopping:
            raise KeyboardInterrupt  # all work already cleans up after Ctrl-C

    def ask(self, question: str) -> Answer:
        with self._lock:
            if self.stopping:
                return "discard"
            self._asked += 1
            self.question, self.stepping_in = (self._asked, question), False
        return self._answers.get()

    def answer(self, number: int, answer: Answer) -> None:
        with self._lock:
            if not self.question or self.question[0] != number:
                raise FocusError("that has been answered already")
            self.question = None
            self._answers.put(answer)

    def stop(self) -> None:
        with self._lock:
            self.stopping = True
            if self.question:
                self.answer(self.question[0], "discard")
