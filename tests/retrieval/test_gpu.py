"""Each test of batches runs on a GPU if there is one, and also with torch's CPU standing in for it."""

import random
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch

from sourcegate.api.errors import Unavailable
from sourcegate.gateway.running.models import Models
from sourcegate.retrieval import gpu, prepared
from sourcegate.retrieval.encoder import Encoder
from sourcegate.retrieval.export.reference import export_encoder
from sourcegate.settings import Settings
from tests.retrieval.test_encoder import tiny_model

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")  # from inside torch.onnx

NEEDS_GPU = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
# Every length around the edges of a batch's width, and more texts of one width than a batch holds.
LENGTHS = [0, *range(48, 68), *range(115, 130), *[20] * 40, 190, 400]
TEXTS = [" ".join(random.Random(seed).choices("abcdefgh", k=length)) for seed, length in enumerate(LENGTHS)]


@pytest.fixture(scope="module", params=[("modernbert", "cls"), ("bert", "mean")], ids="-".join)
def model(request: pytest.FixtureRequest, tmp_path_factory: pytest.TempPathFactory) -> tuple[str, Path]:
    folder, cache = tmp_path_factory.mktemp("model"), tmp_path_factory.mktemp("cache")
    architecture, pooling = request.param
    tiny_model(folder, architecture, pooling, **({"document": "text "} if pooling == "mean" else {}))
    exported = prepared.folder_of("encoder", str(folder), cache)
    exported.mkdir(parents=True)
    export_encoder(str(folder), exported)
    prepared.write_checksums(exported)
    return str(folder), cache


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=NEEDS_GPU)])
def encoder(request: pytest.FixtureRequest, model: tuple[str, Path], monkeypatch: pytest.MonkeyPatch) -> Encoder:
    if request.param == "cpu":
        monkeypatch.setattr(gpu, "DEVICE", "cpu")
    return Encoder(*model, "cuda")


def test_batches_agree_with_the_cpu(encoder: Encoder) -> None:
    vectors = encoder.passages(TEXTS)
    assert encoder._batches._model.device.type == gpu.DEVICE
    assert vectors.dtype == np.float32
    assert (vectors * encoder.passages_on_cpu(TEXTS)).sum(axis=1).min() > 0.999


def test_a_vector_depends_on_neither_its_batch_mates_nor_the_size_of_its_job(encoder: Encoder) -> None:
    alone = np.concatenate([encoder.passages([text]) for text in TEXTS])
    orders = [random.Random(size).choices(range(len(TEXTS)), k=size) for size in (2, 31, 32, 300)]
    with ThreadPoolExecutor(4) as pool:
        jobs = pool.map(encoder.passages, ([TEXTS[at] for at in order] for order in orders))
    assert [job.tobytes() for job in jobs] == [alone[order].tobytes() for order in orders]


def test_kernels_that_treat_rows_differently_get_one_text_each(
    encoder: Encoder, monkeypatch: pytest.MonkeyPatch
) -> None:
    run = gpu.Batches._run

    def uneven(*arguments: Any) -> Any:
        vectors = run(*arguments)
        vectors[5:] += 1e-6
        return vectors

    monkeypatch.setattr(gpu.Batches, "_run", uneven)
    assert len({vector.tobytes() for vector in encoder.passages(["a b"] * 8)}) == 1


def test_a_failure_is_one_clear_error_and_never_a_different_vector(
    encoder: Encoder, monkeypatch: pytest.MonkeyPatch
) -> None:
    def exhausted(*_: Any) -> None:
        raise torch.OutOfMemoryError("CUDA out of memory.\nMore advice")

    before = encoder.passages(["a"])
    with monkeypatch.context() as patch:
        patch.setattr(gpu.Batches, "_run", exhausted)
        with pytest.raises(Unavailable, match=r"GPU \(CUDA out of memory\)\. .+SOURCEGATE_DEVICE=cpu"):
            encoder.passages(["a"])
    assert np.array_equal(encoder.passages(["a"]), before)


def test_a_model_that_differs_from_its_prepared_copy_is_refused(encoder: Encoder) -> None:
    encoder._batches._expected *= -1
    for _ in range(2):
        with pytest.raises(Unavailable, match="disagree with the CPU's"):
            encoder.passages(["a"])


def test_a_search_loads_nothing_on_the_gpu(encoder: Encoder) -> None:
    encoder.query("a"), encoder.passages_on_cpu(["a"]), encoder.passages([])
    assert "_batches" not in vars(encoder)


def test_only_the_setting_chooses_the_gpu(model: tuple[str, Path]) -> None:
    name, cache = model
    for settings, loaded in (Settings(cache=cache), False), (Settings(cache=cache, device="cuda"), True):
        encoder = Models(settings).encoder(name)
        with suppress(Unavailable):
            encoder.passages(["a"])
        assert ("_batches" in vars(encoder)) == loaded


def test_a_gpu_that_is_asked_for_and_absent_is_an_error(
    model: tuple[str, Path], monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(gpu, "DEVICE", f"cuda:{torch.cuda.device_count()}")
    with pytest.raises(Unavailable, match=r"it failed on the GPU .+SOURCEGATE_DEVICE=cpu"):
        Encoder(*model, "cuda").passages(["a"])


def test_the_gpu_names_the_extra_that_it_needs(model: tuple[str, Path], monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setitem(sys.modules, "sentence_transformers", None)
    with pytest.raises(Unavailable, match=r"SOURCEGATE_DEVICE=cuda needs the extra `models`.+pip install"):
        Encoder(*model, "cuda").passages(["a"])
