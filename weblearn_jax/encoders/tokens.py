"""From text to a model's token ids."""

from collections.abc import Sequence

import tokenizers

from weblearn_jax.encoders.weights import Pretrained, reading


def load_tokenizer(model: Pretrained) -> tokenizers.Tokenizer:
    """The model's tokenizer, set neither to pad nor to cut."""
    path = model.file("tokenizer.json")
    with reading(path):
        tokenizer = tokenizers.Tokenizer.from_file(str(path))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return tokenizer


def token_ids(tokenizer: tokenizers.Tokenizer, texts: Sequence[str]) -> list[list[int]]:
    # The tokenizer refuses lone surrogates, which a command line in another encoding gives.
    valid = [text.encode(errors="replace").decode() for text in texts]
    return [encoding.ids for encoding in tokenizer.encode_batch_fast(valid)]
