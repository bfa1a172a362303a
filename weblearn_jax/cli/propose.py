"""List the photos that are most worth marking for a word."""

import argparse

from weblearn_jax.cli.flags import positive_int
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag
from weblearn_jax.cli.search import print_hits


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument("word", metavar="WORD", help="any word or phrase, known or new")
    parser.add_argument("--top", type=positive_int, default=10, metavar="K", help="default: 10")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.propose import propose

    print_hits(propose(word=args.word, top=args.top, **model_and_source(args)), args.json)
