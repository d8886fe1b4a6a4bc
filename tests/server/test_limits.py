import gzip
import json
import socket
from contextlib import ExitStack

import pytest

from tests.support.core import event
from tests.support.daemon import Daemon, eventually

SETTINGS = """
[limits]
body = "2MiB"
body_unpacked = "3MiB"
in_flight = "3MiB"
events_per_request = 100
connections = 20
"""
GOOD = json.dumps(event(1, quality=4))


@pytest.fixture(scope="module")
def small(tmp_path_factory):
    with Daemon(tmp_path_factory.mktemp("small"), SETTINGS) as daemon:
        yield daemon


def opened(daemon, start=b""):
    connection = socket.create_connection(("127.0.0.1", daemon.port), timeout=30)
    connection.sendall(start)
    return connection


def head(length):
    return b"POST /v1/events HTTP/1.1\r\nhost: localhost\r\ncontent-length: %d\r\n\r\n" % length


def nested(depth):
    return GOOD[:-1] + ', "x": ' + "[" * depth + "]" * depth + "}"


@pytest.mark.parametrize(
    ("body", "limit"),
    [
        (" " * 20 * 2**20, "limits.body"),
        ([b" " * 2**20] * 20, "limits.body"),
        (gzip.compress(b" " * 30 * 2**20), "limits.body_unpacked"),
        (f"[{','.join([GOOD] * 101)}]", "limits.events_per_request"),
        ("\n".join([GOOD] * 1000), "limits.events_per_request"),
        (f"[{'0,' * 10**6}0]", "limits.events_per_request"),
        ("x\n" * 500_000, "limits.events_per_request"),
        (f"[{'0,' * 90}{nested(40)}]", "limits.nesting"),
        (nested(320), "limits.nesting"),
        (nested(100_000), "limits.nesting"),
        (nested(900_000), "limits.nesting"),
    ],
    ids=range(11),
)
def test_a_request_past_a_limit_gets_413_that_names_it(small, body, limit):
    headers = {"content-encoding": "gzip"} if isinstance(body, bytes) else {}
    reply = small.http.post("/v1/events", content=body, headers=headers)
    assert reply.status_code == 413
    assert f"({limit})" in reply.json()["error"]


@pytest.mark.parametrize("padding", [0, 15_000])
def test_a_request_at_the_limits_is_taken_whatever_its_text_holds(small, padding):
    text = '[{\\"' * 200 + "," * padding
    events = [json.loads(nested(30)) | {"note": text, "ticket_id": n} for n in range(100)]
    assert small.post(events).status_code == 200


def test_too_many_bytes_in_flight_get_503_until_they_are_gone(small):
    body = GOOD.ljust(2**20 + 2**19)
    with opened(small, head(2**21) + b" " * (2**21 - 1)):
        eventually(lambda: small.metric("stability_in_flight_bytes") == 2**21 - 1)
        reply = small.http.post("/v1/events", content=body)
        assert (reply.status_code, reply.headers["Retry-After"]) == (503, "1")
        assert "limits.in_flight" in reply.json()["error"]
    eventually(lambda: small.http.post("/v1/events", content=body).is_success)


def test_too_many_connections_turn_producers_away_but_not_probes(small):
    with ExitStack() as stack:
        for _ in range(200):
            stack.enter_context(opened(small))
        with opened(small, head(len(GOOD)) + GOOD.encode()) as producer:
            assert producer.recv(1000).startswith(b"HTTP/1.1 503")
        assert "limits.connections" in eventually(lambda: small.post([])).json()["error"]
        assert small.get("/-/ready").is_success
        assert small.metric("process_open_fds") < 200
    eventually(lambda: small.post([]).is_success)


def test_endless_headers_are_cut_off(small):
    before = small.metric("stability_refused_requests_total", reason="too_large")
    with opened(small, b"GET / HTTP/1.1\r\nx: ") as connection, pytest.raises(OSError):
        connection.sendall(b"a" * 2**26)
    assert small.metric("stability_refused_requests_total", reason="too_large") == before + 1


def test_stalled_clients_time_out(start_daemon):
    daemon = start_daemon('limits.client_timeout = "1s"')
    silent, in_headers = opened(daemon), opened(daemon, b"POST /v1/ev")
    in_body = opened(daemon, head(100) + b"{")
    with silent, in_headers, in_body:
        assert silent.recv(1000) == b""
        for connection in (in_headers, in_body):
            reply = connection.recv(1000)
            assert reply.startswith(b"HTTP/1.1 408")
            assert b"limits.client_timeout" in reply
    assert eventually(lambda: daemon.metric("stability_in_flight_bytes") == 0)
    assert "Traceback" not in daemon.log_file.read_text()


def test_rejections_are_all_counted_but_logged_at_a_bounded_rate(small):
    assert small.metric("stability_rejections_total", reason="out_of_range") == 0
    for _ in range(100):
        small.post(event(1, quality=9))
    assert small.metric("stability_rejections_total", reason="out_of_range") == 100
    assert 1 <= len(small.logged("events_rejected")) <= 20
