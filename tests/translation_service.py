"""A stand-in for Google Cloud Translation v2 on loopback, with its limits and its errors."""

import html
import json
from contextlib import contextmanager
from types import SimpleNamespace

from tests.loopback import QuietHandler, listening

KEY = "made-up-key-0123"
DAILY, RATE = (403, "Daily Limit Exceeded"), (403, "User Rate Limit Exceeded")


@contextmanager
def stand_in():
    """`faults` answers the next requests, None letting one pass. `sent` has all it translated."""
    state = SimpleNamespace(faults=[], sent=[], requests=0)

    class Handler(QuietHandler):
        def do_POST(self):
            raw = self.rfile.read(int(self.headers["Content-Length"]))
            body, fault = json.loads(raw), state.faults.pop(0) if state.faults else None
            state.requests += 1
            if (key := self.headers.get("x-goog-api-key")) != KEY:
                fault = 400, f"API key {key} not valid"
            elif len(body["q"]) > 128 or len(raw) > 100_000 or body["target"] != "en":
                fault = 400, "Too many text segments, or too large a request"
            if fault:
                return self.answer(fault[0], {"error": {"code": fault[0], "message": fault[1]}})
            state.sent += body["q"]
            escape = str if body.get("format") == "text" else html.escape
            texts = [{"translatedText": escape(f"{body['source']}: {text}")} for text in body["q"]]
            return self.answer(200, {"data": {"translations": texts}})

        def answer(self, status, body):
            self.send_response(status)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(json.dumps(body).encode())

    with listening(Handler) as server:
        state.address = server.url
        yield state
