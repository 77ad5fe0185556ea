"""Where our servers answer, and who may come in.

A server listens on loopback, which other users of the machine and the pages in a browser can both
reach. So it asks for a secret, and refuses a request that was addressed or sent by another site.

A browser is signed in by basic authentication, which it keeps for one port. It would send a cookie
to every port of the host, and so to the servers of other users.
"""

import base64
import hmac
import os
import re
import secrets
import stat
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from http import HTTPStatus
from pathlib import Path
from typing import NamedTuple
from urllib.parse import parse_qsl, unquote, urlsplit

from factloom.errors import InputError
from factloom.files import read_json
from factloom.locks import is_held
from factloom.project import Project

HOST = "127.0.0.1"

_OWN_HOST = re.compile(r"(127\.0\.0\.1|localhost|\[::1\])(:\d+)?")  # any port, for an SSH tunnel
_CHALLENGE_PATH = "/sign-in"
# A browser remembers a password with which it has met a challenge, and sends it from then on.
_SIGN_IN_PAGE = f"""<!doctype html><link rel="icon" href="data:,">
<noscript>Signing in needs JavaScript.</noscript>
<script>
const request = new XMLHttpRequest(), onward = new URL(location);
onward.searchParams.delete("token");
request.open("GET", "{_CHALLENGE_PATH}", true, "factloom", "%s");
request.onloadend = () => location.replace(onward);
request.send();
</script>"""
_SIGN_IN_HEADERS = {
    "Content-Type": "text/html; charset=utf-8",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cache-Control": "no-store",
}
# People leave an @ or a space in a password unescaped. A port is no password.
_IN_URL = re.compile(
    r'(?P<start>://[^\s:/@"]*):(?!\d+/[^@]*\?)(?P<password>(?:(?!\d)[^\n"@]* )?[^\s"]*)@'
)
_IN_QUERY = re.compile(r"(?<=[?&])password=(?P<password>[^\s&\"]*)&?")


def new_secret() -> str:
    return secrets.token_hex(24)


class Answer(NamedTuple):
    """A response that takes the place of the server's own. Flask accepts it as it is."""

    text: str
    status: int
    headers: dict[str, str]


@dataclass(frozen=True)
class Guard:
    """Lets in a browser that has opened `link`, and a program that sends the secret.

    A program sends it as a bearer token, or as the password of basic authentication.
    """

    secret: str
    advice: str  # for a person who lacks it
    # It ends with the server, since a tab left open would send it to whoever takes the port next.
    _browser_password: str = field(default_factory=new_secret, init=False, repr=False)

    def link(self, address: str, path: str = "/") -> str:
        return f"{address}{path}?token={self.secret}"

    def check(self, path: str, query: str, headers: Mapping[str, str]) -> Answer | None:
        """None if the request may go on. `headers` must answer to names in lower case."""
        if refusal := _refuse_other_sites(headers):
            return refusal
        if self.accepts(dict(parse_qsl(query)).get("token")):
            return Answer(_SIGN_IN_PAGE % self._browser_password, HTTPStatus.OK, _SIGN_IN_HEADERS)
        if self.accepts(_password_sent(headers)):
            return _plain("Signed in.", HTTPStatus.OK) if path == _CHALLENGE_PATH else None
        refusal = _plain(self.advice, HTTPStatus.UNAUTHORIZED)
        if path == _CHALLENGE_PATH:  # elsewhere, a password dialog would hide the advice
            refusal.headers["WWW-Authenticate"] = 'Basic realm="factloom"'
        return refusal

    def accepts(self, given: object) -> bool:
        return isinstance(given, str) and any(
            hmac.compare_digest(ascii(given), ascii(own))
            for own in (self.secret, self._browser_password)
        )


def _password_sent(headers: Mapping[str, str]) -> str:
    scheme, _, value = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(value).decode().rpartition(":")[2]
    return value


def _refuse_other_sites(headers: Mapping[str, str]) -> Answer | None:
    """None unless the request was addressed to another site, or sent by one of its pages.

    Such a page may link to ours. Its frames, images and scripts send no Origin, but a fetch site.
    """
    host = headers.get("host", "")
    if not _OWN_HOST.fullmatch(host):  # another site has pointed its name at this machine
        return _plain(f"Open this server as {HOST} or localhost.", HTTPStatus.FORBIDDEN)
    is_foreign = headers.get("sec-fetch-site") in ("same-site", "cross-site")
    is_embedded = is_foreign and headers.get("sec-fetch-dest") != "document"
    if is_embedded or headers.get("origin", f"http://{host}") != f"http://{host}":
        return _plain("Pages of other sites may not call this server.", HTTPStatus.FORBIDDEN)
    return None


def _plain(text: str, status: int) -> Answer:
    return Answer(text, status, {"Content-Type": "text/plain; charset=utf-8"})


def secret_file(project: Project) -> Path:
    return project.state / "secret"


def project_secret(project: Project) -> str:
    """The secret of the project's servers. The first call makes it."""
    path = secret_file(project)
    path.parent.mkdir(exist_ok=True)
    try:
        path.touch(mode=0o600)
        path.chmod(0o600)  # a copy of the project may have lost its modes
        if not path.read_text(encoding="utf-8").strip():
            path.write_text(new_secret(), encoding="utf-8")
        return path.read_text(encoding="utf-8").strip()
    except PermissionError:
        raise InputError(
            f"{path} is another user's, and so are this project's servers. Run this as that user."
        ) from None


def project_guard(project: Project) -> Guard:
    advice = "Open the link that `factloom up` printed. A program sends .factloom/secret."
    return Guard(project_secret(project), advice)


def private_folder(path: Path) -> Path:
    """Make a folder, or close it to other users. A group that may write to it keeps its rights."""
    path.mkdir(parents=True, exist_ok=True)
    mode = stat.S_IMODE(path.stat().st_mode)
    closed = mode & ~(stat.S_IRWXO if mode & stat.S_IWGRP else stat.S_IRWXO | stat.S_IRWXG)
    if closed != mode:
        with suppress(PermissionError):  # only its owner may
            path.chmod(closed)
    return path


def without_passwords(text: str) -> str:
    """A URL, or a message that has URLs, with their passwords taken out."""
    rest, count = _IN_QUERY.subn("", text)
    return _IN_URL.sub(r"\g<start>@", rest.rstrip("?&") if count else rest)


def password_in(url: str) -> str | None:
    found = _IN_QUERY.search(url) or _IN_URL.search(url)
    return unquote(found["password"]) if found else None


def local(port: int) -> str:
    return f"http://{HOST}:{port}"


def lock_file(project: Project) -> Path:
    """Held by `factloom up` while it runs."""
    return project.state / "servers.lock"


def record_file(project: Project) -> Path:
    return project.state / "servers.json"


def running(project: Project) -> dict[str, str]:
    """The addresses of the servers that `factloom up` has started, or nothing if it is down."""
    is_up = record_file(project).exists() and is_held(lock_file(project))
    return read_json(record_file(project)) if is_up else {}


def is_own(project: Project, server: str, url: str) -> bool:
    """Whether a URL names that server of the project's running `factloom up`."""
    url = url.rstrip("/").removesuffix("/api").replace("://localhost:", f"://{HOST}:")
    return url == running(project).get(server)


def named_mlflow() -> str | None:
    """The server that MLFLOW_TRACKING_URI names, without any user or password."""
    parts = urlsplit(without_passwords(os.environ.get("MLFLOW_TRACKING_URI", "")))
    if parts.scheme not in ("http", "https"):
        return None
    return f"{parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path.rstrip('/')}"


def prefect_variables(project: Project, address: str | None) -> dict[str, str]:
    """Point Prefect at the project's server, or with no address at a temporary one on its data."""
    direct = ",".join(filter(None, [os.environ.get("no_proxy", os.environ.get("NO_PROXY")), HOST]))
    variables = {"PREFECT_HOME": str(private_folder(project.state / "prefect")), "no_proxy": direct}
    if address:
        secret = project_secret(project)
        return variables | {"PREFECT_API_URL": f"{address}/api", "PREFECT_API_AUTH_STRING": secret}
    both_ends = ("PREFECT_API_AUTH_STRING", "PREFECT_SERVER_API_AUTH_STRING")
    return variables | {
        **dict.fromkeys(both_ends, new_secret()),
        "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
        "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "180",
    }


def point_prefect_here() -> None:
    """Call before importing Prefect. Unless the user chose a server, the project's own is used."""
    if (project := Project.around_here()) is None:
        return
    if url := os.environ.get("PREFECT_API_URL"):
        if is_own(project, "prefect", url) and not os.environ.get("PREFECT_API_AUTH_STRING"):
            os.environ["PREFECT_API_AUTH_STRING"] = project_secret(project)
    elif not os.environ.get("PREFECT_PROFILE"):
        os.environ.update(prefect_variables(project, running(project).get("prefect")))
