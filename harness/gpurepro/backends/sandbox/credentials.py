"""A cluster's fresh credentials."""

import base64
import json
import secrets
from dataclasses import dataclass
from typing import TYPE_CHECKING

from gpurepro.backends.supervisor.layout import API_ADDRESS, NODE_ADDRESS

if TYPE_CHECKING:
    import trustme


@dataclass(frozen=True)
class Credentials:
    files: dict[str, str]
    """By name under the sandbox's /run/pki."""
    webhook_authority: "trustme.CA"
    admin_token: str
    """The API server would verify a client certificate's signature anew at each request."""
    metrics_token: str
    """A controller asks the API server who may read its metrics, and takes no client certificate."""

    @classmethod
    def fresh(cls) -> "Credentials":
        import trustme

        authority, front_proxy, webhooks = trustme.CA(), trustme.CA(), trustme.CA()
        names = ("127.0.0.1", API_ADDRESS, NODE_ADDRESS, "localhost", "kubernetes.default.svc")
        admin = authority.issue_cert("admin", common_name="admin", organization_name="system:masters")
        blobs = {
            "ca.crt": authority.cert_pem,
            "server.pem": authority.issue_cert(*names).private_key_and_cert_chain_pem,
            "admin.crt": admin.cert_chain_pems[0],
            "admin.key": admin.private_key_pem,
            "front-proxy-ca.crt": front_proxy.cert_pem,
            "front-proxy.pem": front_proxy.issue_cert(
                "proxy", common_name="front-proxy"
            ).private_key_and_cert_chain_pem,
            "webhook-ca.crt": webhooks.cert_pem,
            "service-accounts.key": trustme.CA().private_key_pem,
        }
        admin_token, token = secrets.token_hex(), secrets.token_hex()
        tokens = f"{admin_token},admin,admin,system:masters\n{token},metrics,metrics,system:monitoring\n"
        files = {name: blob.bytes().decode() for name, blob in blobs.items()}
        return cls(files | {"tokens.csv": tokens}, webhooks, admin_token, token)

    def for_webhook(self, host: str) -> dict[str, str]:
        issued = self.webhook_authority.issue_cert(host)
        return {
            "ca.crt": self.webhook_authority.cert_pem.bytes().decode(),
            "tls.crt": issued.cert_chain_pems[0].bytes().decode(),
            "tls.key": issued.private_key_pem.bytes().decode(),
        }

    def kubeconfig(self, port: int) -> str:
        authority = base64.b64encode(self.files["ca.crt"].encode()).decode()
        cluster = {"server": f"https://127.0.0.1:{port}", "certificate-authority-data": authority}
        return json.dumps(
            {
                "apiVersion": "v1",
                "kind": "Config",
                "clusters": [{"name": "gpurepro", "cluster": cluster}],
                "users": [{"name": "admin", "user": {"token": self.admin_token}}],
                "contexts": [{"name": "gpurepro", "context": {"cluster": "gpurepro", "user": "admin"}}],
                "current-context": "gpurepro",
            },
            indent=2,
        )
