"""Which attempts agree."""

from collections.abc import Iterable

from .opinions import Opinion

CLEAR_LEAD = 2


class Poll:
    def __init__(self, opinions: Iterable[Opinion], is_lenient: bool = False) -> None:
        camps: list[list[Opinion]] = []
        for opinion in opinions:
            if opinion.result and (not opinion.flaw or (is_lenient and (opinion.found_nothing or opinion.guessed))):
                camp = next((camp for camp in camps if camp[0].agrees_with(opinion)), None)
                if camp is None:
                    camps.append(camp := [])
                camp.append(opinion)
        self.camps = [_best_first(camp) for camp in sorted(camps, key=len, reverse=True)]
        """The largest first, and of equals the earliest. Each is led by the attempt that makes the best cell."""
        first, second = (*map(len, self.camps), 0, 0)[:2]
        self.winner = self.camps[0][0] if first > max(1, second) else None
        self.is_clear = first - second >= CLEAR_LEAD


def _best_first(camp: list[Opinion]) -> list[Opinion]:
    """A count before the rows that it counts, and pandas before SQL."""
    results = [opinion.result for opinion in camp if opinion.result]
    return sorted(camp, key=lambda o: (bool(o.result and any(map(o.result.is_counted_by, results))), o.is_sql))
