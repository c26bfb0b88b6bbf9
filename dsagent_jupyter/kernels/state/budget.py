"""How much of each variable a checkpoint may save, so that a large one costs a small one nothing."""

from ..memory import memory

MOST_BYTES = 2**30
MOST_OBJECTS = 100_000
"""These two bound the time that a variable adds to a step."""
SHARE_OF_FREE = 8
ALWAYS_FITS = 2**20
"""Up to this, the free memory is not looked up."""
BYTES_PER_OBJECT = 300


class Budget:
    """Of one variable. Earlier copies have lessened the free memory, so all together cannot fill it."""

    def __init__(self) -> None:
        self._bytes = 0
        self._objects = 0
        self._room: int | None = None

    def take(self, size: int = 0, objects: int = 0) -> bool:
        size += self._bytes + objects * BYTES_PER_OBJECT
        if size > MOST_BYTES or self._objects + objects > MOST_OBJECTS:
            return False
        if size > ALWAYS_FITS:
            if self._room is None:
                self._room = memory().free // SHARE_OF_FREE
            if size > self._room:
                return False
        self._bytes, self._objects = size, self._objects + objects
        return True
