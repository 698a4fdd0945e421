"""A stand-in for the W&B service on this machine, with just enough of it for the real client to log and resume."""

import gzip
import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        body = gzip.decompress(body) if body[:2] == b"\x1f\x8b" else body
        self.server.received += self.path.encode() + body
        answer = json.dumps(self._answer(json.loads(body)) if body[:1] == b"{" else {}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)

    do_PUT = do_POST

    def _answer(self, request):
        histories, query, given = self.server.histories, request.get("query", ""), request.get("variables") or {}
        if self.path.endswith("file_stream"):
            lines = request.get("files", {}).get("wandb-history.jsonl", {}).get("content", [])
            histories[self.path.split("/")[-2]] += lines
            return {}
        if "RunResumeStatus" in query:
            lines = histories.get(given["name"])
            counts = {"historyLineCount": len(lines or []), "eventsLineCount": 0, "logLineCount": 0}
            tails = {"historyTail": json.dumps((lines or [])[-1:]), "eventsTail": "[]", "summaryMetrics": "{}"}
            run = {"id": given["name"], "config": "{}", "wandbConfig": '{"t": {"1": 1}}', **counts, **tails}
            return {"data": {"model": {"bucket": None if lines is None else run}}}
        if "upsertBucket" in query:
            name = given.get("name") or given["id"]
            histories.setdefault(name, [])
            run = {"id": name, "name": name, "project": {"name": "skinlab", "entity": {"name": "lab"}}}
            return {"data": {"upsertBucket": {"bucket": run}}}
        if "viewer" in query:
            return {"data": {"viewer": {"id": "1", "entity": "lab", "username": "lab"}}}
        if "createArtifact(" in query:
            return {"data": {"createArtifact": {"artifact": {"id": "1", "state": "COMMITTED"}}}}
        if "createRunFiles" in query:
            files = [{"name": name, "uploadUrl": f"{self.server.url}/upload"} for name in given["files"]]
            return {"data": {"createRunFiles": {"runID": "1", "uploadHeaders": [], "files": files}}}
        return {"data": {"project": None}}

    def log_message(self, *_):
        pass


@contextmanager
def service():
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        server.url, server.histories, server.received = f"http://127.0.0.1:{server.server_port}", {}, b""
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()
