"""Models as files that `export` prepares once on each machine, and that then run without torch or the network."""

import hashlib
import importlib.util
import json
import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Literal, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from xxhash import xxh3_64

from sourcegate.api.errors import Unavailable
from sourcegate.settings import DEFAULT_MODEL
from sourcegate.text.scripts import is_japanese, simplified

os.environ["ORT_DISABLE_TELEMETRY"] = "1"  # read when the library loads
import onnxruntime

MAX_TOKENS = 512
MAX_CHARACTERS = 128 * MAX_TOKENS  # bounds the work on text that will be cut anyway
FORMAT = 4  # raise it whenever `export` writes something different
CHECKSUMS = "checksums.json"

Kind = Literal["encoder", "reranker"]
T = TypeVar("T")

DEFAULT_RERANKER = "cross-encoder/mmarco-mMiniLMv2-L12-H384-v1"
PINNED = {
    ("encoder", DEFAULT_MODEL): "d0638e6c9b1f30388df3fd3187951b547c422883",
    ("reranker", DEFAULT_RERANKER): "1427fd652930e4ba29e8149678df786c240d8825",
}
"""The revision of each model that is prepared without torch.

A store keeps its vectors under the encoder's name alone, so a new revision must have the same weights.
"""


def folder_of(kind: Kind, model: str, cache: Path) -> Path:
    return cache / f"{kind}s" / _cache_key(kind, model)


def ready(kind: Kind, model: str, cache: Path) -> Path:
    """The model's folder in the cache, which is prepared first if it is missing."""
    try:
        folder = folder_of(kind, model, cache)
        if not folder.exists():
            _prepare(kind, model, folder)
    except OSError as error:
        raise Unavailable(f"model {model}: {one_line(error)}. Check permissions and free space.") from error
    return folder


def load(kind: Kind, model: str, cache: Path, read: Callable[[Path], T]) -> T:
    """Damaged weights would run, and their vectors would be stored for good, so every file is checked first."""
    folder = ready(kind, model, cache)
    try:
        if _checksums(folder, expected := json.loads((folder / CHECKSUMS).read_bytes())) != expected:
            raise ValueError("its files have changed")
        return read(folder)
    except Exception as error:  # ONNX Runtime and tokenizers share no narrower class
        raise Unavailable(
            f"model {model}: its prepared copy can't be loaded ({one_line(error)}). Delete {folder} and try again."
        ) from error


class Network:
    """Runs one text a call, on the calling thread: in a batch, texts would share their quantisation ranges."""

    def __init__(self, folder: Path) -> None:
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

    def __call__(self, **inputs: ArrayLike) -> NDArray[np.float32]:
        batch = {name: np.array([value], np.int64) for name, value in inputs.items()}
        return np.asarray(self._session.run(None, batch)[0][0])


def require_models_extra(problem: str) -> None:
    if not all(map(importlib.util.find_spec, ("sentence_transformers", "torch", "onnxscript"))):
        raise Unavailable(f"{problem}. In Sourcegate's folder, run `pip install '.[models]'`.")


def on_all_cores(work: Callable[[str], T], texts: Sequence[str]) -> list[T]:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    with ThreadPoolExecutor(cores) as pool:
        return list(pool.map(work, texts))


def tokenizable(text: str) -> str:
    return text[:MAX_CHARACTERS].encode(errors="replace").decode()  # the tokenizer refuses lone surrogates


def as_models_read(text: str) -> str:
    """Models learn mostly from Simplified Chinese, and rank Traditional text better once it is converted."""
    text = text[:MAX_CHARACTERS]
    return text if is_japanese(text) else simplified(text)


def one_line(error: Exception) -> str:
    return str(error).strip().partition("\n")[0].rstrip(". ") or type(error).__name__


def write_checksums(folder: Path) -> None:
    (folder / CHECKSUMS).write_text(json.dumps(_checksums(folder, os.listdir(folder))))


def _checksums(folder: Path, names: Iterable[str]) -> dict[str, str]:
    def checksum(name: str) -> str:
        with (folder / name).open("rb") as file:
            return hashlib.file_digest(file, xxh3_64).hexdigest()

    return {name: checksum(name) for name in names}


def _cache_key(kind: Kind, model: str) -> str:
    """A model in a folder is prepared again when its files change."""
    identity: list[object] = [model]
    if revision := PINNED.get((kind, model)):
        identity.append(revision)
    elif model and Path(model).is_dir():
        root = Path(model).resolve()
        files = (path for path in sorted(root.rglob("*")) if path.suffix in {".json", ".safetensors", ".bin"})
        identity = [(str(path), path.stat().st_size, path.stat().st_mtime_ns) for path in files]
    return f"{hashlib.sha256(repr(identity).encode()).hexdigest()[:16]}-{FORMAT}"


def _prepare(kind: Kind, model: str, folder: Path) -> None:
    """Exports in a subprocess, so that its memory and noise stay there. The folder appears whole or not at all."""
    from filelock import FileLock  # slow to import, and needed once

    is_pinned = (kind, model) in PINNED
    if not is_pinned:
        require_models_extra(f"The model {model} needs the extra `models`")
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
                [sys.executable, "-P", "-m", "sourcegate.retrieval.export", kind, model, draft],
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
                advice = (
                    "Check free space, the network and HF_HUB_OFFLINE, or copy SOURCEGATE_CACHE from another machine."
                    if is_pinned
                    else "Check the name and the network, or name a folder that holds a sentence-transformers model."
                )
                raise Unavailable(f"model {model}: {cause}. {advice}")
            write_checksums(draft)
            for path in draft.iterdir():
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            draft.rename(folder)
