"""From a memory to a finished model, as every command that teaches one ends."""

import numpy as np

from weblearn_jax.data.features import EncoderSpec
from weblearn_jax.storage.tagger import Tagger
from weblearn_jax.tagging.lexicon import TextModel
from weblearn_jax.tagging.memory import Memory
from weblearn_jax.tagging.solve import solve
from weblearn_jax.workflows.settings import DEFAULT_METHOD, Settings
from weblearn_jax.workflows.states import solved_without_sample
from weblearn_jax.workflows.training_set import photos_needed


def consolidate(
    memory: Memory, settings: Settings, encoder: EncoderSpec | None, text_model: TextModel | None
) -> Tagger:
    counts, sums = np.asarray(memory.sums.word_counts), memory.sums
    has_tower = bool(text_model and text_model.is_tower)
    least = photos_needed("The model", memory.words, counts, settings.min_count, has_tower)
    known = int(np.count_nonzero(counts >= least))
    if not len(memory.sample.words):
        return solved_without_sample(memory, known, settings, encoder)
    if text_model and settings.text_encoder and not has_tower:
        settings = settings._replace(
            text_encoder=text_model.name
        )  # A relative path would not hold.
    classifier, lexicon, chosen = solve(
        memory,
        known,
        text_model,
        rank=settings.rank,
        ridge=settings.ridge,
        linear=settings.linear,
        seed=settings.seed,
    )
    mean, power = (
        np.asarray(x) / np.float32(sums.photos) for x in (sums.features, sums.gram.diagonal())
    )
    return Tagger(
        method=DEFAULT_METHOD,
        words=memory.words[:known],
        counts=counts[:known],
        photos=len(memory.keys),
        mean_feature=mean,
        feature_power=power,
        encoder=encoder,
        predictor=classifier,
        settings={"asked": settings._asdict(), "chosen": chosen},
        lexicon=lexicon,
        memory=memory,
    )
