"""Write every photo's score for every word to an .npz file."""

import argparse

from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument("--out", metavar="F.npz", required=True, help="the file to write")
    parser.add_argument("--words", metavar="A,B", help="any words (default: the vocabulary)")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.score import score

    result = score(out=args.out, words=args.words, **model_and_source(args))
    print(f"Scored {len(result.ids):,} photos for {len(result.words):,} words: {args.out}")
