"""Search, look at and correct photos on a local page."""

import argparse

from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument("--port", type=int, metavar="P", help="default: 8642, or any free one")
    parser.add_argument("--out", metavar="MODEL", help="where marks are saved (default: MODEL)")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.browse import browse

    with browse(port=args.port, out=args.out, wait=False, **model_and_source(args)) as page:
        print(f"Open {page.url} in a browser. Ctrl+C stops it.", flush=True)
        page.wait()
