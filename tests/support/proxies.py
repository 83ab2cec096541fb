"""What stands between a client and a server: certificates and proxies, all on loopback."""

import http.client
import socket
import ssl
import threading
from contextlib import closing, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from socketserver import BaseRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

import trustme


class Authority:
    """A private certificate authority, whose files lie in `folder`."""

    def __init__(self, folder):
        self._authority, self._folder, self.file = trustme.CA(), folder, folder / "authority.pem"
        self._authority.cert_pem.write_to_path(self.file)

    def issue(self, name):
        """A file with a key and a certificate for `name`."""
        path = self._folder / f"{name}.pem"
        self._authority.issue_cert(name).private_key_and_cert_chain_pem.write_to_path(path)
        return path

    def server_context(self, name):
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        context.load_cert_chain(self.issue(name))
        return context

    def client_context(self):
        return ssl.create_default_context(cafile=self.file)


class Listening:
    """Serves in a thread while it is entered."""

    def listen(self, server, tls=None):
        self.server, self.port = server, server.server_address[1]
        server.daemon_threads, server.handle_error = True, lambda *_: None
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True, do_handshake_on_connect=False)

    def __enter__(self):
        threading.Thread(target=self.server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.server.shutdown()
        self.server.server_close()


class HttpServer(Listening):
    """`answer(method, path, headers, body)` returns a status, a list of headers and a body."""

    def __init__(self, tls=None):
        owner = self

        class Handler(BaseHTTPRequestHandler):
            protocol_version = "HTTP/1.1"

            def respond(self):
                body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
                status, headers, content = owner.answer(self.command, self.path, self.headers, body)
                self.send_response_only(status)
                for name, value in headers:
                    if name.lower() not in ("connection", "transfer-encoding"):
                        self.send_header(name, value)
                if not any(name.lower() == "content-length" for name, _ in headers):
                    self.send_header("Content-Length", len(content))
                self.end_headers()
                self.wfile.write(content)

            do_GET = do_HEAD = do_POST = do_PUT = do_DELETE = respond

        self.listen(ThreadingHTTPServer(("127.0.0.1", 0), Handler), tls)


class HttpProxy(HttpServer):
    """Passes every request to one port. Like nginx by default, it names that port as the host."""

    def __init__(self, upstream, tls=None):
        super().__init__(tls)
        self.upstream, self.seen = upstream, []

    def answer(self, method, path, headers, body):
        self.seen.append(path)
        passed = {name: value for name, value in headers.items() if name.lower() not in ("host", "expect")}
        target = urlsplit(path)._replace(scheme="", netloc="").geturl()
        with closing(http.client.HTTPConnection("127.0.0.1", self.upstream, timeout=120)) as upstream:
            upstream.request(method, target, body, passed)
            response = upstream.getresponse()
            return response.status, response.getheaders(), response.read()


class S3Rights(HttpProxy):
    """In front of S3, it denies the methods in `denied` on objects. Listing stays allowed."""

    denied = ()

    def answer(self, method, path, headers, body):
        if method in self.denied and "list-type" not in path:
            return 403, [], b"<Error><Code>AccessDenied</Code><Message>Access Denied</Message></Error>"
        return super().answer(method, path, headers, body)


class TcpProxy(Listening):
    """Joins each new connection to the port `upstream`, as a name that is pointed elsewhere would."""

    def __init__(self, upstream):
        self.upstream, owner = upstream, self

        class Handler(BaseRequestHandler):
            def handle(self):
                owner.greet(self.request)
                with socket.create_connection(("127.0.0.1", owner.upstream)) as server:
                    threading.Thread(target=_copy, args=(server, self.request), daemon=True).start()
                    _copy(self.request, server)

        self.listen(ThreadingTCPServer(("127.0.0.1", 0), Handler))

    def greet(self, client):
        pass


class SocksProxy(TcpProxy):
    """Speaks SOCKS 5, and notes the name that is asked for. It only ever connects to `upstream`."""

    def greet(self, client):
        client.recv(64)
        client.sendall(b"\x05\x00")
        self.asked_for = client.recv(512)[5:-2].decode()
        client.sendall(b"\x05\x00\x00\x01" + bytes(6))


def _copy(source, target):
    with suppress(OSError):
        while data := source.recv(2**16):
            target.sendall(data)
    with suppress(OSError):
        target.shutdown(socket.SHUT_RDWR)
