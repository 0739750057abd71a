"""Rank a collection's documents for its queries by BM25, query likelihood, RM3 and others.

With --feedback, the judged documents are left out of the run, and the qrels without them are written beside it as
RUN.residual.qrels. Score the run against those.
"""

import argparse

from evalkit.cli._collection import add_collection, indexing_options, open_collection
from evalkit.cli._common import add_options, add_output, given, print_notices
from evalkit.core.errors import InputError
from evalkit.core.options import among
from evalkit.retrieval.options import FeedbackSettings, RankerSettings, SumSettings

GROUP = "Build baselines"
EXAMPLES = """
evalkit search vaswani --ranker bm25 --out bm25.run
evalkit search documents.jsonl --queries queries.tsv --ranker rm3 --out rm3.run
evalkit search vaswani --ranker ql --mu 500 --out ql.run
evalkit search documents.trec.gz --queries topics.301-350 --query-field title+description --out td.run
evalkit search cranfield --ranker rocchio-prf --feedback seen.qrels --out feedback.run
evalkit search my-folder --ranker weighted-sum --weights cosine=1,density=0.2 --threshold 0.3 --out sum.run
"""


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--ranker", default="bm25", metavar="NAME", help="bm25 (default), ql, rm3, tfidf, rocchio-prf or weighted-sum"
    )
    parser.add_argument("--depth", type=int, metavar="N", help="the most documents for each query (default: 1000)")
    add_output(parser, "RUN", "the run to write, or - for standard output", required=True)
    add_collection(parser, has_ql=True)
    add = parser.add_argument_group("feedback, for rm3 and rocchio-prf").add_argument
    add("--feedback", metavar="QRELS", help="judgments of documents that the user has seen")
    add_options(add, FeedbackSettings)
    add_options(parser.add_argument_group("weighted-sum").add_argument, SumSettings)


def run(args: argparse.Namespace) -> None:
    from evalkit.inputs.output import check_output
    from evalkit.retrieval.searching import search
    from evalkit.runs.write import tag_for, write_qrels, write_run

    collection, inputs = open_collection(args)
    output = {"force": args.force, "inputs": [*inputs, args.feedback]}
    residual_path = f"{args.out}.residual.qrels"
    check_output(args.out, **output)
    if args.feedback is not None:
        if args.out == "-":
            raise InputError("with --feedback, name a file for the run: the residual qrels are written beside it")
        check_output(residual_path, **output)
    options = given(args, "depth", "feedback", "links") | among(RankerSettings, vars(args)) | indexing_options(args)
    found = search(collection, args.ranker, **options)
    write_run(found, args.out, tag=tag_for(found.name, args.out), **output)
    if found.residual_qrels is not None:
        write_qrels(found.residual_qrels, residual_path, format="trec", **output)
        found.notices.append(f"the documents that were seen are left out; score the run against {residual_path}")
    print_notices(found.notices)
