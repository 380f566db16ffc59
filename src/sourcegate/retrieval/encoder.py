"""Text to unit vectors, without torch or the network, from files that `export` prepares once on each machine."""

import hashlib
import heapq
import json
import os
import shutil
import subprocess
import sys
import tempfile
from bisect import bisect_left
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sourcegate.errors import Unavailable

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
import onnxruntime

MAX_TOKENS = 512
MAX_CHARACTERS = 128 * MAX_TOKENS  # bounds the work on text that will be cut anyway
FORMAT = 2  # raise it whenever `export` writes something different

Role = Literal["query", "document"]


class Encoder:
    """A sentence-transformers model, by name or folder. Thread-safe; a vector depends on its own text alone."""

    def __init__(self, model: str, cache: Path) -> None:
        try:
            folder = cache / "encoders" / _cache_key(model)
            if not folder.exists():
                _prepare(model, folder)
        except OSError as error:
            raise Unavailable(f"model {model}: {one_line(error)}. Check permissions and free space.") from error
        try:
            self._model = ExportedModel(folder)
        except Exception as error:  # ONNX Runtime and tokenizers share no narrower class
            raise Unavailable(
                f"model {model}: its prepared copy can't be loaded ({one_line(error)}). Delete {folder} and try again."
            ) from error
        self.dimensions = self._model.dimensions

    def query(self, text: str) -> NDArray[np.float32]:
        return self._model.embed(text, "query")

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
        with ThreadPoolExecutor(cores) as pool:
            vectors = list(pool.map(partial(self._model.embed, role="document"), texts))
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)


class ExportedModel:
    """Runs one text a call, on the calling thread: in a batch, texts would share their quantisation ranges."""

    def __init__(self, folder: Path) -> None:
        settings = json.loads((folder / "settings.json").read_bytes())
        self.dimensions: int = settings["dimensions"]
        self._prompts = settings["prompts"]
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._pairs = BytePairs(folder, **settings["byte_pairs"]) if settings["byte_pairs"] else None
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.enable_mem_pattern = False  # it would keep a plan for every length of text
        options.log_severity_level = 4
        # On an emulated Arm core with SME, KleidiAI's kernels give wrong vectors and the standard ones are right.
        options.add_session_config_entry("mlas.disable_kleidiai", "1")
        onnxruntime.disable_telemetry_events()
        self._session = onnxruntime.InferenceSession(
            folder / "model.onnx", options, ["CPUExecutionProvider"], enable_fallback=False
        )

    def tokens(self, text: str) -> list[int]:
        text = text[:MAX_CHARACTERS].encode(errors="replace").decode()  # the tokenizer refuses lone surrogates
        return self._pairs.encode(self._tokenizer, text) if self._pairs else self._tokenizer.encode(text).ids

    def embed(self, text: str, role: Role) -> NDArray[np.float32]:
        prompt, unpooled = self._prompts[role]
        inputs = {"ids": np.array([self.tokens(prompt + text)], np.int64), "unpooled": np.array([unpooled], np.int64)}
        vector = self._session.run(None, inputs)[0][0]
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


class BytePairs:
    """Byte-level BPE over memory-mapped tables, because parsing a large vocabulary would be most of a cold start.

    The tokenizer passed to `encode` only splits the text: it knows the special tokens, and calls every word `WORD`.
    """

    WORD = 2**31 - 1

    def __init__(self, folder: Path, byte_ids: list[int | None], limit: int, closing: int) -> None:
        self._byte_ids, self._limit, self._closing = byte_ids, limit, closing
        self._words, self._word_ids = (row.data for row in np.load(folder / "words.npy", mmap_mode="r"))
        self._pairs, self._ranks, self._merged = (row.data for row in np.load(folder / "pairs.npy", mmap_mode="r"))

    @staticmethod
    def word_key(word: bytes) -> int:
        return int.from_bytes(hashlib.blake2b(word, digest_size=8).digest())

    @staticmethod
    def pair_key(left: int, right: int) -> int:
        return left << 32 | right

    def encode(self, splitter: Tokenizer, text: str) -> list[int]:
        [pieces] = splitter.encode_batch([text])  # unlike `encode`, it releases the GIL
        kinds = pieces.ids
        end, room = len(kinds) - self._closing, self._limit - self._closing
        ids: list[int] = []
        for kind, (start, stop) in zip(kinds[:end], pieces.offsets, strict=False):
            ids += self._word(text[start:stop].encode()) if kind == self.WORD else [kind]
            if len(ids) >= room:
                break
        return [*ids[:room], *kinds[end:]]

    def _word(self, word: bytes) -> list[int]:
        if (row := _find(self._words, self.word_key(word))) is not None:
            return [self._word_ids[row]]
        # A linked list of tokens and a heap of possible merges, lowest rank and then leftmost first.
        gone = self.WORD
        ids = [gone, *(token for byte in word if (token := self._byte_ids[byte]) is not None), gone]
        before, after = list(range(-1, len(ids) - 1)), list(range(1, len(ids) + 1))
        merges: list[tuple[int, int, int, int, int]] = []

        def offer(at: int) -> None:
            left, right = ids[at], ids[after[at]]
            if (row := _find(self._pairs, self.pair_key(left, right))) is not None:
                heapq.heappush(merges, (self._ranks[row], at, left, right, self._merged[row]))

        for at in range(1, len(ids) - 2):
            offer(at)
        while merges:
            _, at, left, right, merged = heapq.heappop(merges)
            if ids[at] == left and ids[after[at]] == right:
                ids[at], ids[after[at]] = merged, gone
                after[at] = after[after[at]]
                before[after[at]] = at
                offer(before[at])
                offer(at)
        return [token for token in ids if token != gone]


def _find(keys: Sequence[int], key: int) -> int | None:
    row = bisect_left(keys, key)
    return row if row < len(keys) and keys[row] == key else None


def one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__


def _cache_key(model: str) -> str:
    """A model in a folder is prepared again when its files change."""
    identity: list[object] = [model]
    if model and Path(model).is_dir():
        root = Path(model).resolve()
        files = (path for path in sorted(root.rglob("*")) if path.suffix in {".json", ".safetensors", ".bin"})
        identity = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}-{FORMAT}"


def _prepare(model: str, folder: Path) -> None:
    """Exports in a subprocess, so that torch's memory and noise stay there. The folder appears whole or not at all."""
    from filelock import FileLock  # slow to import, and needed once

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        print(f"Preparing the model {model}. This happens once on each machine.", file=sys.stderr, flush=True)
        # Each attempt has a draft of its own, because the exporter of a killed process may still be writing.
        for abandoned in folder.parent.glob(f"{folder.name}.draft-*"):
            shutil.rmtree(abandoned, ignore_errors=True)
        with tempfile.TemporaryDirectory(prefix=f"{folder.name}.draft-", dir=folder.parent) as scratch:
            draft = Path(scratch, "model")
            draft.mkdir()
            done = subprocess.run(
                # -P: the working directory may hold documents, and nothing may be imported from it.
                [sys.executable, "-P", "-m", "sourcegate.retrieval.export", model, draft],
                env=os.environ | {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_PROGRESS_BARS": "1"},
                stdin=subprocess.DEVNULL,
                capture_output=True,
                check=False,
            )
            if done.returncode < 0:
                raise Unavailable(
                    f"model {model}: its export was ended by signal {-done.returncode}. Free some memory and try again."
                )
            if done.returncode:
                cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
                raise Unavailable(
                    f"model {model}: {cause}. Check the name and the network, "
                    "or name a folder that holds a sentence-transformers model."
                )
            for path in draft.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            draft.rename(folder)
