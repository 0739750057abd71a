"""The options of every command that calls a server."""

import argparse
import os
from typing import TYPE_CHECKING, Annotated, TypedDict

from evalkit.cli._common import add_options
from evalkit.core.errors import InputError
from evalkit.core.options import Option, declared, refuse_unused

if TYPE_CHECKING:
    from evalkit.remote.client import Client


class ConnectionOptions(TypedDict, total=False):
    token_file: Annotated[str | None, Option("holds the token (default: the token in EVALKIT_TOKEN)", "FILE")]
    tls: Annotated[bool | None, Option("encrypt the calls (default: on, except to loopback)", has_opposite=True)]
    ca_file: Annotated[
        str | None, Option("the certificate that vouches for the server, if no public authority does", "FILE")
    ]
    timeout: Annotated[float | None, Option("give up on a call, retries included, after this long", "SECONDS")]


def add_server_options(parser: argparse.ArgumentParser, help: str | None = None) -> None:
    """With `help`, the command is local unless --server is given."""
    add = parser.add_argument_group("server").add_argument
    add("--server", metavar="HOST:PORT", help=help or "(default: EVALKIT_SERVER, or else 127.0.0.1:50051)")
    add_options(add, ConnectionOptions)


def is_remote(args: argparse.Namespace) -> bool:
    if args.server is None:
        refuse_unused(vars(args), declared(ConnectionOptions), "needs --server")
    return args.server is not None


def connect(args: argparse.Namespace) -> "Client":
    # gRPC would print its own account of a failure beside ours.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from evalkit.inputs.files import open_input
    from evalkit.remote.client import Client

    token = None
    if args.token_file is not None:
        with open_input(args.token_file) as file:
            if not (token := file.read(4096).decode(errors="replace").strip()):
                raise InputError(f"{args.token_file}: holds no token")
    address = os.environ.get("EVALKIT_SERVER") or "127.0.0.1" if args.server is None else args.server
    return Client(address, token=token, tls=args.tls, ca_file=args.ca_file, timeout=args.timeout)
