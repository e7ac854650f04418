"""Encoder outputs for recent media. A screenshot returns as history, and still frames repeat."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np
from numpy.typing import ArrayLike

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, capacity: int = 128) -> None:
        self.capacity = capacity
        self.values: OrderedDict[object, T] = OrderedDict()

    def get(self, media: ArrayLike, compute: Callable[[], T]) -> T:
        """`compute()`, unless it ran lately for media with exactly this content."""
        array = np.ascontiguousarray(media)
        key = array.shape, hashlib.sha256(array.data).digest()
        if key not in self.values:
            self.values[key] = compute()
        self.values.move_to_end(key)
        if len(self.values) > self.capacity:
            self.values.popitem(last=False)
        return self.values[key]
