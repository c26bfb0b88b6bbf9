"""A turn that shows a great deal, and one beside thousands of frames.

Run from the project's root: `.venv/bin/python -m benchmarks.large_kernels`. It exits 1 if a budget is missed.
"""

import sys
from contextlib import closing
from statistics import median

from .contenders import BARE, MAGIC
from .harness import isolated, report
from .overhead import Seat

SHOW = "from IPython.display import HTML, display\ndisplay(HTML('<tr><td>north</td><td>12.5</td></tr>' * {rows}))"
ROWS_IN_A_MEGABYTE = 27_778
FRAMES = "import pandas as pd\nglobals().update({f'df{n}': pd.DataFrame({'a': [n], 'b': ['x']}) for n in range(5000)})"


def cpu_milliseconds(seat: Seat, steps: list[str]) -> float:
    before = seat.cpu_seconds
    seat.turn(steps)
    return (seat.cpu_seconds - before) * 1000


def main() -> int:
    with (
        isolated() as (folder, model),
        closing(Seat(BARE, folder, model)) as bare,
        closing(Seat(MAGIC, folder, model)) as ours,
    ):
        bare.run(BARE.setup)
        steps = [SHOW.format(rows=10 * ROWS_IN_A_MEGABYTE)]
        theirs, own = (sum([cpu_milliseconds(seat, steps) for _ in range(11)][1:]) / 10 for seat in (bare, ours))
        vast = ours.turn([SHOW.format(rows=100 * ROWS_IN_A_MEGABYTE)])
        ours.run(FRAMES)
        first, *later = (ours.turn([f"x = len(df{n})"]) for n in range(8))
    return report(
        {
            f"10 MB of HTML: {own:.0f} ms of CPU, {own / theirs:.1f} times the bare loop's (at most 2)": own
            <= 2 * theirs,
            f"100 MB of HTML: {vast:,.0f} ms (at most 2,000)": vast <= 2000,
            f"A turn beside 5,000 frames: {first:,.0f} ms, then {median(later):,.0f} (at most 100)": median(later)
            <= 100,
        }
    )


if __name__ == "__main__":
    sys.exit(main())
