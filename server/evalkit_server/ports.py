"""Listening sockets."""

import os
import socket

from evalkit.core.errors import InputError
from evalkit.remote.addresses import join_address


def listen(host: str, port: int, *, shared: bool = False) -> socket.socket:
    bare, family = host.strip("[]"), socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((bare, port), family=family, reuse_port=shared, dualstack_ipv6=bare == "::")
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such address"
        raise InputError(f"cannot listen on {join_address(host, port)}: {cause}") from None
