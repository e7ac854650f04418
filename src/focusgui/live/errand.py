"""A run that is confirmed by later calls, for callers that cannot be asked in the middle of one."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue

from focusgui.core.actions import Action


class Errand[T]:
    """It is made, and answered, when the work has ended or `asks` about its next action."""

    def __init__(self, work: Callable[[Callable[[Action], bool]], T]) -> None:
        self._questions, self._answers = SimpleQueue[Action | None](), SimpleQueue[bool]()
        pool = ThreadPoolExecutor(1)
        future = pool.submit(work, self._confirm)
        future.add_done_callback(lambda _: self._questions.put(None))
        pool.shutdown(wait=False)
        self.result, self.asks = future.result, self._questions.get()

    def answer(self, allowed: bool) -> None:
        self._answers.put(allowed)
        self.asks = self._questions.get()

    def _confirm(self, action: Action) -> bool:
        self._questions.put(action)
        return self._answers.get()
