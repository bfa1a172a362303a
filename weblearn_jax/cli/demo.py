"""Run the whole job on the bundled sample."""

import argparse
import shlex

from weblearn_jax.cli import describe

_PICTURES_SHOWN = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", default="weblearn-demo", metavar="DIR", help="default: weblearn-demo"
    )
    parser.add_argument("--encoder", metavar="ID", help="a DINOv2 name or folder")
    parser.add_argument("--text_encoder", metavar="ID", help="a BERT name or folder, or none")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.demo import demo

    result = demo(args.out, encoder=args.encoder, text_encoder=args.text_encoder)
    print(*describe.model(result.model, result.model_path), sep="\n")
    print("\nOn held-out pictures:", *describe.evaluation(result.evaluation), sep="\n")
    print("\nTags for some of them:")
    for photo, tags in result.tagged[:: len(result.tagged) // _PICTURES_SHOWN + 1]:
        print(f"  {photo:44} {describe.tags(tags)}")
    print("\nSearches among them:")
    for query, hits in result.searches.items():
        print(f"  {query}", *(f"    {hit.score:.2f}  {hit.id}" for hit in hits), sep="\n")
    paths = shlex.join([str(result.model_path), str(result.store_path)])
    print(f"\nTry your own word:\n  weblearn search {paths} butterfly --split test")
    print(f"\nOpen the report in a browser:\n  {result.report_path}")
