"""Language models on loopback: a real small one, and a stand-in that says, and fails, as it is told to."""

import json
import os
import re
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import httpx2

from tests.services import free_port
from tests.support import eventually

REAL = "HuggingFaceTB/SmolLM2-135M-Instruct"


@contextmanager
def real_llm():
    port, one_core = free_port(), os.environ | {"OMP_NUM_THREADS": "1"}  # The other tests have the rest.
    command = [
        Path(sys.executable).with_name("transformers"),
        "serve",
        REAL,
        "--host",
        "127.0.0.1",
        "--port",
        str(port),
    ]
    with subprocess.Popen(
        [*command, "--device", "cpu", "--dtype", "float32"], stdout=subprocess.DEVNULL, env=one_core
    ) as process:

        def is_up():
            assert process.poll() is None
            with suppress(httpx2.TransportError):
                return httpx2.get(f"http://127.0.0.1:{port}/health", trust_env=False).is_success

        try:
            eventually(is_up, 300)
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            process.kill()


def event(text=None, finish=None, **delta):
    choice = {"index": 0, "delta": {"content": text, **delta}, "finish_reason": finish}
    return f"data: {json.dumps({'choices': [choice]})}\n\n".encode()


def saying(text, size=3, finish="stop"):
    return [
        *(event(text[at : at + size]) for at in range(0, len(text), size)),
        event(finish=finish),
        b"data: [DONE]\n\n",
    ]


def passages_in(prompt):
    """By citation."""
    return dict(re.findall(r"\[cite=([^ \]]+).*\]\n((?:(?!\[cite=|</untrusted).*\n)*)", prompt))


def code_of(prompt, words):
    return next(code for code, text in passages_in(prompt).items() if words in text)


class LlmStandIn(ThreadingHTTPServer):
    """`reply` is given the prompt. It returns a text, a status, or the body's parts, with pauses in seconds."""

    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}/v1"
        self.reset()

    def reset(self):
        self.requests, self.reply, self.hung_up = [], lambda prompt: "Yes.", threading.Event()

    @property
    def prompts(self):
        return [_prompt(one) for one in self.requests]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()


def _prompt(request):
    return "\n".join(message["content"] for message in request["messages"])


class _Handler(BaseHTTPRequestHandler):
    disable_nagle_algorithm = True

    def do_POST(self):
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.requests.append(request | {"authorization": self.headers["Authorization"]})
        reply = self.server.reply(_prompt(request))
        status, kind = (reply, "application/json") if isinstance(reply, int) else (200, "text/event-stream")
        if isinstance(reply, int | dict):
            echo = {"error": {"message": f"{self.headers['Authorization']} {_prompt(request)}"}}
            kind, reply = "application/json", [json.dumps(reply if status == 200 else echo).encode()]
        self.send_response(status if self.path == "/v1/chat/completions" else 404)
        self.send_header("Content-Type", kind)
        self.end_headers()
        try:
            for part in saying(reply) if isinstance(reply, str) else reply:
                self.wfile.write(part) if isinstance(part, bytes) else time.sleep(part)
        except ConnectionError:
            self.server.hung_up.set()

    def log_message(self, *_):
        pass
