"""Copy what prediction needs from a model, in a file that is safe to hand out."""

import argparse
from pathlib import Path

from weblearn_jax.cli.model_flags import add_model


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model(parser)
    parser.add_argument("--out", metavar="MODEL", required=True, help="the slim file to write")
    parser.add_argument(
        "--exact",
        action="store_true",
        help="keep every score, and so features of training photos, rare words and local paths",
    )


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.export import export

    export(args.model, args.out, exact=args.exact)
    before, after = (Path(path).stat().st_size / 1e6 for path in (args.model, args.out))
    print(f"Wrote {args.out}: {after:,.1f} MB, from {before:,.1f} MB.")
