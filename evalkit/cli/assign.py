"""Assign users to arms by a stable, salted hash.

The same salt and id give the same arm in every process. docs/ab-test.md has the
rule, so that another language can reproduce it.
"""

import argparse

from evalkit.cli._experiments import add_listing_options, print_listing
from evalkit.cli._scoring import add_reading_options
from evalkit.core.errors import InputError

GROUP = "Experiment with users"
EXAMPLES = """
evalkit assign alice bob --salt ranker-2025 --arms control new
evalkit assign --file users.csv --unit user_id --salt ranker-2025 --arms control=90 new=10 --out arms.csv
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("ids", nargs="*", metavar="ID", help="the units to assign")
    add("--file", metavar="FILE", help="a table of units, or one id to a line, in place of IDs")
    add("--unit", metavar="COLUMN", help="the table's column of ids")
    add("--salt", required=True, help="a name that only this experiment has")
    add("--arms", nargs="+", required=True, metavar="ARM[=WEIGHT]", help="the arms, always in the same order")
    add_listing_options(parser)
    add_reading_options(parser, runs=False, qrels=False)


def run(args: argparse.Namespace) -> None:
    import os

    from evalkit.core.result_table import ColumnRows
    from evalkit.online.abtest.assignment import Assigner
    from evalkit.online.listing import Listing

    assigner, ids = Assigner(args.arms, salt=args.salt), args.ids
    if bool(ids) == (args.file is not None) or (args.unit and ids):
        raise InputError("give ids, before --arms, or else a --file of them")
    if len(ids) == 1 and "." in ids[0] and os.path.isfile(ids[0]):
        raise InputError(f"{ids[0]} is a file; read ids from it with --file")
    if args.file is not None:
        from evalkit.inputs.files import in_encoding
        from evalkit.online.abtest.id_files import read_units

        ids = read_units(in_encoding(args.file, args.encoding), args.unit)
    rows = ColumnRows(ids, assigner.many(ids))
    print_listing(Listing("assignments", ("unit", "arm"), rows), args, [args.file])
