"""How much memory this process can still take: the least that the machine and its control groups leave."""

from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import psutil

OWN_GROUPS = Path("/proc/self/cgroup")
GROUPS = Path("/sys/fs/cgroup")
_NO_LIMIT = 2**60


@dataclass(frozen=True, order=True)
class Memory:
    free: int
    total: int


@dataclass(frozen=True)
class _Group:
    limit: Path
    usage: Path
    prefix: str
    """Of the figures that count the groups below it too."""

    def memory(self) -> Memory:
        limit = int(self.limit.read_bytes())
        figures = dict(line.split() for line in self.limit.with_name("memory.stat").read_text().splitlines())
        # Cached files count as used, but are dropped before anything is killed.
        cached = sum(int(figures.get(self.prefix + name, 0)) for name in ("active_file", "inactive_file"))
        return Memory(max(0, limit - int(self.usage.read_bytes()) + cached), limit)


def memory() -> Memory:
    machine = psutil.virtual_memory()
    found = [Memory(machine.available, machine.total)]
    if machine.available < machine.total // 4:
        found = [Memory(machine.available + psutil.swap_memory().free, machine.total)]
    for group in _limited_groups(OWN_GROUPS, GROUPS):
        with suppress(OSError, ValueError):
            found.append(group.memory())
    return min(found)


@cache
def _limited_groups(own: Path, root: Path) -> list[_Group]:
    """Ours and those above it. In a container ours is often mounted as the root, so its path need not exist."""
    groups: list[_Group] = []
    with suppress(OSError, ValueError):
        for _, controllers, path in (line.split(":", 2) for line in own.read_text().splitlines()):
            for folder in (ours := Path(path.lstrip("/")), *ours.parents):
                if not controllers:
                    groups.append(_Group(root / folder / "memory.max", root / folder / "memory.current", ""))
                elif "memory" in controllers.split(","):
                    place = root / "memory" / folder
                    groups.append(_Group(place / "memory.limit_in_bytes", place / "memory.usage_in_bytes", "total_"))
    return list(filter(_has_limit, groups))


def _has_limit(group: _Group) -> bool:
    try:
        return int(group.limit.read_bytes()) < _NO_LIMIT
    except (OSError, ValueError):
        return False
