"""Give each photo its likely words."""

import argparse

from weblearn_jax.cli import describe
from weblearn_jax.cli.flags import positive_int
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument(
        "--top", type=positive_int, metavar="K", help="K words a photo, likely or not"
    )
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.tag import stream_tags

    for photo, tags in stream_tags(top=args.top, **model_and_source(args)):
        if args.json:
            print_json([{"id": photo, "tags": describe.tag_records(tags)}])
        else:
            print(f"{printable(photo)}  {describe.tags(tags)}")
