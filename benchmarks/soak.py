"""Seeded turns with steps, edits, steering, questions, undo and MCP calls, under provider faults, interrupts,
rejections and kernel kills. Exits 1 if anything hangs, is lost or happens twice.

Run from the project's root: `.venv/bin/python -m benchmarks.soak`
"""

import argparse
import sys

from tests.support.soak import INTERFACES, soak

from .harness import isolated, report


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--turns", type=int, default=500)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--only", choices=INTERFACES)
    options = parser.parse_args()
    results = {}
    for name in [options.only] if options.only else INTERFACES:
        with isolated() as (folder, model):
            model.checks_history = True
            problems, done = soak(INTERFACES[name], model, folder, options.turns, options.seed)
        print(f"{name}: {dict(done.most_common())}", *problems, sep="\n", flush=True)
        results[f"{name}: {len(problems)} problems in {options.turns} turns"] = not problems
    return report(results)


if __name__ == "__main__":
    sys.exit(main())
