"""The privileged view: what the captions of the training photos say."""

import collections
from collections.abc import Hashable, Sequence

import numpy as np
from jaxtyping import Float

VOCABULARY_SIZE = 200


def term_frequencies(
    texts: Sequence[Sequence[Hashable]], size: int = VOCABULARY_SIZE
) -> Float[np.ndarray, "n size"]:
    """Each text's counts of the `size` words that are commonest in all of them.

    Columns run from the commonest word down, ties in order of first use, and are zero once the
    words run out. Remove stop words first.
    """
    totals = collections.Counter(word for text in texts for word in text)
    columns = {word: column for column, (word, _) in enumerate(totals.most_common(size))}
    counts = np.zeros((len(texts), size))
    for row, text in zip(counts, texts, strict=True):
        for word in text:
            if word in columns:
                row[columns[word]] += 1
    return counts
