"""The id of each traced node's row.

Between two nodes torch runs long enough to empty the processor's caches, so writing each row as its node is made costs
several times what writing a batch does. Rows are put off until an id or the file needs them.
"""

from __future__ import annotations

import weakref
from collections import deque
from collections.abc import Callable
from typing import Any

_MAX_WAITING = 256


class OperatorIds:
    def __init__(self) -> None:
        self._ids: weakref.WeakKeyDictionary[Any, int] = weakref.WeakKeyDictionary()
        self._waiting: deque[tuple[Callable[..., None], tuple[Any, ...]]] = deque()
        self._is_writing = False

    @property
    def is_at_last(self) -> bool:
        """Whether the row that is being written ends its batch."""
        return not self._waiting

    def __setitem__(self, node: Any, operator: int) -> None:
        self._ids[node] = operator

    def of(self, node: Any) -> int:
        """0 for a node that was not recorded."""
        if self._waiting and not self._is_writing:
            self.catch_up()
        return self._ids.get(node, 0)

    def put_off(self, write: Callable[..., None], arguments: tuple[Any, ...]) -> None:
        self._waiting.append((write, arguments))
        if len(self._waiting) > _MAX_WAITING:
            self.catch_up()

    def catch_up(self) -> None:
        if self._is_writing or not self._waiting:
            return
        self._is_writing = True
        try:
            while self._waiting:
                write, arguments = self._waiting.popleft()
                write(*arguments)
        finally:
            self._is_writing = False
