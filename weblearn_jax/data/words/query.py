"""From what someone types to what a photo should and should not show."""

import re
from collections.abc import Collection, Iterator
from typing import NamedTuple

from weblearn_jax.data.words.text import caption_words, normalise

_NEGATIONS = {"no", "not", "without"}
_CONJUNCTIONS = {"and", "or", "nor"}
# These go with the next word, as in "without a red ball" and "red or blue car".
_ADJECTIVES = {
    *("black", "blue", "brown", "gray", "green", "grey", "orange", "pink", "purple", "red"),
    *("white", "yellow", "big", "large", "little", "old", "small", "young"),
}
_LONGEST_TAG = 6  # In words.
_LONGEST_ALTERNATIVE = 3
_TOKEN = re.compile(r'-?"[^"]*"|[^\s,]+|,')


class Term(NamedTuple):
    """A stretch of the query that is not split further."""

    text: str
    words: list[str]  # None for a stop word.
    quoted: bool = False


class Phrase(NamedTuple):
    terms: list[Term]

    @property
    def words(self) -> list[str]:
        return list(dict.fromkeys(word for term in self.terms for word in term.words))

    @property
    def text(self) -> str:
        return " ".join(term.text for term in self.terms).replace(" ,", ",").strip(", ")


class Query(NamedTuple):
    wanted: list[Phrase]  # A photo should show any one of these,
    unwanted: list[Phrase]  # and none of these.


def parse_query(text: str, vocabulary: Collection[str]) -> Query:
    """Splits a query as captions are split, but keeps quoted parts and known tags whole.

    A word is unwanted after a minus sign, or after "no", "not" or "without".
    """
    if (whole := normalise(text)) in vocabulary:
        return Query([Phrase([Term(whole, [whole])])], [])
    terms, kept, unwanted = list(_terms(whole, vocabulary)), [], []
    while terms:
        term, *terms = terms
        if term.words or term.text not in {*_NEGATIONS, "-"}:
            kept.append(term)
            continue
        while kept and not kept[-1].words:  # The "with" of "a dog with no collar".
            kept.pop()
        phrase, terms = _next_phrase(terms, with_adjectives=term.text != "-")
        unwanted.append(phrase)
        while term.text != "-" and terms[1:] and terms[0].text in _CONJUNCTIONS:
            phrase, terms = _next_phrase(terms[1:], with_adjectives=True)
            unwanted.append(phrase)
    return Query(*([p for p in phrases if p.words] for phrases in (_alternatives(kept), unwanted)))


def _terms(text: str, vocabulary: Collection[str]) -> Iterator[Term]:
    tokens = _TOKEN.findall(text)
    while tokens:
        if tokens[0].startswith("-") and tokens[0] != "-" and tokens[0] not in vocabulary:
            tokens[0] = tokens[0][1:]
            yield Term("-", [])
        runs = (length for length in range(_LONGEST_TAG, 1, -1) if len(tokens) >= length)
        length = next((n for n in runs if " ".join(tokens[:n]) in vocabulary), 1)
        term, tokens = " ".join(tokens[:length]), tokens[length:]
        if len(term) > 1 and term[0] == term[-1] == '"':
            yield Term(quoted := normalise(term[1:-1]), [quoted] if quoted else [], quoted=True)
        elif term in _NEGATIONS or term == "or":
            yield Term(term, [])
        elif term != "-":
            yield Term(term, [term] if term in vocabulary else caption_words(term))


def _next_phrase(terms: list[Term], with_adjectives: bool) -> tuple[Phrase, list[Term]]:
    """The next word with its adjectives, and the terms after it."""
    start = next((index for index, term in enumerate(terms) if term.words), len(terms))
    end = start + 1
    while (
        with_adjectives and terms[end:] and terms[end].words and terms[end - 1].text in _ADJECTIVES
    ):
        end += 1
    return Phrase(terms[start:end]), terms[end:]


def _alternatives(terms: list[Term]) -> list[Phrase]:
    """Splits at "or", unless it stands inside a sentence and joins only its neighbours."""
    parts = [Phrase([])]
    has_or = any(term.text == "or" for term in terms[1:])
    for term in terms:
        if has_or and term.text in ("or", ",") and not term.words:
            parts.append(Phrase([]))
        else:
            parts[-1].terms.append(term)
    parts = [part for part in parts if part.words]
    lengths = [len(part.words) for part in parts]
    if len(parts) < 2 or max(lengths) > min(_LONGEST_ALTERNATIVE, min(lengths) + 1):
        return [Phrase(terms)]
    noun = parts[-1].terms[-1:] if parts[-1].words[0] in _ADJECTIVES and lengths[-1] > 1 else []
    return [Phrase(p.terms + noun) if set(p.words) <= _ADJECTIVES else p for p in parts]
