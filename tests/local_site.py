"""A web site on loopback, and a resolver that knows only the names that a test gives it."""

import contextlib
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from time import monotonic, sleep
from types import SimpleNamespace
from urllib.parse import urlsplit


class Site(ThreadingHTTPServer):
    """Use it in a `with` block. It also answers as a proxy would, from the same pages."""

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.scheme = "https" if tls else "http"
        self.pages, self.requests = {}, []

    def url(self, path="/", host="wiki.example.com"):
        return f"{self.scheme}://{host}:{self.server_port}{path}"

    def serve(self, path, body="", content_type="text/html", status=200, delay=0, **headers):
        body = body.encode() if isinstance(body, str) else body
        headers = {"content_type": content_type, "content_length": len(body), **headers}
        self.pages[path] = status, headers, body, delay
        return self.url(path)

    def redirect(self, path, location):
        return self.serve(path, status=302, location=location)

    @property
    def paths(self):
        return [request.path for request in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.005,), daemon=True).start()
        return self

    def __exit__(self, *_exception):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        request = SimpleNamespace(path=self.path, headers=self.headers, time=monotonic())
        self.server.requests.append(request)
        page = self.server.pages.get(urlsplit(self.path).path, (404, {}, b"", 0))
        status, headers, body, delay = page
        sleep(delay)
        with contextlib.suppress(OSError):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name.replace("_", "-"), value)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_arguments):
        pass


def resolve_to_loopback(monkeypatch, *hosts):
    """Make these names 127.0.0.1, and all others unknown. Returns the names looked up so far."""
    real, asked = socket.getaddrinfo, []

    def getaddrinfo(host, *arguments, **options):
        host = host.decode() if isinstance(host, bytes) else host
        if host != "127.0.0.1":
            asked.append(host)
            if host not in hosts:
                raise socket.gaierror(socket.EAI_NONAME, "Name or service not known")
        return real("127.0.0.1", *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    return asked


def pdf(*pages, title="", encrypted=False):
    """A PDF with a line of text on each page. An empty string gives a page with none."""
    kids = " ".join(f"{5 + 2 * number} 0 R" for number in range(len(pages)))
    objects = [
        "<</Type/Catalog/Pages 2 0 R>>",
        f"<</Type/Pages/Kids[{kids}]/Count {len(pages)}>>",
        f"<</Title({title})>>",
        f"<</Filter/Standard/V 1/R 2/P -4/O({'o' * 32})/U({'u' * 32})>>",
    ]
    font = "<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>"
    for text in pages:
        drawing = f"BT /F 9 Tf 20 700 Td ({text}) Tj ET" if text else ""
        objects += [
            f"<</Type/Page/Parent 2 0 R/Resources{font}/Contents {len(objects) + 2} 0 R>>",
            f"<</Length {len(drawing)}>>stream\n{drawing}\nendstream",
        ]
    body, table = "%PDF-1.4\n", f"xref\n0 {len(objects) + 1}\n0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    lock = "/Encrypt 4 0 R/ID[(a)(a)]" if encrypted else ""
    trailer = f"trailer<</Size {len(objects) + 1}/Root 1 0 R/Info 3 0 R{lock}>>"
    return f"{body}{table}{trailer}\nstartxref\n{len(body)}\n%%EOF".encode()
