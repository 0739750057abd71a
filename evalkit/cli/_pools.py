"""`evalkit admin pool`: pools that a team judges on a server."""

import argparse
from typing import TYPE_CHECKING, Any

from evalkit.cli._common import add_options, add_output
from evalkit.core.options import among
from evalkit.judging.assessor_options import GuideOptions, SharingOptions, TeamOptions
from evalkit.judging.judge_options import ScaleOptions, TextOptions

if TYPE_CHECKING:
    from evalkit.remote.client import Client
    from evalkit.remote.listings import Listing


def configure_pools(action: Any) -> None:
    create = action("create", "upload a pool for assessors to judge")
    add = create.add_argument
    add("pool", metavar="POOL", help="what evalkit pool wrote, or any table of queries and documents")
    add("--collection", metavar="COLLECTION", help="where the texts are, unless the pool is a sheet that holds them")
    for declaration in (SharingOptions, ScaleOptions, GuideOptions):
        add_options(add, declaration)
    add = create.add_argument_group("texts").add_argument
    add_options(add, TextOptions, "queries", "query_field", "encoding")
    add_options(add, TextOptions, "fields", action="append", type=str)
    action("list", "list the pools and their progress", named=False)
    action("assessors", "list how much each assessor has done")
    export = action("export", "write the labels so far as qrels, or a sample as its sheet")
    add_output(export, "FILE", "in the format that the suffix names", required=True)
    export.add_argument("--by-assessor", action="store_true", help="a row for each label, for agreement and vote")
    delete = action("delete", "delete a pool")
    delete.add_argument("--with-labels", action="store_true", help="even if it has labels, which are then lost")


def pool_action(args: argparse.Namespace, client: "Client") -> "Listing | None":
    judging = client.judging
    actions: dict[str, Any] = {
        "create": lambda: judging.create_pool(args.name, args.pool, args.collection, **among(TeamOptions, vars(args))),
        "list": judging.pools,
        "assessors": lambda: judging.assessors(args.name),
        "export": lambda: judging.export(args.name, args.out, by_assessor=args.by_assessor, force=args.force),
        "delete": lambda: judging.delete_pool(args.name, with_labels=args.with_labels),
    }
    result: Listing | None = actions[args.action]()
    return result
