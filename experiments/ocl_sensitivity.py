"""OCL, section 5.2: how much Algorithm 1 depends on alpha, beta, r and b.

The lists --alpha, --beta and --ridge make one vmapped sweep. A rank or a batch size changes the
shapes, so each is a run of its own, at the paper's alpha and beta. Nothing is chosen here.

python -m experiments.ocl_sensitivity --alpha=0.1,1,10 --beta=1e-4,1e-2 --ranks=16,64
"""

from collections.abc import Iterator

from experiments.shared import figures, harness, tables, word_task
from weblearn_jax import InputError, ocl
from weblearn_jax.baselines import words

RANKS = harness.numbers("ranks", "8,16,32", "Values of r.", int)
BATCH_SIZES = harness.numbers("batch_sizes", "64,128,256", "Values of b.", int)

_METHOD = "ocl_paper"
_GRID = {"alpha": [0.01, 0.1, 1.0, 10.0], "beta": [1e-5, 1e-4, 1e-3, 1e-2]}


def main() -> None:
    axes = _GRID | word_task.swept_axes(ocl.Hyper())
    if not all([*RANKS(), *BATCH_SIZES(), *axes["alpha"], *axes["beta"]]):
        raise InputError("--alpha, --beta, --ranks and --batch_sizes must be above 0.")
    task = word_task.Task()
    run = harness.Run.start("ocl_sensitivity", task.data.checksum())

    def score(model: ocl.Model, **labels: object) -> Iterator[tables.Row]:
        for exam in task.exams:
            yield {"set": exam.name, **labels, "value": word_task.precisions(model, exam).mean()}

    def weights(seed: int) -> Iterator[tables.Row]:
        for setting, model in task.models(_METHOD, seed, axes):
            rest = ", ".join(f"{name} {setting[name]:g}" for name in setting if name != "alpha")
            yield from score(model, **setting, others=rest)

    def shapes(seed: int, **size: int) -> Iterator[tables.Row]:
        setup = task.setup._replace(seed=seed, **size)  # type: ignore[arg-type]
        return score(words.train(setup, word_task.make_learner(_METHOD, setup)))

    swept = run.measure(weights)
    ranks, sizes = run.measure(shapes, rank=RANKS()), run.measure(shapes, batch_size=BATCH_SIZES())
    run.finish(
        swept + ranks + sizes,
        figures.lines(swept, "mAP (%)", x="alpha", line="others"),
        *tables.by_set("mAP (%)", swept, "alpha", "others"),
        tables.pivot("mAP (%) by rank", ranks, "rank", "set"),
        tables.pivot("mAP (%) by batch size", sizes, "batch_size", "set"),
    )


if __name__ == "__main__":
    harness.launch(main)
