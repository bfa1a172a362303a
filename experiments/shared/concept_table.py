"""The sMIL-PI paper's tables, which differ only in their methods and their test sets."""

from collections.abc import Iterator, Sequence

from experiments.shared import concept_task, data, figures, harness, tables

# The paper's baselines without adaptation, in the order of its tables.
UNADAPTED = (
    *("svm", "psvm_plus", "rank_transfer", "classeme", "miml", "kcca", "svm_2k"),
    *("smil", "smil_pi"),
)
_RETRIEVED = 100  # The photos that count in retrieval.


def write(
    name: str, default_methods: Sequence[str], *, retrieval: bool, categorisation: bool
) -> None:
    """A whole run: AP over the top 100 on the source's own test photos, or AP on other domains."""
    names, task = concept_task.method_names(default_methods), concept_task.Task()
    if not harness.METHODS.value:
        names = task.data.with_baseline(names)
    tests: list[tuple[data.Photos, int | None]] = [(task.own_test, _RETRIEVED)] * retrieval
    tests += [(photos, None) for photos in task.other_domains] * categorisation
    for photos, _ in tests:
        task.words_for(photos)
    run = harness.Run.start(name, task.data.checksum())

    def score(method: str, seed: int) -> Iterator[tables.Row]:
        for photos, top in tests:
            row = task.compare(method, seed, photos, top)
            yield row | {"set": row["set"] + (f", top {top}" if top else "")}

    rows = run.measure(score, method=names)
    table = tables.pivot("mAP (%), with the number of words in brackets", rows, "method", "set")
    run.finish(rows, figures.bars(rows, "mAP (%)"), table)
