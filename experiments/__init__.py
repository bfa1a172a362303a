"""One script for each result of the two papers. docs/experiments.md lists them."""
