"""Times and scores the search of 2,000 PostgreSQL tables. Run: python -m benchmarks.warehouse [--show]"""

import statistics
import sys
import time

import sqlalchemy

from dsagent_jupyter.data.engines.connections import connection_of
from tests.support.kernels import Kernel
from tests.support.postgres import Postgres, postgres
from tests.support.scripted import call, say

from ..harness import isolated, milliseconds, report
from .build import questions, statements

KERNELS = 5


def scores(server: Postgres, shows_misses: bool) -> dict[str, bool]:
    connection = connection_of(sqlalchemy.create_engine(server.url()))
    connection.prepare("", time.monotonic() + 60)
    assert len(connection.catalogue.tables) == 2000
    budgets = {}
    for name in ("development", "held_out"):
        asked, answered = questions(name), 0
        for question, needed in asked:
            first = [table.path.replace('"', "") for table in connection.catalogue.ranker.rank(question, 5)]
            answered += needed <= set(first)
            if shows_misses and name == "development" and not needed <= set(first):
                print(question, "\n  lacks", needed - set(first), "\n  has", first)
        line = f"{name}: all needed tables are in the first five for {answered} of {len(asked)} questions (90%)"
        budgets[line] = answered >= 0.9 * len(asked)
    return budgets


def timings(server: Postgres) -> dict[str, bool]:
    """Each is a turn with the connection, less the same turn without."""
    delays, briefed, searches, turns = [], 0, [], []
    asked = [question for question, _ in questions("development")]
    with isolated() as (folder, model):

        def turn(kernel: Kernel, prompt: str, *calls: object) -> float:
            model.script(*calls, say("Done."))
            return milliseconds(kernel, f"get_ipython().run_cell_magic('agent', '', {prompt!r})")

        for number in range(KERNELS):
            kernel = Kernel("latest", folder)
            kernel.run("%load_ext dsagent_jupyter")
            bare = min(turn(kernel, "Hello.") for _ in range(3))
            kernel.run(f"import sqlalchemy; engine = sqlalchemy.create_engine({server.url()!r})")
            delays.append(turn(kernel, asked[number]) - bare)
            briefed += "may bear on the request" in model.requests[-1].last
            for question in asked[number::KERNELS]:
                kernel.run("%agent new")
                turns.append(turn(kernel, question) - bare)
                searches.append(turn(kernel, question, call("search_schema", {"query": question})) - bare - turns[-1])
                assert " PK" in model.requests[-1].last or " bigint" in model.requests[-1].last
            kernel.close()
    return {
        f"first request held up by {_spread(delays)} (1,000); {briefed} of {KERNELS} had the tables": max(delays)
        < 1000,
        f"later requests held up by {_spread(turns)} (1,000)": max(turns) < 1000,
        f"a warm search, with its round, takes {_spread(searches)} (200)": statistics.median(searches) < 200,
    }


def _spread(times: list[float]) -> str:
    return f"{statistics.median(times):.0f} ms, at most {max(times):.0f}"


def main() -> int:
    with postgres() as server:
        server.run(*statements())
        return report(scores(server, "--show" in sys.argv) | timings(server))


if __name__ == "__main__":
    sys.exit(main())
