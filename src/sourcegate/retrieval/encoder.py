"""Text to unit vectors, with ONNX Runtime alone. `export` prepares a model's files once per machine."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from sourcegate.errors import Unavailable

os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime

FORMAT = 1


class Encoder:
    def __init__(self, model: str, cache: Path) -> None:
        folder = cache / "encoders" / f"{hashlib.sha256(model.encode()).hexdigest()[:16]}-{FORMAT}"
        if not folder.exists():
            _prepare(model, folder)
        options = onnxruntime.SessionOptions()
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        self._session = onnxruntime.InferenceSession(folder / "model.onnx", options, ["CPUExecutionProvider"])
        self._tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self._settings = json.loads((folder / "settings.json").read_text())
        self.dimensions: int = self._settings["dimensions"]

    def query(self, text: str) -> NDArray[np.float32]:
        return self._embed(self._settings["query"] + text)

    def passages(self, texts: Sequence[str]) -> NDArray[np.float32]:
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            vectors = list(pool.map(self._embed, (self._settings["document"] + text for text in texts)))
        return np.array(vectors, np.float32).reshape(len(texts), self.dimensions)

    def _embed(self, text: str) -> NDArray[np.float32]:
        # One text a call: dynamic quantisation would let batch-mates move each other's vectors.
        vector = self._session.run(None, {"ids": np.array([self._tokenizer.encode(text).ids])})[0][0]
        return np.asarray(vector / np.linalg.norm(vector), np.float32)


def _prepare(model: str, folder: Path) -> None:
    from filelock import FileLock

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(folder.with_suffix(".lock")):
        if folder.exists():
            return
        print(f"Preparing the model {model}. This happens once on each machine.", file=sys.stderr)
        draft = folder.with_suffix(".draft")
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        command = [sys.executable, "-m", "sourcegate.retrieval.export", model, str(draft)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, text=True, check=False)
        if done.returncode:
            cause = done.stderr.strip().rpartition("\n")[2]
            raise Unavailable(f"model {model}: {cause}. Check its name and the network, or name a local folder.")
        draft.rename(folder)
