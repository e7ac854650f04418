"""Work in the background, with its results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")


def ahead(work: Callable[[T], R], items: Iterable[T], lead: int, threads: int = 1) -> Iterator[R]:
    """As `map`, but with up to `lead` further results under way."""
    with ThreadPoolExecutor(threads) as pool:
        begun: deque[Future[R]] = deque()
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > lead:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)
