"""Run the whole job on the bundled sample."""

import argparse
import importlib.util
import shlex

import weblearn_jax
from weblearn_jax.cli import describe
from weblearn_jax.cli.model_flags import add_encoder

_PICTURES_SHOWN = 8


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--out", default="weblearn-demo", metavar="DIR", help="default: weblearn-demo"
    )
    add_encoder(parser, "in place of the default")
    parser.add_argument("--text_encoder", metavar="ID", help="a BERT name or folder, or none")


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.demo import demo

    result = demo(args.out, encoder=args.encoder, text_encoder=args.text_encoder)
    print(*describe.model(result.model, result.model_path), sep="\n")
    print("\nOn held-out pictures:", *describe.evaluation(result.evaluation), sep="\n")
    if baseline := result.zero_shot:
        gain = f"learning gains {100 * (result.evaluation.map - baseline.map):+.1f} points"
        print(f"Zero-shot, from the text tower alone, has mAP {baseline.map:.1%}: {gain}.")
    print("\nTags for some of them:")
    for photo, tags in result.tagged[:: len(result.tagged) // _PICTURES_SHOWN + 1]:
        print(f"  {photo:44} {describe.tags(tags)}")
    print("\nSearches among them:")
    for query, hits in result.searches.items():
        print(f"  {query}", *(f"    {hit.score:.2f}  {hit.id}" for hit in hits), sep="\n")
    paths = shlex.join([str(result.model_path), str(result.store_path)])
    print(f"\nTry your own word:\n  weblearn search {paths} butterfly --split test")
    print(f"\nOpen the report in a browser:\n  {result.report_path}")
    pictures = shlex.quote(str(weblearn_jax.SAMPLE))
    print("\nSearch the pictures, look at them and correct the model, on a local page:")
    if not importlib.util.find_spec("flask"):
        print('  pip install ".[browse]"  # In the clone.')
    print(f"  weblearn browse {paths} --photo_dir {pictures}")
