"""Find the photos that fit a word, a sentence or an example."""

import argparse

from weblearn_jax.cli.flags import positive_int
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    examples = 'such as dog, "a dog runs on a beach", "tiger or horse" or "dog -beach"'
    query = parser.add_argument("query", nargs="+", default=[], metavar="QUERY", help=examples)
    query.required = False  # With "*", a query that follows a flag would not be read.
    parser.add_argument(
        "--like", metavar="ID_OR_FILE", help="a photo that the hits should resemble"
    )
    parser.add_argument("--top", type=positive_int, default=10, metavar="K", help="default: 10")
    parser.add_argument("--exclude", default="", metavar="A,B", help="words that must not show")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.search import search

    query = " ".join(args.query)
    if not query and args.like is None:
        args.refuse("give a QUERY, or a photo with --like.")
    hits = search(
        query=query, top=args.top, exclude=args.exclude, like=args.like, **model_and_source(args)
    )
    print_hits(hits, args.json)


def print_hits(hits: list, as_json: bool) -> None:
    if as_json:
        print_json(hit._asdict() for hit in hits)
    else:
        print(*(f"{hit.score:8.3g}  {printable(hit.id)}" for hit in hits), sep="\n")
