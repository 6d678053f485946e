"""Downloads, from https servers of our own on loopback."""

import hashlib
import ssl
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest
import trustme

from mrverify.errors import MrverifyError
from mrverify.gate.download import MOST_BYTES, download
from mrverify.gate.scripts import BadClaim
from tests.gate.pulls import MOVE, MOVE_SCRIPT, Pull


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        route, _, destination = self.path.partition("?")
        self.send_response({"/redirect": 302, "/loop": 302, "/gone": 404, "/busy": 503}.get(route, 200))
        self.send_header("Location", unquote(destination) or route)
        if route == "/cut":
            self.send_header("Content-Length", "100000")
        self.end_headers()
        with suppress(OSError):
            self.wfile.write(b"#" * (MOST_BYTES + 1) if route == "/large" else MOVE_SCRIPT.encode())
            while route == "/drip":
                self.wfile.write(b"#")
                time.sleep(0.05)

    def log_message(self, *args):
        pass


@contextmanager
def serving(authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(context)
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.asked, server.host = [], f"127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield server
        finally:
            server.shutdown()


@pytest.fixture
def authority(tmp_path, monkeypatch):
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "authority.pem")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "authority.pem"))
    monkeypatch.setenv("no_proxy", "*")
    return authority


@pytest.fixture
def server(authority):
    with serving(authority) as server:
        yield server


def test_the_gate_replays_a_download_and_gives_its_hash(history, server):
    pull = Pull(history, {".mrverify.toml": f'script-hosts = ["{server.host}"]\n'})
    pull.commit(MOVE, "Move")
    description = f"Transform script: [gist](https://{server.host}/redirect?/move.py)"
    assert pull.gate("--no-scripts", description=description).returncode == 2
    assert server.asked == []
    done = pull.gate(description=description)
    assert done.returncode == 0
    assert hashlib.sha256(MOVE_SCRIPT.encode()).hexdigest() in done.stdout


def test_a_request_cannot_allow_a_host_for_itself(pull, server):
    pull.commit({".mrverify.toml": f'script-hosts = ["{server.host}"]\n'}, "Allow")
    report = pull.report(description=f"Transform script: https://{server.host}/move.py")
    assert "script-hosts" in report["description"][0]["failures"][0]
    assert server.asked == []


@pytest.mark.parametrize(
    "url",
    [
        "https://{other}/move.py",
        "https://{allowed}@{other}/move.py",
        "https://{allowed}/redirect?https://{other}/move.py",
        "http://{allowed}/move.py",
        "https://{allowed}/redirect?http://{allowed}/move.py",
    ],
)
def test_only_https_on_an_allowed_host_is_asked(authority, server, url):
    with serving(authority) as other, pytest.raises(BadClaim, match=r"only over https|script-hosts"):
        download(url.format(allowed=server.host, other=other.host), [server.host], 30)
    assert other.asked == []
    assert "/move.py" not in server.asked


@pytest.mark.parametrize(
    ("route", "kind", "cause"),
    [
        ("large", BadClaim, "over 1 MiB"),
        ("gone", BadClaim, "answered 404"),
        ("busy", MrverifyError, "answered 503"),
        ("loop", MrverifyError, "answered 302"),
        ("cut", MrverifyError, "IncompleteRead"),
        ("drip", MrverifyError, "timed out"),
    ],
)
def test_a_bad_answer_is_never_taken_for_a_script(server, route, kind, cause):
    with pytest.raises(MrverifyError, match=cause) as raised:
        download(f"https://{server.host}/{route}", [server.host], 0.5 if route == "drip" else 30)
    assert raised.type is kind


def test_an_unknown_certificate_is_refused(authority):
    with serving(trustme.CA()) as server, pytest.raises(MrverifyError, match="CERTIFICATE_VERIFY_FAILED"):
        download(f"https://{server.host}/move.py", [server.host], 30)
