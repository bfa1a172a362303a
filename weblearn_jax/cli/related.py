"""List the words nearest to a word."""

import argparse

from weblearn_jax.cli import describe
from weblearn_jax.cli.flags import positive_int
from weblearn_jax.cli.model_flags import add_encoder, add_model
from weblearn_jax.cli.output import add_json_flag, print_json


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("word", metavar="WORD")
    parser.add_argument("--top", type=positive_int, default=10, metavar="K", help="default: 10")
    add_encoder(parser, "if the model's own has moved")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.related import related

    nearest = related(args.model, args.word, top=args.top, encoder=args.encoder)
    if args.json:
        print_json(describe.tag_records(nearest))
    else:
        print(describe.tags(nearest))
