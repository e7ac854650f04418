"""Where our servers listen."""

import socket
from ipaddress import ip_address

from focusgui.core.errors import FocusError, explain


def listen(host: str, port: int) -> socket.socket:
    try:
        return socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        raise FocusError(f"cannot listen on {host}, port {port}: {explain(error)}") from error


def is_loopback(host: str | None) -> bool:
    try:
        return host == "localhost" or ip_address(host or "").is_loopback
    except ValueError:
        return False
