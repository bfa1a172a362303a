"""Take photos or words out of a model."""

import argparse

from weblearn_jax.cli import describe
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser, source_needed=False)
    parser.add_argument("--words", metavar="A,B", help="words to forget")
    parser.add_argument("--out", metavar="MODEL", required=True, help="it may be the model itself")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.forget import forget

    tagger = forget(out=args.out, words=args.words, **model_and_source(args))
    print(*describe.model(tagger, args.out), sep="\n")
