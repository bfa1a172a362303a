"""Measure a model against a source's own captions or labels."""

import argparse

from weblearn_jax.cli import describe
from weblearn_jax.cli.model_flags import add_model_and_source, model_and_source
from weblearn_jax.cli.output import add_json_flag, print_json, printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_model_and_source(parser)
    parser.add_argument("--words", metavar="A,B", help="any words (default: the vocabulary)")
    parser.add_argument(
        "--truth", metavar="FIELD", help="a field or column of labels to measure against"
    )
    parser.add_argument("--per_word", action="store_true", help="also give each word's AP")
    add_json_flag(parser)


def run(args: argparse.Namespace) -> None:
    from weblearn_jax.workflows.evaluate import evaluate

    result = evaluate(words=args.words, truth=args.truth, **model_and_source(args))
    if args.json:
        print_json([result._asdict() if args.per_word else result.summary()])
        return
    print(*describe.evaluation(result), sep="\n")
    if args.per_word:
        for word, precision in sorted(result.average_precisions.items(), key=lambda x: -x[1]):
            print(f"{precision:6.1%}  {printable(word)}")
