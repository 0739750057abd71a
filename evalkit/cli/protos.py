"""Write the server's .proto files, to generate a client from."""

import argparse

from evalkit.cli._common import add_format, add_output, print_result

GROUP = "Serve"
EXAMPLES = """
evalkit protos --out protos
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add_output(parser, "DIR", "the folder that gets evalkit/v1/*.proto", required=True)
    add_format(parser)


def run(args: argparse.Namespace) -> None:
    from evalkit.remote.protos import write_protos

    print_result(write_protos(args.out, force=args.force), args.format)
