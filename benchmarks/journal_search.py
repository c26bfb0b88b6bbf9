"""Times searches of a journal of 100,000 entries under one key. Run: python benchmarks/journal_search.py"""

import itertools
import random
import statistics
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from dsagent_jupyter.store import journal

ENTRIES = 100_000
WORDS_EACH = 40
RUNS = 15
FREQUENT = "revenue customer order region month refund churn model forecast price quarter margin"
SEARCHES = {
    "a day": {"day": "2024-03-01"},
    "the newest": {},
    "a rare word": {"query": "word15000"},
    "the commonest word": {"query": "revenue"},
    "a word on a day": {"query": "revenue", "day": "2024-03-01"},
    "a question": {"query": "What did we decide about the refund forecast for word900 in each region?"},
    "12 common words": {"query": FREQUENT},
    "12 common words and 3 rare": {"query": f"{FREQUENT} word900 word5000 word15000"},
    "32 words": {"query": " ".join(f"word{n * n}" for n in range(32))},
    "Chinese": {"query": "收入包括退款吗"},
}


def fill(book: journal.Journal) -> None:
    """Words follow Zipf's law, so the commonest is in nearly every entry. One entry in ten has Chinese too."""
    chance = random.Random(0)
    words = [*FREQUENT.split(), *(f"word{n}" for n in range(20_000))]
    weights = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    with book.transaction(write=True) as database:
        for n in range(ENTRIES):
            text = " ".join(chance.choices(words, cum_weights=weights, k=WORDS_EACH))
            if n % 10 == 0:
                text += " " + "".join(chance.choices("收入不包括退款客户订单地区月份预测价格", k=20))
            journal.insert(database, "agent", "note", text, str(date(2020, 1, 1) + timedelta(days=n // 40)))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        book = journal.Journal(Path(folder))
        fill(book)
        for name, search in SEARCHES.items():
            times = []
            for _ in range(RUNS):
                started = time.perf_counter()
                assert book.search("agent", **search)
                times.append((time.perf_counter() - started) * 1000)
            print(f"{name:28} median {statistics.median(times):5.1f} ms, slowest {max(times):5.1f} ms")


if __name__ == "__main__":
    main()
