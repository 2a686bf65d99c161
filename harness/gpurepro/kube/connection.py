"""HTTPS to a cluster of our own. The `kubernetes` library's import and discovery cost each cluster over a second."""

import base64
import json
import re
import ssl
import tempfile
from collections.abc import Mapping
from pathlib import Path
from urllib.parse import urlencode

import yaml

from gpurepro.errors import GpureproError
from gpurepro.objects import Obj

JSON = "application/json"
TIMEOUT = 45  # longer than the slowest webhook may take, so that its own error comes back


class ApiError(GpureproError):
    """The API server's refusal, in its own words. The status is 0 where it gave no answer."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status

    @property
    def is_from_load(self) -> bool:
        """It says that something was busy or slow, such as a webhook or etcd, and nothing of the request."""
        timed_out = re.search(r"deadline exceeded|timed out|i/o timeout|handshake timeout|Client\.Timeout", str(self))
        return self.status in (429, 504) or (self.status >= 500 and bool(timed_out))


class Connection:
    def __init__(self, kubeconfig: Path) -> None:
        """The kubeconfig is a backend's: one cluster, with its credentials inline."""
        import urllib3

        self.warnings: dict[str, set[str]] = {}
        """What the API server has warned of, as of a deprecation, with the paths that were written to."""
        config = yaml.safe_load(kubeconfig.read_text())
        cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
        authority = base64.b64decode(cluster["certificate-authority-data"]).decode()
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.load_verify_locations(cadata=authority)
        self._authorization = {"Authorization": f"Bearer {user['token']}"} if "token" in user else {}
        if not self._authorization:
            # Python loads a key only from a file, which belongs in the cluster's private folder.
            with tempfile.NamedTemporaryFile(dir=kubeconfig.parent, buffering=0) as identity:
                for part in ("client-certificate-data", "client-key-data"):
                    identity.write(base64.b64decode(user[part]) + b"\n")
                tls.load_cert_chain(identity.name)
        self._pool = urllib3.connection_from_url(cluster["server"], ssl_context=tls, retries=False, maxsize=16)

    def close(self) -> None:
        self._pool.close()

    def request(
        self,
        method: str,
        path: str,
        body: Obj | None = None,
        *,
        query: Mapping[str, str] = {},
        content_type: str = JSON,
        accept: str = f"{JSON}, */*",
        timeout: float = TIMEOUT,
    ) -> str:
        from urllib3.exceptions import HTTPError

        given = urlencode({key: value for key, value in query.items() if value})
        # An apply is parsed as YAML, which refuses JSON's escaped surrogate pairs.
        data = None if body is None else json.dumps(body, ensure_ascii=False).encode(errors="backslashreplace")
        try:
            reply = self._pool.urlopen(
                method.upper(),
                f"{path}?{given}" if given else path,
                body=data,
                headers={"Accept": accept, "Content-Type": content_type, **self._authorization},
                timeout=timeout,
            )
        except (HTTPError, OSError) as error:
            raise ApiError(0, f"no answer from the API server: {error}") from None
        text = reply.data.decode(errors="replace")
        for warning in reply.headers.getlist("Warning") if body else ():
            self.warnings.setdefault(warning.partition('"')[2].removesuffix('"').replace('\\"', '"'), set()).add(path)
        if not 200 <= reply.status < 300:
            raise ApiError(reply.status, _message_in(text) or str(reply.reason))
        return text


def _message_in(refusal: str) -> str:
    try:
        return str(json.loads(refusal)["message"])
    except (TypeError, ValueError, KeyError):
        return refusal
