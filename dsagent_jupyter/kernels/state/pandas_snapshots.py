"""How to save, compare and put back the objects of pandas."""

import sys
from collections.abc import Collection
from typing import Any

from . import pandas_private
from .snapshots import Snapshot, same_attributes, same_objects, set_class


class Frame(Snapshot):
    """A pandas DataFrame or Series, of any subclass."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        is_lazy = pandas_private.copies_on_write()
        self.saved = pandas_private.plain_copy(target, deep=not is_lazy)
        self.storage = pandas_private.storage(target) if is_lazy else None
        self.kind, self.attributes = type(target), pandas_private.own_attributes(target)
        self.axes = list(target.axes)
        self.labels = self._labels()

    @classmethod
    def cost(cls, target: Any) -> int:
        if pandas_private.copies_on_write():
            return 0
        return sum(array.nbytes for array in pandas_private.storage(target) or ())

    def contents(self) -> Collection[Any]:
        return self.attributes.values()

    def _labels(self) -> tuple[Any, ...]:
        """What can be changed on the very axes and arrays that the copy shares."""
        axes = [(list(axis.names), getattr(axis, "freq", None)) for axis in self.target.axes]
        systems = {column: array.crs for column, array in pandas_private.geometries(self.target).items()}
        return axes, systems, self.target.flags.allows_duplicate_labels

    def _has_its_trappings(self) -> bool:
        now = pandas_private.own_attributes(self.target)
        return (
            type(self.target) is self.kind and same_attributes(self.attributes, now) and self._labels() == self.labels
        )

    def _has_its_arrays(self) -> bool:
        now = pandas_private.storage(self.target) or ()
        return (
            self.storage is not None and same_objects(self.storage, now) and same_objects(self.axes, self.target.axes)
        )

    def is_current(self) -> bool:
        if not self._has_its_trappings():
            return False
        if self._has_its_arrays():
            return True
        now = pandas_private.plain_copy(self.target, deep=False)
        return _fine_points(now) == _fine_points(self.saved) and bool(now.equals(self.saved))

    def is_untouched(self) -> bool:
        """Where restoring costs nothing, equal is not enough: to `equals`, None is NaN and 1 is True."""
        return self.is_current() if self.storage is None else self._has_its_trappings() and self._has_its_arrays()

    def restore(self) -> None:
        axes, systems, allows_duplicates = self.labels
        for axis, (names, frequency) in zip(self.axes, axes, strict=True):
            axis.names = names
            if getattr(axis, "freq", None) != frequency:
                axis.freq = frequency
        contents = pandas_private.plain_copy(self.saved, deep=self.storage is None)
        for column, array in pandas_private.geometries(contents).items():
            array.crs = systems[column]
        set_class(self.target, self.kind)
        pandas_private.refill(self.target, contents, self.axes, self.attributes)
        self.target.flags.allows_duplicate_labels = allows_duplicates


def _fine_points(frame: Any) -> list[Any]:
    """What `equals` overlooks: the types of the axes' levels, the order of categories, and how a shape is drawn."""
    levels = [level for axis in frame.axes for level in getattr(axis, "levels", [axis])]
    kinds = [*(level.dtype for level in levels), *(frame.dtypes if frame.ndim == 2 else [frame.dtype])]
    shapes = {n: sys.modules["numpy"].asarray(array).tobytes() for n, array in pandas_private.geometries(frame).items()}
    return [shapes, *((str(kind), list(getattr(kind, "categories", ()))) for kind in kinds)]


class ExtensionArray(Snapshot):
    """Such as a Categorical that is in no frame."""

    def __init__(self, target: Any) -> None:
        super().__init__(target)
        self.saved = target.copy()

    @classmethod
    def cost(cls, target: Any) -> int:
        return int(target.nbytes)

    def is_current(self) -> bool:
        return bool(self.target.equals(self.saved))

    def restore(self) -> None:
        self.target[:] = self.saved
