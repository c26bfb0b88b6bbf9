"""How much of a 20-round turn's input Claude would read from its cache: python -m benchmarks.prompt_cache

A real kernel runs the steps. The scripted server keeps a cache by Anthropic's documented rules.
"""

import os
import sys

from dsagent_jupyter.domain.messages import Usage
from dsagent_jupyter.models import prices
from dsagent_jupyter.models.providers import find_endpoint
from tests.support.kernels import Kernel
from tests.support.scripted import run, say

from .harness import isolated, report

MODEL = "anthropic/claude-sonnet-5-6"
ROUNDS = 20
LEAST_SHARE = 0.85
TABLE = """\
import numpy as np, pandas as pd
random = np.random.default_rng(0)
sales = pd.DataFrame(random.normal(100, 20, (5000, 5)).round(2), columns=["price", "cost", "units", "weight", "tax"])
sales["shop"] = random.integers(0, 12, len(sales))"""
STEPS = (
    "sales.groupby('shop').quantile({n} / 20).round(1)",
    "sales[sales.price > 60 + {n}].describe().round(1)",
    "part_{n} = sales.sample(100 * {n}, random_state=0)\npart_{n}.corr().round(2)",
    "sales.price.plot.hist(bins=10 + {n});",
)


def main() -> int:
    with isolated() as (folder, model):
        os.environ["DSAGENT_MODEL"] = MODEL
        model.checks_history = True
        thinking = "The last output needs a closer look before anything is concluded. " * 5
        steps = [run(STEPS[n % len(STEPS)].format(n=n), thinking=thinking) for n in range(1, ROUNDS)]
        model.script(*steps, say("The shops hardly differ."))
        kernel = Kernel("latest", folder)
        try:
            for code in (TABLE, "%load_ext dsagent_jupyter", "%%agent\nDo the shops differ?"):
                cell = kernel.run(code)
                assert cell.ok, cell.text
        finally:
            kernel.close()
    counts = model.claude.counts
    assert len(model.requests) == len(counts) == ROUNDS, "a request was refused"
    plain, read, written = (sum(count[name] for count in counts) for name in counts[0])
    total, endpoint = plain + read + written, find_endpoint(MODEL, model.url, {})
    cached, uncached = (
        prices.priced(endpoint, usage).cost or 0
        for usage in (Usage(total, read, cost=None, cache_write_tokens=written), Usage(total, cost=None))
    )
    print(f"{total:,} input tokens: ${cached:.3f} with the cache, ${uncached:.3f} without")
    return report({f"{read / total:.1%} read from the cache; at least {LEAST_SHARE:.0%}": read / total >= LEAST_SHARE})


if __name__ == "__main__":
    sys.exit(main())
