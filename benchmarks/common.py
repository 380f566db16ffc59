"""What the benchmarks share: real text, a store to fill, a server to ask, and tables."""

import json
import random
import re
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory
from zlib import crc32

import numpy as np

from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.store import Store
from sourcegate.identity.identity import Identity
from sourcegate.settings import load_settings
from sourcegate.text.chunking import chunk
from sourcegate.text.outline import outline
from sourcegate.text.sentences import sentences

COMMAND = [sys.executable, "-m", "sourcegate"]
OWNER = Identity("default", "cli", "owner")


def jsonl(file):
    return [json.loads(line) for line in Path(file).read_text("utf-8").split("\n") if line]


def write_jsonl(file, records):
    with file.open("w", encoding="utf-8") as opened:
        opened.writelines(json.dumps(record, ensure_ascii=False) + "\n" for record in records)
    return file


def real_passages(data, count):
    """Distinct chunks of the English and Chinese retrieval sets, in a fixed shuffle."""
    found = {}
    for name in ("cranfield", "stard", "xquad-en", "xquad-zh"):
        for record in jsonl(data / "retrieval" / name / "corpus.jsonl"):
            text = record["text"]
            quotes = (text[piece.start : piece.end] for piece in chunk(text, outline(text)))
            found.update(
                dict.fromkeys(quote for quote in quotes if 200 < len(quote.encode()) < 1400 and "\n" not in quote)
            )
    return random.Random(0).sample(list(found), min(count, len(found)))


def passages(data, count):
    """Real passages as far as they go, then others that each join the halves of two real ones in one language."""
    real = real_passages(data, count)
    chance = random.Random(1)
    pools = [
        [[text[a:b] for a, b in sentences(text)] for text in real if text.isascii() == plain] for plain in (True, False)
    ]
    made = []
    for number in range(count - len(real)):
        first, second = chance.sample(chance.choice(pools), 2)
        joined = " ".join([*first[: len(first) // 2 + 1], *second[len(second) // 2 :]])
        made.append(f"{joined.encode()[:1400].decode(errors='ignore')} ({number})")
    return real + made


def questions(data, count):
    sets = ("cranfield", "stard", "xquad-en", "xquad-zh")
    pools = [random.Random(2).sample(jsonl(data / "retrieval" / name / "queries.jsonl"), 225) for name in sets]
    return [query["text"] for row in zip(*pools, strict=True) for query in row][:count]


class Blended:
    """Stands in for the encoder where a corpus is too large to embed.

    A made-up passage gets the vector of the real one that it opens like, with a little noise, so that the vectors
    cluster as real ones do. Queries are always embedded by the model.
    """

    def __init__(self, encoder, real):
        self.real = encoder.passages(real)
        self._rows = {text[:40]: row for row, text in enumerate(real)}

    def passages(self, texts):
        made = np.empty((len(texts), self.real.shape[1]), "float32")
        for row, text in enumerate(texts):
            chance = np.random.default_rng(crc32(text.encode()))
            own, other = chance.integers(len(self.real), size=2)
            blend = self.real[self._rows.get(text[:40], own)] + 0.4 * self.real[other]
            made[row] = blend + chance.normal(0, 0.008, len(blend))
        return made / np.linalg.norm(made, axis=1, keepdims=True)


def open_store(folder):
    return Store(load_settings(str(folder)), create=True)


def do(store, operation, reader=None, **request):
    return perform(store, OWNER._replace(user=reader), operation, OPERATIONS[operation].request(**request))


def fill(store, path, encoder=None, **request):
    real = store.models.encoder
    store.models.encoder = (lambda _: encoder) if encoder else real
    try:
        report = do(store, "index", path=str(path), **request)
    finally:
        store.models.encoder = real
    assert not report.failed, report.failed[:3]
    return report


def command(folder, *args):
    """Seconds for a whole command, from process start to exit."""
    return timed(output, folder, *args)


def output(folder, *args):
    return subprocess.run(
        [*COMMAND, *args, "--store", folder], check=True, capture_output=True, text=True
    ).stdout.strip()


class Client:
    def __init__(self, port, pid=None):
        self.port, self.pid = port, pid
        self._connection = HTTPConnection("127.0.0.1", port)

    def __call__(self, route, key, **body):
        headers = {
            "Authorization": f"Bearer {key}",
            "Content-Type": "application/json",
            "Accept": "application/json, text/event-stream",
        }
        for last in (False, True):
            try:
                self._connection.request(*route.split(), json.dumps(body).encode(), headers)
                response = self._connection.getresponse()
                break
            except ConnectionError:  # The server closes a connection that has been idle.
                self._connection.close()
                if last:
                    raise
        reply = json.loads(response.read())
        assert response.status == 200, reply
        return reply


@contextmanager
def serving(arguments):
    with subprocess.Popen(arguments, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True) as process:
        try:
            port = next(found[1] for line in process.stderr if (found := re.search(r"http://127.0.0.1:(\d+)", line)))
            threading.Thread(target=process.stderr.read, daemon=True).start()  # A full pipe would stop the server.
            yield Client(int(port), process.pid)
        finally:
            process.terminate()


def gateway(folder):
    return serving([*COMMAND, "serve", "--port", "0", "--store", str(folder)])


def timed(function, *args, **options):
    start = time.perf_counter()
    function(*args, **options)
    return time.perf_counter() - start


def milliseconds(seconds):
    """The median and the 95th percentile."""
    return np.percentile(seconds, [50, 95]) * 1000


def table(heads, rows):
    print("\n| " + " | ".join(heads) + " |\n|" + "---|" * len(heads), flush=True)
    for row in rows:
        print("| " + " | ".join(map(str, row)) + " |", flush=True)


def share_of(count, total):
    return f"{count}/{total} ({count / max(total, 1):.1%})"


@contextmanager
def indexed(path):
    with TemporaryDirectory() as scratch, closing(open_store(scratch)) as store, store.index.ownership.attempt():
        fill(store, path, allow=["everyone"])
        yield store


@contextmanager
def of_records(records):
    with TemporaryDirectory() as scratch, indexed(write_jsonl(Path(scratch, "records.jsonl"), records)) as store:
        yield store
