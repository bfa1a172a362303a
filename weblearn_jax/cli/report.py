"""Write one page with galleries, tags, charts and doubtful captions."""

import argparse

from weblearn_jax.cli.flags import positive_int
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument("--out", metavar="F.html", required=True, help="the page to write")
    parser.add_argument(
        "--words", metavar="A,B", help="the gallery's words (default: the 1,000 commonest)"
    )
    parser.add_argument(
        "--top", type=positive_int, default=6, metavar="K", help="photos a word (default: 6)"
    )
    parser.add_argument("--title", help="the page's heading (default: the source's name)")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.report import report

    page = report(
        **model_and_source(args), out=args.out, words=args.words, top=args.top, title=args.title
    )
    print(printable(f"Wrote {page} ({page.stat().st_size / 1e6:.1f} MB)."))
