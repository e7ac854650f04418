"""Encoder outputs for recent media. A screenshot returns as history, and still frames repeat."""

import hashlib
from collections import OrderedDict
from collections.abc import Callable
from typing import Generic, TypeVar

import numpy as np

T = TypeVar("T")


class Recent(Generic[T]):
    def __init__(self, capacity: int = 128) -> None:
        self.capacity = capacity
        self.values: OrderedDict[object, T] = OrderedDict()

    def get(self, media: object, compute: Callable[[], T]) -> T:
        """`compute()`, unless it ran lately for media with exactly this content."""
        array = np.ascontiguousarray(media)
        key = array.shape, hashlib.sha256(array.data).digest()
        value = self.values[key] = self.values.pop(key) if key in self.values else compute()
        if len(self.values) > self.capacity:
            self.values.popitem(last=False)
        return value
