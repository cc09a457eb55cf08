"""Who may reach the page. Every request goes to this test's own server, on loopback."""

import http.client
import json
import re
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest
from bokeh.document import Document

from mrdamper.board.runs.player import Player
from mrdamper.errors import InputError
from mrdamper.views.monitor import server
from mrdamper.views.monitor.page import BrowserLink, Page
from mrdamper.views.monitor.replay import Replay
from mrdamper.views.monitor.server import open_monitor

WEBSOCKET = {
    "Upgrade": "websocket",
    "Connection": "Upgrade",
    "Sec-WebSocket-Key": "c2l4dGVlbiBieXRlcyEhIQ==",
    "Sec-WebSocket-Version": "13",
}


@pytest.fixture(scope="module")
def monitor(recording):
    with open_monitor(recording, title="<b>&</b>", http_port=0) as served:
        yield served


def get(monitor, path="/", **headers):
    with closing(http.client.HTTPConnection("127.0.0.1", urlsplit(monitor.url).port)) as link:
        link.request("GET", path, headers=headers)
        answer = link.getresponse()
        return answer.status, answer.headers, answer.read().decode()


@pytest.fixture
def addresses_asked(monkeypatch):
    """Keeps to loopback whatever is asked for, but reports what was."""
    asked = []

    class Bound(socket.socket):
        def getsockname(self):
            return asked[-1], super().getsockname()[1]

    def bind(port, address):
        asked.append(address)
        bound = Bound(fileno=socket.create_server(("127.0.0.1", port)).detach())
        bound.setblocking(False)
        return [bound]

    monkeypatch.setattr(server, "bind_sockets", bind)
    return asked


def test_it_listens_on_loopback_unless_told_otherwise(recording, addresses_asked):
    with open_monitor(recording, http_port=0) as monitor:
        assert re.fullmatch(r"http://127\.0\.0\.1:\d+/", monitor.url)
    assert addresses_asked == ["127.0.0.1"]


def test_on_a_network_only_the_key_gives_controls(recording, addresses_asked):
    with open_monitor(recording, listen="0.0.0.0", http_port=0) as monitor:
        address = urlsplit(monitor.url)
        assert address.hostname == socket.gethostname().lower()
        assert "Save model" in get(monitor, f"/?{address.query}", Host=address.netloc)[2]
        html = get(monitor, "/?key=guess")[2]
        assert "View only" in html and "Save model" not in html


def test_a_page_that_only_watches_has_no_controls(recording, tmp_path):
    document = Document()
    Page(document, Replay(Player(recording), tmp_path), "", may_control=False)
    channel = document.select_one({"type": BrowserLink})
    channel.request = json.dumps({"control": "seek", "fields": {"time_s": "3"}})
    channel.drawn = 0
    document.session_callbacks[0].callback()
    frame = json.loads(channel.frame)
    assert frame["time_s"] < 0.01
    assert "only watches" in frame["replies"][0]["text"]


def test_the_page_comes_whole_from_here_and_cannot_be_framed(monitor, monkeypatch):
    monkeypatch.setenv("BOKEH_RESOURCES", "cdn")
    status, headers, html = get(monitor, Host="localhost:9000")  # as through an ssh tunnel
    assert status == 200
    assert "frame-ancestors 'none'" in headers["Content-Security-Policy"]
    assert "<b>&</b>" not in html and "&lt;b&gt;&amp;&lt;/b&gt;" in html
    (script,) = re.findall(r'(?:src|href)="([^"]*)"', html)
    assert get(monitor, script)[0] == 200


@pytest.mark.parametrize(("path", "more"), [("/", {}), ("/autoload.js", {}), ("/ws", WEBSOCKET)])
@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Host": "other.example", "Origin": "http://other.example"},
        {"Host": "localhost.other.example"},
    ],
)
def test_other_origins_are_refused(monitor, path, more, headers):
    status, _, text = get(monitor, path, **headers, **more)
    assert (status, text[:7]) == (403, "Refused")


def test_a_taken_port_is_an_error_only_if_it_was_asked_for(monitor, recording, monkeypatch):
    taken = urlsplit(monitor.url).port
    with pytest.raises(InputError, match="Choose another --http-port"):
        open_monitor(recording, http_port=taken)
    monkeypatch.setattr(server, "USUAL_HTTP_PORT", taken)
    with open_monitor(recording) as second:
        assert urlsplit(second.url).port != taken
    with pytest.raises(ConnectionError):
        get(second)
