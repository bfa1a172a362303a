"""OCL, Figure 6: mAP against how often a word occurs in training.

python -m experiments.ocl_figure6 --source=SOURCE --tests=OTHER --bands=5
"""

from collections.abc import Iterator

import numpy as np
from absl import flags

from experiments.shared import figures, harness, tables, word_task

BANDS = flags.DEFINE_integer("bands", 5, "Equal groups of words, from the rarest up.", 1)

_X = "frequency percentile"


def main() -> None:
    task = word_task.Task()
    names = word_task.method_names(baseline_on=task.data)
    run = harness.Run.start("ocl_figure6", task.data.checksum())

    def score(method: str, seed: int) -> Iterator[tables.Row]:
        for exam, setting, model in task.best(method, seed):
            counts, found = task.setup.counts[exam.words], word_task.precisions(model, exam)
            bands = np.array_split(np.argsort(counts, kind="stable"), min(BANDS.value, len(counts)))
            for number, band in enumerate(bands, 1):
                place = {_X: round(100 * number / len(bands)), "most photos": counts[band].max()}
                yield {"set": exam.name, **place, "value": found[band].mean(), **setting}

    rows = run.measure(score, method=names)
    sections = tables.by_set(f"mAP (%) by {_X}", rows, "method", _X)
    run.finish(rows, figures.lines(rows, "mAP (%)", x=_X), *sections)


if __name__ == "__main__":
    harness.launch(main)
