"""sMIL-PI, Table 1: retrieval among the source's own test photos, by AP over the top 100.

python -m experiments.smil_table1 --source=SOURCE --price_factors=0.1,1,10
"""

from experiments.shared import concept_table, harness


def main() -> None:
    concept_table.write(
        "smil_table1", concept_table.UNADAPTED, retrieval=True, categorisation=False
    )


if __name__ == "__main__":
    harness.launch(main)
