"""Seeded turns with provider faults, interrupts, rejections and kernel kills. Exits 1 if anything hangs or is lost.

Run from the project's root: `.venv/bin/python -m benchmarks.soak`
"""

import argparse
import sys

from tests.support.soak import Api, Magic, soak

from .harness import isolated, report

INTERFACES = {"magic": Magic(), "api": Api()}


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
            problems, faults = soak(INTERFACES[name], model, folder, options.turns, options.seed)
        print(f"{name}: {dict(faults.most_common())}", *problems, sep="\n", flush=True)
        results[f"{name}: {len(problems)} problems in {options.turns} turns"] = not problems
    return report(results)


if __name__ == "__main__":
    sys.exit(main())
