"""Start the server: gRPC, and with --http-port also JSON and web pages.

It listens on loopback. Any other address needs TLS and tokens, unless a proxy
provides them. SIGTERM or Ctrl-C lets the calls under way finish, then stops it.
"""

import argparse
import os
from dataclasses import fields

from evalkit.core.errors import InputError, shown
from evalkit.core.options import refuse_unused
from evalkit_server.limits import Limits, option_of

GROUP = "Serve"
EXAMPLES = """
evalkit serve --qrels dev=qrels.txt --qrels dl19=msmarco-passage/trec-dl-2019
evalkit serve --http-port 8080
evalkit serve --host 0.0.0.0 --tls-cert cert.pem --tls-key key.pem --data /var/lib/evalkit
evalkit serve --data postgresql://evalkit@db/evalkit --proxy-provides tls --metrics-port 9090
"""


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--port", type=int, metavar="N", help="0 picks a free one (default: 50051)")
    add("--http-port", type=int, metavar="N", help="also serve JSON and web pages; 0 picks a free one")
    add("--host", metavar="ADDRESS", help="to listen on (default: 127.0.0.1)")
    add("--qrels", action="append", metavar="NAME=PATH_OR_DATASET", help="open these qrels to whoever may score")
    add("--data", metavar="DIR|URL", help="the store: a folder or a postgresql:// URL (default: your data folder)")
    add("--workers", type=int, metavar="N", help="processes (default: one for each core up to 4 on Linux, else 1)")
    add = parser.add_argument_group("beyond this machine").add_argument
    add("--tls-cert", metavar="FILE", help="the certificate chain, as PEM")
    add("--tls-key", metavar="FILE", help="its private key")
    add(
        "--proxy-provides",
        choices=("tls", "tokens", "both"),
        help="what a proxy in front does instead; with tokens, a caller who has none of ours may only score and read",
    )
    add("--http-url", metavar="URL", help="the address that people open, if a proxy is in front of --http-port")
    add = parser.add_argument_group("operation").add_argument
    add("--metrics-port", type=int, metavar="N", help="serve Prometheus metrics at /metrics")
    add("--metrics-host", metavar="ADDRESS", help="(default: 127.0.0.1)")
    add("--log-level", choices=("debug", "info", "warning", "error"), help="debug logs every call (default: info)")
    add(
        "--pin",
        action=argparse.BooleanOptionalAction,
        help="on Linux, keep each worker's network threads on one core, which makes small calls faster (default: on)",
    )
    add("--drain-seconds", type=float, metavar="N", help="how long calls may go on after SIGTERM (default: 30)")
    add = parser.add_argument_group("limits").add_argument
    for limit in fields(Limits):
        meaning = f"{limit.metadata['meaning']} (default: {limit.default:,})"
        add(option_of(limit.name), type=type(limit.default), metavar="N", help=meaning)


def run(args: argparse.Namespace) -> None:
    from evalkit_server.config import Config

    if args.metrics_port is None:
        refuse_unused(vars(args), ["metrics_host"], "needs --metrics-port")
    if args.http_port is None or args.proxy_provides is None:
        refuse_unused(vars(args), ["http_url"], "needs --http-port and --proxy-provides")
    given = {name: value for name, value in vars(args).items() if value is not None}
    limits = Limits(**{limit.name: given.pop(limit.name) for limit in fields(Limits) if limit.name in given})
    given.update(qrels=_named(args.qrels or []), limits=limits)
    config = Config(**given)
    # gRPC's own lines are not JSON.
    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from evalkit_server.supervisor import serve

    serve(config)


def _named(pairs: list[str]) -> dict[str, str]:
    sources: dict[str, str] = {}
    for pair in pairs:
        name, _, source = pair.partition("=")
        if not source:
            raise InputError(f"--qrels takes NAME=PATH_OR_DATASET, not {shown(pair)}")
        if name in sources:
            raise InputError(f"--qrels names {shown(name)} twice")
        # A shell leaves a ~ alone after the =.
        sources[name] = os.path.expanduser(source)
    return sources
