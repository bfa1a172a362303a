"""List the words that each caption lacks, and those that look wrong."""

import argparse

from weblearn_jax.cli import describe
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.repair import stream_repairs

    for photo, missing, doubtful in stream_repairs(**model_and_source(args)):
        findings = {"missing": missing, "doubtful": doubtful}
        if args.json:
            print_json([{"id": photo} | {k: describe.tag_records(v) for k, v in findings.items()}])
        elif missing or doubtful:
            print(printable(photo))
            print(*(f"  {k:9} {describe.tags(v)}" for k, v in findings.items() if v), sep="\n")
