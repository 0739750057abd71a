"""`evalkit judge` with no model: a person judges in a browser."""

import argparse
import os
import sys

from evalkit.cli._common import add_options, given, print_notices
from evalkit.core.options import among, declared
from evalkit.judging.assessor_options import GuideOptions, PageOptions

OPTIONS = ("port", "no_browser", *declared(GuideOptions))


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("a person judges, when no model is named").add_argument
    add_options(add, GuideOptions)
    add("--port", type=int, metavar="N", help="of the page, on loopback (default: the last one, or any that is free)")
    add("--no-browser", action="store_true", default=None, help="only print the page's address")


def run(args: argparse.Namespace) -> int:
    from evalkit_server.alone.sitting import Sitting, judge_in_browser

    def greet(url: str, sitting: Sitting) -> None:
        print_notices(sitting.notices)
        print(sitting.render(), f"Judge at {url} and stop with Ctrl-C.", sep="\n", file=sys.stderr, flush=True)
        # With no display, Python would start a text browser in this terminal.
        has_display = sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"}
        if has_display and sys.stderr.isatty() and not args.no_browser:
            import threading
            import webbrowser

            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    options = among(PageOptions, vars(args)) | given(args, "out", "force", "port")
    sitting = judge_in_browser(args.pool, args.collection, on_ready=greet, **options)
    print(sitting.render(args.format))
    return 0
