import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import pytest
import torch
import transformers
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

from sourcegate.api.errors import Unavailable
from sourcegate.retrieval.encoder import Encoder, ExportedModel
from sourcegate.retrieval.export import files, pinned, quantise
from sourcegate.retrieval.export import reference as exporting
from sourcegate.settings import Settings
from tests.retrieval.probes import reference_encoder

MODEL = "ibm-granite/granite-embedding-97m-multilingual-r2"
CACHE = Settings().cache
PASSAGES = [
    "Undergraduates may keep up to five books for thirty days, and may renew each loan once.",
    "员工每年享有十五天带薪年假。休假须提前一周向部门经理申请。",
    "The boiler room is inspected every spring by a licensed engineer.",
    " ".join(f"Rule {number}: visitors to floor {number % 7} sign in at desk {number * 3}." for number in range(25)),
]
SEARCH = """
import sys
from pathlib import Path
from sourcegate.retrieval.encoder import Encoder

def refuse_network(event, arguments):
    assert not event.startswith("socket."), event

sys.addaudithook(refuse_network)
Encoder(sys.argv[1], Path(sys.argv[2])).query("loans")
assert not {"torch", "transformers", "huggingface_hub", "onnx"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def encoder() -> Encoder:
    return Encoder(MODEL, CACHE)


@pytest.fixture(scope="module")
def reference() -> Any:
    return reference_encoder()


def search(model: str | Path, cache: Path) -> subprocess.Popen[str]:
    command = [sys.executable, "-c", SEARCH, str(model), str(cache)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, start_new_session=True)


def run_without_the_extra(folder: Path, *arguments: str, **settings: str) -> subprocess.CompletedProcess[str]:
    """Runs a command with an empty cache, where neither it nor its children can import what `models` installs."""
    absent = ["torch", "transformers", "sentence_transformers", "onnxscript", "scipy", "ir_measures"]
    (folder / "sitecustomize.py").write_text(f"import sys; sys.modules.update(dict.fromkeys({absent}))")
    path = os.pathsep.join(filter(None, [str(folder), os.environ.get("PYTHONPATH")]))
    env = os.environ | {"PYTHONPATH": path, "SOURCEGATE_CACHE": str(folder / "cache")} | settings
    command = [sys.executable, "-m", "sourcegate", *arguments]
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True, check=False)


def tiny_network(folder: Path, architecture: str, kind: Any = transformers.AutoModel, **options: Any) -> None:
    """Saves a model with random weights, whose tokens are letters."""
    tokens = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens += [prefix + letter for prefix in ("", "##") for letter in "abcdefghijklmnopqrstuvwxyz"]
    transformers.BertTokenizer({token: number for number, token in enumerate(tokens)}).save_pretrained(folder)
    sizes = {"hidden_size": 64, "intermediate_size": 128, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = transformers.AutoConfig.for_model(architecture, vocab_size=len(tokens), pad_token_id=0, **sizes | options)
    torch.manual_seed(0)
    network = kind.from_config(config)
    for weights in network.parameters():
        if weights.ndim == 2:
            torch.nn.init.normal_(weights, std=0.1)  # large enough for every layer to matter
    network.save_pretrained(folder)


def tiny_model(folder: Path, architecture: str, pooling: str, options: Any = None, **prompts: str) -> Any:
    tiny_network(folder, architecture, **options or {})
    stages = [Transformer(str(folder), max_seq_length=200), Pooling(64, pooling, include_prompt=False)]
    model = SentenceTransformer(modules=stages, prompts=prompts, device="cpu")
    model.save(str(folder), create_model_card=False)
    return model


def test_vectors_agree_with_sentence_transformers(encoder: Encoder, reference: Any) -> None:
    texts = [*PASSAGES, "", "假", " ".join(PASSAGES * 3)]
    vectors = encoder.passages(texts)
    assert vectors.shape == (len(texts), 384)
    assert vectors.dtype == np.float32
    np.testing.assert_allclose(np.linalg.norm(vectors, axis=1), 1, atol=1e-6)
    cosines = (vectors * reference.encode_document(texts, batch_size=1)).sum(axis=1)
    assert cosines.min() > 0.995
    assert cosines.mean() > 0.998


def test_the_stored_probes_are_what_sentence_transformers_gives(reference: Any) -> None:
    for encode in reference.encode_query, reference.encode_document:
        vectors = encode(files.PROBES, batch_size=1, normalize_embeddings=True)
        np.testing.assert_allclose(np.load(pinned.VECTORS), vectors, atol=1e-4)


def test_the_default_model_is_prepared_without_torch(encoder: Encoder, tmp_path: Path) -> None:
    assert run_without_the_extra(tmp_path, "prepare").returncode == 0
    assert np.array_equal(Encoder(MODEL, tmp_path / "cache").passages(PASSAGES), encoder.passages(PASSAGES))


def test_another_model_names_the_extra_that_it_needs(tmp_path: Path) -> None:
    done = run_without_the_extra(tmp_path, "prepare", SOURCEGATE_MODEL="acme/encoder")
    assert done.returncode
    assert "The model acme/encoder needs the extra `models`" in done.stderr
    assert "pip install '.[models]'" in done.stderr


@pytest.mark.parametrize(("question", "answer"), [("学生能借几本书", 0), ("How much paid holiday do I get?", 1)])
def test_a_question_finds_its_answer_in_another_language(encoder: Encoder, question: str, answer: int) -> None:
    assert np.argmax(encoder.passages(PASSAGES) @ encoder.query(question)) == answer


def test_a_vector_depends_on_its_own_text_alone(encoder: Encoder) -> None:
    fresh = Encoder(MODEL, CACHE)
    alone = np.concatenate([fresh.passages([text]) for text in PASSAGES])
    assert encoder.passages(PASSAGES[::-1] * 3).tobytes() == np.tile(alone[::-1], (3, 1)).tobytes()
    with ThreadPoolExecutor(8) as pool:
        together = np.array(list(pool.map(encoder.query, PASSAGES * 4)))
    assert together.tobytes() == np.array([fresh.query(text) for text in PASSAGES] * 4).tobytes()


def test_tokens_are_those_of_the_reference(encoder: Encoder, reference: Any) -> None:
    rng = random.Random(0)
    parts = [
        *PASSAGES[1],
        *PASSAGES[0].split(),
        *" \t\r\n\0\f'aA1.=é́🙂",
        "'ll",
        "<|endoftext|>",
        "[MASK]",
        "\U0010ffff",
    ]
    texts = ["", "a" * 5000, " " * 5000, "\0 " * 600, "\0a" * 600, PASSAGES[1] * 40]
    for _ in range(1000):
        texts.append("".join(rng.choice(parts) * rng.choice([1, 1, 1, 2, 7]) for _ in range(rng.randrange(30))))
        texts.append("".join(chr(rng.randrange(0xD800)) for _ in range(rng.randrange(10))))
    for text in texts:
        assert encoder._model.tokens(text) == reference.tokenizer(text, truncation=True)["input_ids"], repr(text)


def test_odd_input(encoder: Encoder) -> None:
    assert encoder.passages([]).shape == (0, encoder.dimensions)
    assert np.isfinite(encoder.query("half a pair \ud83d")).all()
    assert np.array_equal(encoder.query("word " * 600), encoder.query("word " * 1_000_000 + "the end"))


@pytest.mark.usefixtures("encoder")
def test_a_prepared_model_runs_silently_without_torch_or_the_network() -> None:
    assert search(MODEL, CACHE).communicate() == ("", "")


@pytest.mark.filterwarnings("ignore::FutureWarning")  # from inside torch.onnx
def test_other_models_keep_their_pooling_and_prompts(tmp_path: Path) -> None:
    model = tiny_model(tmp_path / "model", "bert", "mean", query="ask about ", document="text ")
    exporting.export_encoder(str(tmp_path / "model"), tmp_path)
    exported = ExportedModel(tmp_path)
    assert b"DynamicQuantizeMatMul" in (tmp_path / "model.onnx").read_bytes()
    for text in "loan", PASSAGES[3]:
        assert exported.embed(text, "query") @ model.encode_query(text, normalize_embeddings=True) > 0.999
        assert exported.embed(text, "document") @ model.encode_document(text, normalize_embeddings=True) > 0.999


def test_a_model_that_quantises_badly_stays_in_float32(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    model = tiny_model(tmp_path / "model", "modernbert", "cls")
    monkeypatch.setattr(quantise, "WEIGHT_LIMIT", 1)
    exporting.export_encoder(str(tmp_path / "model"), tmp_path)
    vector = ExportedModel(tmp_path).embed(PASSAGES[3], "query")
    np.testing.assert_allclose(vector, model.encode_query(PASSAGES[3], normalize_embeddings=True), atol=1e-5)


@pytest.mark.parametrize("layers", [3, 4, 6])
def test_skipping_the_tokens_that_pooling_cannot_see_changes_nothing(
    layers: int, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    model = tiny_model(tmp_path / "model", "modernbert", "cls", {"num_hidden_layers": layers, "local_attention": 4})
    monkeypatch.setattr(files, "quantise", lambda network: None)
    exporting.export_encoder(str(tmp_path / "model"), tmp_path)
    exported, texts = ExportedModel(tmp_path), ["abcdefghijklmnopqrstuvwxyz"[:length] for length in range(12)]
    vectors = [exported.embed(text, "query") for text in texts]
    np.testing.assert_allclose(vectors, model.encode_query(texts, normalize_embeddings=True), atol=1e-5)


def test_an_export_that_disagrees_is_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    tiny_model(tmp_path / "model", "modernbert", "mean")
    monkeypatch.setattr(exporting, "_pools_the_first_token", lambda _: True)
    with pytest.raises(ValueError, match="disagrees with sentence-transformers"):
        exporting.export_encoder(str(tmp_path / "model"), tmp_path)


def test_a_model_is_prepared_once_despite_a_kill_and_a_race(tmp_path: Path) -> None:
    model, cache = tmp_path / "model", tmp_path / "cache"
    tiny_model(model, "modernbert", "cls")
    with search(model, cache) as killed:
        while not any(cache.glob("encoders/*.draft-*")):
            assert killed.poll() is None
            time.sleep(0.01)
        os.killpg(killed.pid, signal.SIGKILL)

    racers = [search(model, cache) for _ in range(2)]
    notice = f"Preparing the model {model}. This happens once on each machine.\n"
    assert sorted(racer.communicate() for racer in racers) == [("", ""), ("", notice)]
    [folder] = (path for path in cache.glob("encoders/*") if path.is_dir())

    for file in folder.iterdir():
        middle = len(whole := file.read_bytes()) // 2
        for damaged in (whole[:middle], whole[:middle] + bytes([whole[middle] ^ 1]) + whole[middle + 1 :]):
            file.write_bytes(damaged)
            with pytest.raises(Unavailable, match=f"Delete {folder} and try again"):
                Encoder(str(model), cache)
        file.write_bytes(whole)
    assert Encoder(str(model), cache).dimensions == 64

    (model / "model.safetensors").write_bytes(b"changed, so prepared again")
    with pytest.raises(Unavailable, match=rf"\Amodel {model}: .+\. Check the name and the network.+\Z"):
        Encoder(str(model), cache)
    assert [path for path in cache.glob("encoders/*") if path.is_dir()] == [folder]


def test_an_unusable_cache_is_one_clear_error(tmp_path: Path) -> None:
    (tmp_path / "file").touch()
    with pytest.raises(Unavailable, match="Check permissions"):
        Encoder(MODEL, tmp_path / "file")
