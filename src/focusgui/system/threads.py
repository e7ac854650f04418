"""Work in the background, with its results in order."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager


def ahead[T, R](work: Callable[[T], R], items: Iterable[T], lead: int, threads: int = 1) -> Iterator[R]:
    """As `map`, but with up to `lead` further results under way."""
    with ThreadPoolExecutor(threads) as pool:
        begun: deque[Future[R]] = deque()
        for item in items:
            begun.append(pool.submit(work, item))
            if len(begun) > lead:
                yield begun.popleft().result()
        yield from (future.result() for future in begun)


@contextmanager
def behind(threads: int) -> Iterator[Callable[[Callable[[], object]], None]]:
    """Gives a function that starts work, and waits only if every thread is busy. All is done on leaving."""
    with ThreadPoolExecutor(threads) as pool:
        begun: deque[Future[object]] = deque()

        def start(work: Callable[[], object]) -> None:
            if len(begun) == threads:
                begun.popleft().result()
            begun.append(pool.submit(work))

        yield start
        for future in begun:
            future.result()
