"""List a model's marks, by the ids that their photos have in a source."""

import argparse
import sys

from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.marks import marks

    if not (found := marks(**model_and_source(args))):
        print("The model has no marks.", file=sys.stderr)
    if args.json:
        print_json(mark._asdict() for mark in found)
        return
    for photo, word, yes in found:
        print(printable(f"{word}  {'yes' if yes else 'no '}  {photo or '(not in this source)'}"))
