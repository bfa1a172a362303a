"""Make one model from those trained on separate shards."""

import argparse

from weblearn_jax.cli import describe, model_flags


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("models", nargs="+", metavar="MODEL", help="the first gives the settings")
    model_flags.add_settings(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.merge import merge

    merged = merge(args.models, args.out, **model_flags.settings(args))
    print(*describe.model(merged, args.out), sep="\n")
