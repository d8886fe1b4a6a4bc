"""Who may do what: tokens, and the checks that keep other sites' pages out."""

import base64
from contextlib import suppress
from hashlib import sha256
from hmac import compare_digest
from ipaddress import ip_address
from pathlib import Path
from typing import Literal
from urllib.parse import urlsplit

from pydantic import SecretStr

from monitor.errors import UserError
from monitor.server.refusal import Refused
from monitor.settings.schema import Settings

Right = Literal["ingest", "read", "admin"]
Headers = dict[bytes, bytes]


class Access:
    def __init__(self, settings: Settings) -> None:
        """Reads the token files. Raises UserError if the daemon would be open by mistake."""
        auth = settings.auth
        self._digests: dict[Right, list[bytes]] = {
            "ingest": _digests("ingest", auth.ingest_tokens, auth.ingest_tokens_file),
            "read": _digests("read", auth.read_tokens, auth.read_tokens_file),
            "admin": _digests("admin", auth.admin_tokens, auth.admin_tokens_file),
        }
        self.needs_token = any(self._digests.values())
        local = _is_loopback(settings.host)
        if not (local or self.needs_token or auth.allow_anonymous):
            raise UserError(
                f"listen: {settings.listen} is beyond loopback, so set auth.ingest_tokens and"
                " auth.read_tokens, or auth.allow_anonymous = true if the network keeps others out"
            )
        self._hosts = {host.lower() for host in auth.hosts}
        self._any_host = self.needs_token or not (local or self._hosts)
        self._good_host: bytes | None = None

    def require(self, right: Right, headers: Headers, token: str | None = None) -> None:
        """Raises Refused. `token` is for a caller that cannot set a header."""
        self._check_site(headers)
        if not self.needs_token:
            return
        offered = token.encode() if token else _credential(headers.get(b"authorization", b""))
        # Digests are of one length, and all are compared, so the time taken tells nothing.
        digest = sha256(offered).digest()
        rights = {
            name
            for name, digests in self._digests.items()
            for known in digests
            if compare_digest(digest, known)
        }
        if not rights:
            raise Refused(
                "unauthorized", f"this needs Authorization: Bearer TOKEN, with the {right} right"
            )
        if not rights & {right, "admin"}:
            # As 401, a browser asks again for a token instead of keeping the wrong one.
            reason = "unauthorized" if _is_basic(headers) else "forbidden"
            raise Refused(reason, f"this token lacks the {right} right")  # type: ignore[arg-type]

    def _check_site(self, headers: Headers) -> None:
        host = headers.get(b"host", b"localhost")
        if not self._any_host and host != self._good_host:
            # A page can point its own name at this machine, but cannot choose the Host sent.
            name = _hostname(b"//" + host)
            if not (_is_loopback(name) or _is_address(name) or name in self._hosts):
                raise Refused("forbidden", "this Host is not the monitor's; see auth.hosts")
            self._good_host = host
        origin = headers.get(b"origin")
        if origin is not None and not (
            origin.partition(b"://")[2] == host or headers.get(b"sec-fetch-site") == b"same-origin"
        ):
            raise Refused("forbidden", "requests from other sites' pages are not allowed")


def _digests(right: Right, tokens: tuple[SecretStr, ...], path: Path | None) -> list[bytes]:
    found = [token.get_secret_value().strip() for token in tokens]
    if not all(found):
        raise UserError(f"auth.{right}_tokens: a token is empty")
    if path is not None:
        key = f"auth.{right}_tokens_file"
        try:
            in_file = path.read_text(encoding="utf-8-sig").split()
        except OSError as error:
            raise UserError(f"{key}: cannot read it: {error.strerror}") from None
        except UnicodeDecodeError:
            raise UserError(f"{key}: it is not UTF-8") from None
        if not in_file:
            raise UserError(f"{key}: it holds no token")
        found += in_file
    return [sha256(token.encode()).digest() for token in found]


def _is_basic(headers: Headers) -> bool:
    return headers.get(b"authorization", b"").lower().startswith(b"basic ")


def _credential(authorization: bytes) -> bytes:
    scheme, _, value = authorization.partition(b" ")
    if scheme.lower() == b"bearer":
        return value.strip()
    if scheme.lower() == b"basic":
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2].strip()
    return b""


def _hostname(url: bytes) -> str:
    try:
        return urlsplit(url.decode()).hostname or ""
    except ValueError:
        return ""


def _is_address(name: str) -> bool:
    try:
        ip_address(name)
    except ValueError:
        return False
    return True


def _is_loopback(name: str) -> bool:
    return name == "localhost" or (_is_address(name) and ip_address(name).is_loopback)
