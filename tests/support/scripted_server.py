"""An HTTP server on loopback whose replies a test writes, for what a real server rarely does."""

import json
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace


def problem(status, code, **facts):
    return {"type": "about:blank", "title": "", "status": status, "code": code, "detail": code, **facts}


@contextmanager
def scripted_server(answer):
    """Yield its `url` and `requests`. `answer(request)` gives (status, body, headers?), or None to hang up."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            request = SimpleNamespace(path=self.path, headers=self.headers, body=body, at=time.monotonic())
            request.commands = json.loads(body)["commands"] if self.path == "/v1/batch" else None
            requests.append(request)
            if reply := answer(request):
                status, content, *headers = reply
                with suppress(OSError):
                    self.send_response(status)
                    for name, value in dict(*headers).items():
                        self.send_header(name, value)
                    self.end_headers()
                    self.wfile.write(content if isinstance(content, bytes) else json.dumps(content).encode())

        do_POST = do_PUT = do_GET

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield SimpleNamespace(url=f"http://127.0.0.1:{server.server_port}", requests=requests)
        finally:
            server.shutdown()
