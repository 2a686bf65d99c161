"""Reading the metrics of a program in the sandbox."""

import http.client
import ssl
from contextlib import closing

_SECONDS = 5
# Controllers sign their own certificates, and nothing else is on this network.
_TLS = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
_TLS.check_hostname, _TLS.verify_mode = False, ssl.CERT_NONE


def scrape(address: str, port: int, families: tuple[str, ...], token: str) -> str:
    """Only those families' lines, out of thousands. Nothing, if the port is not one that gives us metrics."""
    try:
        try:
            text = _get(http.client.HTTPSConnection(address, port, timeout=_SECONDS, context=_TLS), token)
        except ssl.SSLError:
            text = _get(http.client.HTTPConnection(address, port, timeout=_SECONDS), "")
    except ConnectionRefusedError:
        return ""
    return "".join(line for line in text.splitlines(keepends=True) if line.startswith(families))


def _get(connection: http.client.HTTPConnection, token: str) -> str:
    with closing(connection):
        connection.request("GET", "/metrics", headers={"Authorization": f"Bearer {token}"} if token else {})
        reply = connection.getresponse()
        return reply.read().decode() if reply.status == http.client.OK else ""
