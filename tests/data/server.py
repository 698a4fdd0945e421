"""A loopback file server that misbehaves on request."""

import threading
from collections import defaultdict
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        server, name = self.server, self.path.lstrip("/")
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) * server.resumes
        server.asked.append((name, start))
        fault = server.faults[name].pop(0) if server.faults[name] else None
        if fault == "hang up":
            return
        body = server.files.get(name, b"")[start:]
        status = fault if isinstance(fault, int) else 404 if name not in server.files else 200
        if status == 200 and start:
            status = 206 if body else 416
        body = body if status < 300 else b""
        self.send_response(status)
        self.send_header("Content-Length", str(len(body)))
        if status == 429:
            self.send_header("Retry-After", "7")
        self.end_headers()
        self.wfile.write(body[: len(body) // 2] if fault == "cut" else body)

    def log_message(self, *arguments):
        pass


@contextmanager
def serving():
    """`files` maps names to bytes. `faults` lists what the next requests get: a status, "cut" or "hang up"."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.files, server.faults, server.asked, server.resumes = {}, defaultdict(list), [], True
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
