"""A loopback HTTP server that answers from a script, and the replies of the model APIs."""

import json
import threading
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Received:
    method: str
    path: str
    headers: dict
    """With names in lower case."""
    body: object


@dataclass
class Response:
    content: bytes = b""
    status: int = 200
    headers: dict = field(default_factory=dict)
    cut_at: int | None = None
    """Close the connection after this many bytes of the promised content."""


class ModelServer:
    """Use it in a `with`. A step is a `Response` or a function from `Received` to one; the last repeats."""

    def __init__(self, *steps):
        self.steps = list(steps)
        self.requests = []
        self._lock = threading.Lock()
        self._http = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._http.respond = self._respond
        self.url = f"http://127.0.0.1:{self._http.server_port}"

    def __enter__(self):
        threading.Thread(target=self._http.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._http.shutdown()
        self._http.server_close()

    def _respond(self, received):
        with self._lock:
            self.requests.append(received)
            step = self.steps.pop(0) if len(self.steps) > 1 else self.steps[0]
        return step(received) if callable(step) else step


class _Handler(BaseHTTPRequestHandler):
    def handle_request(self):
        data = self.rfile.read(int(self.headers.get("content-length", 0)))
        headers = {name.lower(): value for name, value in self.headers.items()}
        response = self.server.respond(Received(self.command, self.path, headers, json.loads(data or "null")))
        with suppress(ConnectionError):
            self.send_response(response.status)
            for name, value in ({"Content-Length": len(response.content)} | response.headers).items():
                self.send_header(name, str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(response.content[: response.cut_at])

    do_GET = do_HEAD = do_POST = handle_request

    def log_message(self, *_):
        pass


def json_response(body, status=200, headers=None):
    return Response(json.dumps(body).encode(), status, {"Content-Type": "application/json"} | (headers or {}))


def error_response(status, message, headers=None, **fields):
    return json_response({"error": {"message": message, **fields}}, status, headers)


def event_stream(events):
    """Server-sent events, each named for its `type` if it has one."""
    names = [f"event: {event['type']}\n" if "type" in event else "" for event in events]
    text = "".join(f"{name}data: {json.dumps(event)}\n\n" for name, event in zip(names, events, strict=True))
    return Response(text.encode(), headers={"Content-Type": "text/event-stream"})


def chat_events(*texts, ending="stop"):
    """An OpenAI chat completion with one choice for each text. It costs 11 tokens in and 7 out."""
    choices = [
        choice
        for index, text in enumerate(texts)
        for choice in (
            {"index": index, "delta": {"role": "assistant", "content": text[:1]}},
            {"index": index, "delta": {"content": text[1:]}},
            {"index": index, "delta": {}, "finish_reason": ending},
        )
    ]
    usage = {"choices": [], "usage": {"prompt_tokens": 11, "completion_tokens": 7}}
    return [*({"choices": [choice]} for choice in choices), usage]


def chat_response(*texts, ending="stop"):
    return event_stream(chat_events(*texts, ending=ending))
