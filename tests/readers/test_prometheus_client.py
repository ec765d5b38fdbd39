"""The client, against mock servers on loopback."""

import json
import ssl
import subprocess
import threading
import time
import traceback
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl

import pytest
from support.tools import require_tools

from railwright.base.errors import RailwrightError
from railwright.readers.metrics.client import TOKEN_VARIABLE, Server, connect

SECRET = "s3cr3t-value"
ONE = {"status": "success", "data": {"result": [{"metric": {"a": "b"}, "value": [5, "7"]}]}}


@contextmanager
def mock(answer, tls=None):
    """A server's URL, and the requests that it got. `answer` gives (status, body, headers) for each."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            self.form = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"] or 0)).decode()))
            requests.append(self)
            status, body, *headers = answer(self) if callable(answer) else answer
            self.send_response(status)
            for header in headers:
                self.send_header(*header)
            self.end_headers()
            self.wfile.write((body if isinstance(body, str) else json.dumps(body)).encode())

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.handle_error = lambda *_: None  # a client that has timed out is gone
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield f"{'https' if tls else 'http'}://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()


def ask(url, **settings):
    with connect(Server(url, **settings)) as client:
        return [one.values.tolist() for one in client.instant("up", 5)], client.warnings


def refusal(url, **settings):
    with pytest.raises(RailwrightError) as caught:
        ask(url, **settings)
    assert SECRET not in "".join(traceback.format_exception(caught.value))
    return str(caught.value)


def failure(kind, text):
    return {"status": "error", "errorType": kind, "error": text}


@pytest.fixture(autouse=True)
def token(monkeypatch):
    monkeypatch.setenv(TOKEN_VARIABLE, SECRET)


@pytest.fixture(scope="module")
def certificate(tmp_path_factory):
    """A self-signed certificate's file, and a server's context that uses it."""
    [openssl], folder = require_tools("openssl"), tmp_path_factory.mktemp("tls")
    request = (
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -keyout key -out ca"
    )
    command = [openssl, *request.split(), "-addext", "subjectAltName=IP:127.0.0.1"]
    subprocess.run(command, cwd=folder, check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(folder / "ca", folder / "key")
    return folder / "ca", context


@pytest.mark.parametrize(
    ("typed", "address"),
    [
        ("prom:9090", "http://prom:9090"),
        (" https://prom/ ", "https://prom"),
        ("http://[::1]:9090/", "http://[::1]:9090"),
        ("http://prom:9090/graph?g0.expr=up{a:b}@5&g0.tab=1#top", "http://prom:9090"),
        ("https://prom/site/prometheus/query?g0.expr=up", "https://prom/site/prometheus"),
        ("https://prom/p/api/v1/query?query=up", "https://prom/p"),
        ("https://prom/p/api/v1/", "https://prom/p"),
        ("https://grafana/api/datasources/proxy/3", "https://grafana/api/datasources/proxy/3"),
        (
            "https://rancher/api/v1/namespaces/m/services/p:80/proxy/graph",
            "https://rancher/api/v1/namespaces/m/services/p:80/proxy",
        ),
        (f"https://me:{SECRET}@prom/?token={SECRET}", "https://prom"),
    ],
)
def test_an_address_is_taken_as_people_paste_it(typed, address):
    assert Server(typed).address == address
    assert SECRET not in repr(Server(typed))


@pytest.mark.parametrize(
    "typed",
    [
        "",
        "ftp://prom",
        "http://",
        "http://a b",
        "http://prom:port",
        f"http://me:{SECRET}/x@prom",
        f"http://me:12#{SECRET}@prom",
        f"http://me:12/{SECRET}=@prom",
    ],
)
def test_a_malformed_address_is_refused_and_not_quoted(typed):
    with pytest.raises(RailwrightError, match="is not a URL") as caught:
        _ = Server(typed).address
    assert SECRET not in str(caught.value)


def test_a_selector_holds_only_matchers():
    assert Server("", selector=" {a=\"x}, y\", b=~'p|q', c=pod-1,} ").matchers == [
        'a="x}, y"',
        "b=~'p|q'",
        'c="pod-1"',
    ]
    for text in ('a="b"} or up{', "up", 'a="b" c="d"', '__name__="up"', 'a="b'):
        with pytest.raises(RailwrightError, match="is not a selector"):
            _ = Server("", selector=text).matchers


def test_credentials_are_sent(tmp_path):
    (tmp_path / "token").write_bytes(b"\xef\xbb\xbfBearer abc\r\n")
    with mock((200, ONE)) as (url, requests):
        assert ask(f"{url}/prefix/graph") == ([[7]], [])
        ask(url, token_file=tmp_path / "token")
        ask(url.replace("//", "//me:p%2Fw@"))
    assert [one.headers["Authorization"] for one in requests] == [
        f"Bearer {SECRET}",
        "Bearer abc",
        "Basic bWU6cC93",
    ]
    assert requests[0].path == "/prefix/api/v1/query"


def test_a_bad_token_file_is_refused_and_not_quoted(tmp_path):
    (tmp_path / "token").write_text(f"{SECRET}\nmore")
    with mock((200, ONE)) as (url, requests):
        assert "the token alone" in refusal(url, token_file=tmp_path / "token")
        assert "no such file" in refusal(url, token_file=SECRET)
    assert not requests


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (
            (400, failure("bad_data", f"parse error near {SECRET}\x1b[2J")),
            "400 Bad Request: parse error near *** [2J",
        ),
        ((422, failure("execution", "query processing would load too many samples")), "shorter --since"),
        ((503, failure("timeout", "query timed out in expression evaluation")), "Raise --timeout"),
        ((503, "Service Unavailable"), "not ready"),
        ((401, SECRET), "refuses the token"),
        ((200, "<!DOCTYPE html><title>Sign in</title>"), "a web page, such as a login"),
        ((404, "404 page not found"), "path prefix"),
        ((200, json.dumps(ONE)[:40]), "not from Prometheus's API"),
        ((200, {"status": "success"}), "not that of Prometheus's API"),
        (
            (200, {"status": "success", "data": {"result": [{"metric": {}, "value": [1, "x"]}]}}),
            "not that of",
        ),
        ((307, "", ("Location", "/api/v1/query")), "in a loop"),
    ],
)
def test_a_failure_is_one_clear_error(answer, words):
    with mock(answer) as (url, _):
        assert words in refusal(url)
        assert refusal(url.replace("//", f"//me:{SECRET}@")).startswith(f"{url}: ")


def test_a_slow_server_times_out():
    with mock(lambda _: time.sleep(0.3) or (200, ONE)) as (url, _):
        assert "timed out" in refusal(url, timeout_s=0.05)


def test_warnings_and_partial_replies_are_kept():
    body = {**ONE, "warnings": [f"store {SECRET} is down", "PromQL info: a remark"], "isPartial": True}
    with mock((200, body)) as (url, _):
        assert ask(url) == ([[7]], ["store *** is down", "some storage nodes did not answer"])


def test_a_redirect_is_followed_only_within_the_server():
    with mock(lambda got: (200, ONE) if "/p/" in got.path else (302, "", ("Location", "/p" + got.path))) as (
        url,
        _,
    ):
        assert ask(url) == ([[7]], [])
    with mock((200, ONE)) as (other, requests):
        for target in (other, other.replace("127.0.0.1", "localhost")):
            with mock((307, "", ("Location", f"{target}/?token={SECRET}"))) as (url, _):
                assert f"redirects to {target}, which is not followed" in refusal(url)
    assert not requests


def test_a_proxy_in_the_environment_is_not_used(monkeypatch):
    with mock((200, ONE)) as (proxy, requests), mock((200, ONE)) as (url, _):
        monkeypatch.setenv("http_proxy", proxy)
        monkeypatch.setenv("no_proxy", "")
        ask(url)
    assert not requests


def test_tls_needs_the_ca_and_is_never_dropped(certificate, tmp_path):
    ca_file, context = certificate
    with mock((200, ONE), context) as (url, requests):
        assert "--ca-file" in refusal(url)
        assert "no certificate" in refusal(url, ca_file=__file__)
        assert "no such file" in refusal(url, ca_file=tmp_path / "none")
        assert not requests
        assert ask(url, ca_file=ca_file) == ([[7]], [])
    with mock(lambda got: (307, "", ("Location", f"http://{got.headers['Host']}/")), context) as (url, _):
        assert "redirects to http://" in refusal(url, ca_file=ca_file)


@pytest.mark.parametrize(("most_points", "requests_made"), [(11_000, 2), (3_000, 2 + 4)])
def test_a_long_range_is_split_and_joined(most_points, requests_made):
    def answer(got):
        times = range(int(got.form["start"]), int(got.form["end"]) + 1, int(got.form["step"]))
        assert len(times) <= 11_000
        if len(times) > most_points:
            return 422, failure("execution", "query processing would load too many samples into memory")
        result = [{"metric": {}, "values": [[at, str(at)] for at in times]}]
        return 200, {"status": "success", "data": {"result": result}}

    with mock(answer) as (url, requests), connect(Server(url)) as client:
        [series] = client.range("up", 100, 15, 11_001)
    assert series.values.tolist() == list(range(100, 100 + 15 * 11_001, 15))
    assert len(requests) == requests_made
