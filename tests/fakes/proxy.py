"""SOCKS5 and HTTP proxy servers on loopback. They run in threads, so synchronous tests can use them too."""

import base64
import ipaddress
import select
import socket
import socketserver
import threading
from contextlib import suppress
from urllib.parse import quote, urlsplit

_SOCKS_VERSION, _NO_AUTHENTICATION, _PASSWORD_AUTHENTICATION, _NO_ACCEPTABLE_METHOD = 5, 0, 2, 255
_IPV4, _DOMAIN_NAME = 1, 3
_SUCCEEDED, _CONNECTION_REFUSED = 0, 5


class FakeProxy:
    """A context manager. `targets` lists each requested (host, port).

    A host under `.test` is connected to 127.0.0.1, so a URL with such a host works only through the proxy. Any other
    host that is not loopback is refused. With `credentials`, a (username, password) pair, clients must authenticate.
    """

    scheme = None

    def __init__(self, credentials=None):
        self.credentials = credentials
        self.targets = []
        self._clients = set()

    def __enter__(self):
        self._server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), self._handle_client)
        self._server.daemon_threads = True
        self.port = self._server.server_address[1]
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *error):
        self._server.shutdown()
        self._server.server_close()
        for client in list(self._clients):
            with suppress(OSError):
                client.shutdown(socket.SHUT_RDWR)

    @property
    def url(self):
        userinfo = ":".join(quote(part, safe="") for part in self.credentials) + "@" if self.credentials else ""
        return f"{self.scheme}://{userinfo}127.0.0.1:{self.port}"

    def _handle_client(self, client, address, server):
        self._clients.add(client)
        with suppress(OSError, EOFError):
            if upstream := self._negotiate(client):
                with upstream:
                    _forward_bytes(client, upstream)
        self._clients.discard(client)

    def _connect_upstream(self, host, port):
        """Return None if the target is refused or not listening."""
        self.targets.append((host, port))
        if host in ("127.0.0.1", "localhost") or host.endswith(".test"):
            with suppress(OSError):
                return socket.create_connection(("127.0.0.1", port))
        return None


class SocksProxy(FakeProxy):
    """RFC 1928, with the password authentication of RFC 1929."""

    scheme = "socks5"

    def _negotiate(self, client):
        if _read_bytes(client, 1)[0] != _SOCKS_VERSION or not self._authenticate(client):
            return None
        address_type = _read_bytes(client, 4)[3]
        if address_type == _DOMAIN_NAME:
            host = _read_length_prefixed(client).decode()
        else:
            host = str(ipaddress.ip_address(_read_bytes(client, 4 if address_type == _IPV4 else 16)))
        upstream = self._connect_upstream(host, int.from_bytes(_read_bytes(client, 2)))
        client.sendall(bytes([_SOCKS_VERSION, _SUCCEEDED if upstream else _CONNECTION_REFUSED, 0, _IPV4]) + bytes(6))
        return upstream

    def _authenticate(self, client):
        method = _PASSWORD_AUTHENTICATION if self.credentials else _NO_AUTHENTICATION
        is_offered = method in _read_length_prefixed(client)
        client.sendall(bytes([_SOCKS_VERSION, method if is_offered else _NO_ACCEPTABLE_METHOD]))
        if not (is_offered and self.credentials):
            return is_offered
        _read_bytes(client, 1)
        is_valid = (_read_length_prefixed(client).decode(), _read_length_prefixed(client).decode()) == self.credentials
        client.sendall(bytes([1, not is_valid]))
        return is_valid


class HttpProxy(FakeProxy):
    """Accepts CONNECT tunnels, and plain requests with an absolute URL."""

    scheme = "http"

    def _negotiate(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n"):
            head += _read_bytes(client, 1)
        request_line, *header_lines = head.decode("latin-1").strip().split("\r\n")
        method, target, version = request_line.split()
        headers = {name.lower(): value.strip() for name, _, value in (line.partition(":") for line in header_lines)}
        authorization = headers.pop("proxy-authorization", None)
        if (
            self.credentials
            and authorization != f"Basic {base64.b64encode(':'.join(self.credentials).encode()).decode()}"
        ):
            return _send_error(client, "407 Proxy Authentication Required")
        url = urlsplit(f"//{target}" if method == "CONNECT" else target)
        upstream = self._connect_upstream(url.hostname, url.port or 80)
        if upstream is None:
            return _send_error(client, "502 Bad Gateway")
        if method == "CONNECT":
            client.sendall(b"HTTP/1.1 200 Connection established\r\n\r\n")
            return upstream
        if "upgrade" not in headers:
            headers["connection"] = "close"  # only the first request of a connection is rewritten
        path = url._replace(scheme="", netloc="").geturl() or "/"
        lines = [f"{method} {path} {version}", *(f"{name}: {value}" for name, value in headers.items()), "", ""]
        upstream.sendall("\r\n".join(lines).encode("latin-1"))
        return upstream


def _send_error(client, status):
    client.sendall(f"HTTP/1.1 {status}\r\nContent-Length: 0\r\nConnection: close\r\n\r\n".encode())


def _read_bytes(client, byte_count):
    data = client.recv(byte_count, socket.MSG_WAITALL) if byte_count else b""
    if len(data) < byte_count:
        raise EOFError
    return data


def _read_length_prefixed(client):
    return _read_bytes(client, _read_bytes(client, 1)[0])


def _forward_bytes(client, upstream):
    peers = {client: upstream, upstream: client}
    while True:
        for source in select.select(list(peers), [], [])[0]:
            if not (data := source.recv(65536)):
                return
            peers[source].sendall(data)
