"""The client, with a proxy named in its environment."""

import os

import pytest

from recaudit_client import ServiceError
from recaudit_client.connection import Connection
from recaudit_client.network import is_this_machine
from tests.support.proxies import HttpProxy, HttpServer, SocksProxy


class Service(HttpServer):
    def answer(self, method, path, headers, body):
        return 200, [], b'{"status": "ok"}'


@pytest.fixture
def service(monkeypatch):
    for name in list(os.environ):
        if name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    with Service() as server:
        yield server


def health_of(url):
    return Connection(url, "a-key", 0, print).call("GET", "/healthz")


@pytest.mark.parametrize("variable", ["HTTP_PROXY", "all_proxy"])
@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "LOCALHOST", "127.1"])
def test_the_key_for_a_service_on_this_machine_goes_to_no_proxy(service, monkeypatch, variable, host):
    with HttpProxy(service.port) as proxy:
        monkeypatch.setenv(variable, f"http://127.0.0.1:{proxy.port}")
        assert health_of(f"http://{host}:{service.port}") == {"status": "ok"}
    assert proxy.seen == []


def test_every_name_of_this_machine_is_known():
    assert all(map(is_this_machine, ["::1", "::ffff:127.0.0.1", "0.0.0.0", "127.8.0.1", "api.localhost."]))
    assert not any(map(is_this_machine, ["localhost.example", "notlocalhost", "192.0.2.1", "2001:db8::1"]))


def test_another_host_is_reached_through_the_proxy(service, monkeypatch):
    with HttpProxy(service.port) as proxy:
        monkeypatch.setenv("HTTP_PROXY", f"http://127.0.0.1:{proxy.port}")
        assert health_of("http://audits.invalid") == {"status": "ok"}
    assert proxy.seen == ["http://audits.invalid/healthz"]


def test_a_socks_proxy_works(service, monkeypatch):
    with SocksProxy(service.port) as proxy:
        monkeypatch.setenv("ALL_PROXY", f"socks5h://127.0.0.1:{proxy.port}")
        assert health_of("http://audits.invalid") == {"status": "ok"}
    assert proxy.asked_for == "audits.invalid"


def test_a_kind_of_proxy_that_cannot_be_used_is_named_as_the_cause(service, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", f"socks4://me:secret@127.0.0.1:{service.port}")
    with pytest.raises(ServiceError, match="ALL_PROXY") as raised:
        health_of("http://audits.invalid")
    assert raised.value.code == "invalid_proxy" and "secret" not in str(raised.value)
    assert health_of(f"http://127.0.0.1:{service.port}") == {"status": "ok"}
