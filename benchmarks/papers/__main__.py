"""Print the papers' tables in Markdown, with our figures beside the printed ones."""

import argparse
import logging

from benchmarks.papers import benchmark_sets, scenes, second_paper, timings

PARTS = {
    "scenes": scenes.tables_1_and_2,
    "small": benchmark_sets.table_3,
    "large": benchmark_sets.table_4,
    "second": second_paper.table_1,
    "timings": timings.table,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(prog="python -m benchmarks.papers", description=__doc__)
    parser.add_argument("--only", choices=PARTS, action="append", help="print only this part; repeatable")
    # What is wrong with the scenes' labels is for `rsclass inspect` to say.
    logging.getLogger("rsclass.io").setLevel(logging.ERROR)
    for part in parser.parse_args().only or PARTS:
        PARTS[part]()
