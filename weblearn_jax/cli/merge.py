"""Make one model from those trained on separate shards."""

import argparse

from weblearn_jax.cli import describe, model_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="the first gives the settings")
    model_flags.add_settings(parser)
    model_flags.add_encoder(parser, "if the models' own has moved or is not recorded")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.merge import merge

    merged = merge(args.models, args.out, encoder=args.encoder, **model_flags.settings(args))
    print(*describe.model(merged, args.out), sep="\n")
