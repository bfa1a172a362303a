"""The default model, whole: what it remembers, how it is solved, and how it answers new words.

| module | holds |
|---|---|
| `memory`, `ledger`, `copies` | the sums, the sample, a record of each photo, and what a copy is |
| `revision` | teaching, editing, forgetting and merging |
| `solve` | from a memory to a `Classifier` and a lexicon, by way of `held_out` and `selection` |
| `zero_shot`, `prior` | what text gives a word: a text tower's start, or related words' help |
| `neighbours`, `calibration` | the non-linear stage, and the curves from evidence to probability |
| `lexicon` | classifiers for words outside the vocabulary |
| `marks`, `corrections` | photos marked yes or no, and the change that they make to a word |
| `prepared` | scores for one query after another, with the non-linear stage's work done once |

No input or output happens here.
"""

from weblearn_jax.tagging.classifier import Classifier

__all__ = ["Classifier"]
