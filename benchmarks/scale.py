"""Time and memory of whole commands on large synthetic stores.

    python -m benchmarks.scale --workdir=DIR [--cases=growth,paper]

The stores take 2 GB for "growth" and 8 GB for "paper", and are kept for the next run.
"""

import time
from pathlib import Path

from absl import app, flags

import weblearn_jax
from benchmarks.measure import run_command
from weblearn_jax.data import synthetic

WORKDIR = flags.DEFINE_string("workdir", None, "Where the stores go.", required=True)
CASES = flags.DEFINE_list("cases", "growth,paper", "What to run.")

SIZES = {  # Photos, features, words and rank.
    "growth": [(100_000, 768, 10_000, 768), (1_000_000, 768, 10_000, 768)],
    "paper": [(1_000_000, 4096, 30_456, 1000)],
}


def query_seconds(model, store):
    model, store = weblearn_jax.load(model, memory=False), weblearn_jax.open_source(store)
    times = []
    for word in model.words[:5]:
        began = time.perf_counter()
        weblearn_jax.search(model, store, word)
        times.append(time.perf_counter() - began)
    return sorted(times)[2]


def main(_):
    print("| photos | d | words | `train`, s | GB | `search`, s | a query in a process, s |")
    print("|-|-|-|-|-|-|-|")
    for photos, features, words, rank in (size for case in CASES.value for size in SIZES[case]):
        store = Path(WORKDIR.value) / f"{photos}x{features}"
        if not store.exists():
            synthetic.write_store(store, photos, features, words)
        model, cache = store.with_suffix(".model"), store.with_suffix(".cache")
        train = run_command(["train", store, "--out", model, "--rank", rank], cache, cold=True)
        search = [run_command(["search", model, store, "w7"], cache) for _ in range(2)][1]
        figures = f"{train.seconds:.1f} | {train.gigabytes:.2f} | {search.seconds:.1f}"
        query = query_seconds(model, store)
        print(f"| {photos:,} | {features:,} | {words:,} | {figures} | {query:.3f} |", flush=True)


if __name__ == "__main__":
    app.run(main)
