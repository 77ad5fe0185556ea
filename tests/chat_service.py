"""A stand-in for an OpenAI-compatible chat API on loopback, which answers and fails as told."""

import json
from contextlib import contextmanager
from types import SimpleNamespace

from tests.loopback import QuietHandler, listening

HANG_UP = "hang up"


def completion(content, finish_reason="stop", refusal=None):
    message = {"role": "assistant", "content": content, "refusal": refusal}
    return 200, {"choices": [{"message": message, "finish_reason": finish_reason}]}


def error(status, message, code=None):
    return status, {"error": {"message": message, "code": code}}


@contextmanager
def stand_in():
    """`faults` answers the next requests, and `read` gives the facts of the others' texts."""
    state = SimpleNamespace(faults=[], read=lambda text: [], requests=[])

    class Handler(QuietHandler):
        def do_POST(self):
            body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            text = body["messages"][-1]["content"]
            sent = {"path": self.path, "key": self.headers["Authorization"], "text": text}
            state.requests.append(SimpleNamespace(body=body, **sent))
            fault = state.faults.pop(0) if state.faults else None
            if fault == HANG_UP:
                return
            status, answer = fault or completion(json.dumps({"facts": state.read(text)}))
            self.send_response(status)
            self.send_header("Location", "/elsewhere")
            self.end_headers()
            self.wfile.write((answer if isinstance(answer, str) else json.dumps(answer)).encode())

    with listening(Handler) as server:
        state.address = f"{server.url}/v1"
        yield state
