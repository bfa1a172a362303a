"""OCL, Table 2: mAP across data sets, with the baselines run for all their epochs.

python -m experiments.ocl_table2 --source=SOURCE --tests=OTHER,OTHER@test
"""

from collections.abc import Iterator

from experiments.shared import figures, harness, tables, word_task


def main() -> None:
    task = word_task.Task()
    names = word_task.method_names(baseline_on=task.data)
    run = harness.Run.start("ocl_table2", task.data.checksum())

    def score(method: str, seed: int) -> Iterator[tables.Row]:
        for exam, setting, model in task.best(method, seed):
            yield {"set": exam.name, "value": word_task.precisions(model, exam).mean(), **setting}

    rows = run.measure(score, method=names)
    table = tables.pivot("mAP (%), with the number of words in brackets", rows, "method", "set")
    run.finish(rows, figures.bars(rows, "mAP (%)"), table)


if __name__ == "__main__":
    harness.launch(main)
