"""A client of Prometheus's HTTP API, which Thanos, Mimir and VictoriaMetrics also serve."""

import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Any

import httpx
import numpy as np

from railwright.base.errors import RailwrightError, quoted
from railwright.base.files import PathLike, cause_of, read_text
from railwright.fabric.table import Floats

MOST_POINTS = 11_000  # of one series in one reply
TOKEN_VARIABLE = "RAILWRIGHT_PROMETHEUS_TOKEN"
USUAL_TIMEOUT_S = 120.0  # the server's own

_MOST_REDIRECTS = 5
_LONGEST_MESSAGE = 300
_NOT_API = "the reply is not that of Prometheus's API."
_PAGE = re.compile(r"(?:/api/v1|/classic)?(?:/(?:graph|query|query_range|alerts|targets|rules|status))?$")
_TOKEN = re.compile(r"[!-~]+")
_TOO_MUCH = re.compile(r"too many samples|exceeded the max|max(?:imum)? number of|maxSamples|maxUnique")
_MATCHER = re.compile(
    r"""\s*([a-zA-Z_]\w*)\s*(=~|!~|!=|=)\s*"""
    r"""("(?:[^"\\\n]|\\.)*"|'(?:[^'\\\n]|\\.)*'|[^\s"'`\\,{}()=~]+)\s*(?:,|$)""",
    re.ASCII,
)


@dataclass(frozen=True)
class Server:
    """A Prometheus that the user names. Without `token_file`, the token is that in `TOKEN_VARIABLE`."""

    url: str = field(repr=False)  # it may hold a password
    token_file: PathLike | None = None
    ca_file: PathLike | None = None
    timeout_s: float = USUAL_TIMEOUT_S
    selector: str = ""  # label matchers, such as cluster="a"

    @property
    def address(self) -> str:
        """The base URL, without credentials, or the page and query of one copied from a browser."""
        url = _parsed(self.url)
        path = _PAGE.sub("", url.raw_path.decode().partition("?")[0].rstrip("/"))
        return f"{url.scheme}://{url.netloc.decode()}{path}"

    @property
    def matchers(self) -> list[str]:
        """The selector's matchers, each written anew, so that nothing else can enter a query."""
        text, found = self.selector.strip().removeprefix("{").removesuffix("}").strip(), []
        while text:
            match = _MATCHER.match(text)
            if not match or match[1] == "__name__":
                raise RailwrightError(
                    f'{quoted(self.selector)} is not a selector of labels. Write it like cluster="a",dc="b".'
                )
            label, operator, value = match.groups()
            found.append(label + operator + (value if value[0] in "\"'" else f'"{value}"'))
            text = text[match.end() :]
        return found


@dataclass(frozen=True, eq=False)
class Series:
    """The points of one series, oldest first."""

    labels: Mapping[str, str]
    times_s: Floats
    values: Floats


class TooMuchError(RailwrightError):
    """The server refuses to load as many samples or series as a query needs."""


class Client:
    """Sends queries to one server, and keeps the warnings of its replies."""

    def __init__(self, http: httpx.Client, server: Server, secrets: list[str]) -> None:
        self.warnings: list[str] = []
        self._http, self._secrets = http, secrets
        self._address, self._timeout_s = server.address, server.timeout_s

    def instant(self, query: str, time_s: float) -> list[Series]:
        """A query's value at one time. That of `name[1h]` is the raw samples."""
        return self._series("query", {"query": query, "time": f"{time_s:.3f}"})

    def range(self, query: str, start_s: int, step_s: int, points: int) -> list[Series]:
        """A query's value at each of `points` steps, in as many requests as the server's limits need."""
        if points <= MOST_POINTS:
            span = {"start": start_s, "end": start_s + step_s * (points - 1), "step": step_s}
            try:
                return self._series("query_range", {"query": query, **span})
            except TooMuchError:
                if points == 1:
                    raise
        half = points // 2
        joined: dict[frozenset[tuple[str, str]], Series] = {}
        for first, count in ((0, half), (half, points - half)):
            for one in self.range(query, start_s + first * step_s, step_s, count):
                key = frozenset(one.labels.items())
                parts = [joined[key], one] if key in joined else [one]
                times_s = np.concatenate([part.times_s for part in parts])
                joined[key] = Series(one.labels, times_s, np.concatenate([part.values for part in parts]))
        return list(joined.values())

    def metric_names(self, start_s: int, end_s: int) -> set[str]:
        """The metrics that may have samples between two times."""
        return set(self._listed("label/__name__/values", {"start": start_s, "end": end_s}, str))

    def label_sets(self, selector: str, start_s: int, end_s: int) -> list[dict[str, str]]:
        """The labels of the series that match. No sample is loaded."""
        return self._listed("series", {"match[]": selector, "start": start_s, "end": end_s}, dict)

    def _listed(self, endpoint: str, parameters: dict[str, Any], kind: type) -> list[Any]:
        items = self._data("GET", endpoint, parameters) or []
        if not isinstance(items, list) or not all(isinstance(item, kind) for item in items):
            raise self._error(_NOT_API)
        return items

    def _series(self, endpoint: str, parameters: dict[str, Any]) -> list[Series]:
        data = self._data("POST", endpoint, {**parameters, "timeout": f"{self._timeout_s:g}"})
        found = []
        try:
            for one in data["result"] or ():
                points = np.array(one.get("values") or [one["value"]], dtype=float)
                points = points[np.isfinite(points[:, 1])]
                if len(points):
                    found.append(Series(dict(one["metric"]), points[:, 0], points[:, 1]))
        except (AttributeError, IndexError, KeyError, TypeError, ValueError):
            raise self._error(_NOT_API) from None
        return found

    def _data(self, method: str, endpoint: str, parameters: dict[str, Any]) -> Any:
        reply = self._send(method, endpoint, parameters)
        status = f"HTTP {reply.status_code} {httpx.codes.get_reason_phrase(reply.status_code)}".strip()
        if reply.status_code in (httpx.codes.UNAUTHORIZED, httpx.codes.FORBIDDEN):
            if self._secrets:
                raise self._error(f"{status}. The server refuses the token or the password.")
            raise self._error(f"{status}. Give a token with --token-file, or in {TOKEN_VARIABLE}.")
        try:
            body = reply.json()
        except ValueError:
            body = None
        if not isinstance(body, dict) or body.get("status") not in ("success", "error"):
            if reply.is_server_error or reply.status_code == httpx.codes.TOO_MANY_REQUESTS:
                raise self._error(f"{status}. The server is not ready, or is overloaded.")
            kind = "a web page, such as a login," if reply.text.lstrip().startswith("<") else "a reply"
            raise self._error(
                f"{status}, with {kind} that is not from Prometheus's API. Give the address, with any path "
                "prefix, under which /api/v1/query is served."
            )
        if body["status"] == "error" or not reply.is_success:
            message = self._cleaned(body.get("error") or "no reason")
            if _TOO_MUCH.search(message):
                raise TooMuchError(f"{message}. Give a shorter --since, or a --selector.", self._address)
            if body.get("errorType") == "timeout":
                raise self._timed_out()
            raise self._error(f"{status}: {message}")
        # Some versions put remarks on a query's style among the warnings.
        warnings = [one for one in body.get("warnings") or () if not str(one).startswith("PromQL info")]
        if body.get("isPartial"):  # VictoriaMetrics
            warnings.append("some storage nodes did not answer")
        self.warnings += [one for one in map(self._cleaned, warnings) if one not in self.warnings]
        return body.get("data")

    def _send(self, method: str, endpoint: str, parameters: dict[str, Any]) -> httpx.Response:
        """The reply, after any redirects within the same scheme, host and port."""
        url = httpx.URL(f"{self._address}/api/v1/{endpoint}")
        for _ in range(_MOST_REDIRECTS):
            try:
                if method == "GET":
                    reply = self._http.get(url, params=parameters)
                else:
                    reply = self._http.post(url, data=parameters)
            except httpx.TimeoutException:
                raise self._timed_out() from None
            except (httpx.HTTPError, httpx.InvalidURL) as error:
                cause = self._cleaned(error)
                advice = " Give its CA's certificate with --ca-file." if "CERTIFICATE_VERIFY" in cause else ""
                raise self._error(f"no reply: {cause.rstrip('.')}.{advice}") from None
            if not reply.next_request:
                return reply
            target = reply.next_request.url
            if (target.scheme, target.netloc) != (url.scheme, url.netloc):
                other = self._cleaned(f"{target.scheme}://{target.netloc.decode()}")
                raise self._error(
                    f"it redirects to {other}, which is not followed. If that is the server, give its "
                    "address. If it is a login, give a token."
                )
            url = target
        raise self._error("it redirects in a loop.")

    def _timed_out(self) -> RailwrightError:
        return self._error(
            f"a query timed out. Raise --timeout from {self._timeout_s:g} s, or give a shorter --since or a "
            "--selector."
        )

    def _error(self, cause: str) -> RailwrightError:
        return RailwrightError(cause, self._address)

    def _cleaned(self, message: object) -> str:
        """The server's words on one line, without any credentials that it echoes."""
        text = str(message)
        for secret in self._secrets:
            text = text.replace(secret, "***")
        return "".join(c if c.isprintable() else " " for c in text[:_LONGEST_MESSAGE])


@contextmanager
def connect(server: Server) -> Iterator[Client]:
    """A client that talks to this server alone: proxies and `.netrc` in the environment are not used."""
    if not 0 < server.timeout_s <= 86400:
        raise RailwrightError(
            f"the time-out is {server.timeout_s:g} s. It must be above 0, and at most a day."
        )
    url, token = _parsed(server.url), _token(server)
    headers, secrets = {}, []
    if url.userinfo and server.token_file is not None:
        raise RailwrightError("give a token or a password in the URL, and not both.", server.address)
    if url.userinfo:
        request = next(httpx.BasicAuth(url.username, url.password).auth_flow(httpx.Request("GET", url)))
        headers["Authorization"] = request.headers["Authorization"]
        secrets = [headers["Authorization"].split()[1], url.password or url.username]
    elif token:
        headers["Authorization"], secrets = f"Bearer {token}", [token]
    try:
        tls = ssl.create_default_context(cafile=server.ca_file)
    except ssl.SSLError:
        raise RailwrightError("it holds no certificate in PEM format.", str(server.ca_file)) from None
    except OSError as error:
        raise RailwrightError(f"{cause_of(error)}.", str(server.ca_file)) from None
    with httpx.Client(headers=headers, verify=tls, timeout=server.timeout_s, trust_env=False) as http:
        yield Client(http, server, secrets)


def _parsed(text: str) -> httpx.URL:
    """The error does not quote the URL, as a password cannot be found in one that is malformed."""
    text = text.strip()
    try:
        url = httpx.URL(text if "://" in text else f"http://{text}")
    except (httpx.InvalidURL, ValueError):
        url = httpx.URL()
    # A `/`, `?` or `#` in a password ends the host early, and leaves the `@` behind it.
    is_torn = not url.userinfo and re.match(r"(?:\w+://)?[^/]*:(?!//)(?!.*\?\w[\w.]*=).*@", text)
    if url.scheme not in ("http", "https") or not re.fullmatch(r"[\w.:-]+", url.host) or is_torn:
        raise RailwrightError(
            "the address of Prometheus is not a URL like http://HOST:9090. In a password, write / as %2F, "
            "? as %3F and # as %23."
        )
    return url


def _token(server: Server) -> str:
    if server.token_file is None:
        text, place = os.environ.get(TOKEN_VARIABLE, ""), TOKEN_VARIABLE
        if not text:
            return ""
    elif not os.path.exists(server.token_file):  # noqa: PTH110  (pathlib raises for a long name)
        # The name is not shown, as it may be the token itself.
        raise RailwrightError("there is no such file. Give the file that holds the token.", "--token-file")
    else:
        text, place = read_text(server.token_file).content, str(server.token_file)
    token = text.strip().removeprefix("Bearer ")
    if not _TOKEN.fullmatch(token):
        raise RailwrightError("it must hold the token alone, on one line.", place)
    return token
