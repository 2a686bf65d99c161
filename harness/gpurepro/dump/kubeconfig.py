"""A client for the cluster that a user's kubeconfig names, set right where the library differs from kubectl."""

import ipaddress
import logging
import ssl
from logging.handlers import BufferingHandler
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

from kubernetes.client import ApiClient, Configuration
from kubernetes.config import ConfigException
from kubernetes.config.kube_config import KubeConfigLoader
from urllib3 import Retry, make_headers
from urllib3.util import create_urllib3_context

from gpurepro.errors import BadInput
from gpurepro.objects import dig
from gpurepro.text import printable, read_text, tail
from gpurepro.yamlfile import parse_documents

# Only a server that asks for patience is asked again, as often as kubectl would.
_RETRIES = Retry(
    total=10,
    connect=False,
    read=False,
    redirect=False,
    other=0,
    status_forcelist=[429],
    backoff_factor=0.25,
    backoff_max=2,
    retry_after_max=60,
    raise_on_status=False,
)
_PROXY_SCHEMES = ("http", "https", "socks5", "socks5h", "socks4", "socks4a")
SHORTEST_SECRET = 8


class Kubeconfig:
    """Its current context. The file is never written, not even with a refreshed token."""

    def __init__(self, path: Path) -> None:
        documents = parse_documents(read_text(path, limit_mib=16), str(path))
        try:
            if not documents:
                raise ConfigException("empty")
            loader = _Loader(documents[0], path)
            configuration = Configuration(retries=_RETRIES)
            loader.load_and_set(configuration)
            _choose_proxy(configuration, named=hasattr(loader, "proxy"))
            self.client = ApiClient(configuration)
            self.client.rest_client.pool_manager.connection_pool_kw["ssl_context"] = _tls_context(configuration)
        except BadInput:
            raise
        except Exception as error:  # the library checks little, so a wrong shape can raise anything
            # Only these two are known to quote no value.
            cause = str(error)[:300] if isinstance(error, ConfigException | OSError) else "a field has the wrong form"
            raise BadInput(f"{path}: not a usable kubeconfig: {cause}") from None
        self.namespace = str(dig(loader.current_context, "context", "namespace", default="default"))
        server = urlsplit(configuration.host)
        # Some gateways take a token in the path, so it is left out too.
        origin = f"context {loader.current_context['name']}, server {server.scheme}://{server.netloc}"
        self.origin = " ".join(printable(origin).split())


class _Loader(KubeConfigLoader):  # type: ignore[misc]
    def __init__(self, document: Any, path: Path) -> None:
        super().__init__(document, config_base_path=str(path.resolve().parent))
        self._path = path

    def _load_authentication(self) -> None:
        super()._load_authentication()
        if token := vars(self).get("token"):
            # A token file ends in a newline, and Python's complaint about a bad header would quote the token.
            self.token = token.strip()
            if not (self.token.isascii() and self.token.isprintable()):
                raise BadInput(f"{self._path}: its token holds a line break, or a character that is not ASCII")

    def _load_from_exec_plugin(self) -> bool:
        """The library only logs a plugin's failure, and goes on with no credential."""
        if "exec" not in self._user:
            return False
        logging.root.addHandler(log := BufferingHandler(capacity=100))
        try:
            if super()._load_from_exec_plugin():
                return True
        finally:
            logging.root.removeHandler(log)
        plugin = self._user["exec"].value
        # On a terminal the plugin has printed its own error, and what the library logs is a slip of its own.
        errors = [text for record in log.buffer if (text := record.getMessage()).startswith(("exec: ", "[Errno "))]
        cause = _without_inputs(": ".join(["failed", *(each.removeprefix("exec: ") for each in errors)]), plugin)
        raise BadInput(f"{self._path}: its credential plugin {dig(plugin, 'command', default='')} {tail(cause)}")

    def _load_cluster_info(self) -> None:
        super()._load_cluster_info()
        if "host" not in vars(self):
            raise ConfigException("its cluster has no server")
        server = _url(vars(self)["host"], "its server", ("http", "https"))
        self.host = f"{server.scheme}://{server.netloc.rpartition('@')[2]}{server.path}"


def _without_inputs(text: str, plugin: Any) -> str:
    """A plugin may repeat the arguments and variables that it was given, and any of them may be a credential."""
    given = [dig(each, "value") for each in dig(plugin, "env", default=[])]
    for argument in map(str, dig(plugin, "args", default=[])):
        given.append(argument.partition("=")[2] if argument.startswith("-") else argument)
    for value in sorted(map(str, given), key=len, reverse=True):
        if len(value) >= SHORTEST_SECRET:
            text = text.replace(value, "...")
    return text


def _url(text: str, what: str, schemes: tuple[str, ...]) -> SplitResult:
    """The complaint quotes none of it: where a URL is malformed, its password could be any part."""
    try:
        url = urlsplit(text)
        if url.scheme in schemes and url.hostname and url.port != 0 and text.count("@") == url.netloc.count("@"):
            return url
    except ValueError:
        pass
    raise ConfigException(f"{what} is not a well-formed URL that begins {' or '.join(f'{s}://' for s in schemes[:3])}")


def _choose_proxy(configuration: Any, *, named: bool) -> None:
    """A `proxy-url` always applies. A proxy from the environment yields to NO_PROXY, and to a server on loopback."""
    if named:
        configuration.no_proxy = ""
    elif _is_loopback(urlsplit(configuration.host).hostname or ""):
        configuration.proxy = None
    if not (text := configuration.proxy):
        return
    what = "its proxy-url" if named else "the proxy in the environment"
    proxy = _url(text if "://" in text else f"http://{text}", what, _PROXY_SCHEMES)
    # Go leaves it to a SOCKS proxy to look the server up, whose name may be known only behind it.
    configuration.proxy = proxy._replace(scheme="socks5h" if proxy.scheme == "socks5" else proxy.scheme).geturl()
    if proxy.username and proxy.scheme.startswith("http"):
        configuration.proxy_headers = make_headers(proxy_basic_auth=unquote(f"{proxy.username}:{proxy.password or ''}"))


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"


def _tls_context(configuration: Any) -> ssl.SSLContext:
    """Verifies the chain and the name. Python 3.13's stricter default refuses older EKS and GKE authorities."""
    context = create_urllib3_context(cert_reqs=ssl.CERT_REQUIRED if configuration.verify_ssl else ssl.CERT_NONE)
    context.verify_flags = context.verify_flags & ~ssl.VERIFY_X509_STRICT | ssl.VERIFY_X509_PARTIAL_CHAIN
    if not configuration.ssl_ca_cert:
        context.load_default_certs()
    return context
