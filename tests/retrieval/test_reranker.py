import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import transformers
from sentence_transformers import CrossEncoder

from sourcegate.retrieval.export import files, pinned
from sourcegate.retrieval.export import reference as exporting
from sourcegate.retrieval.prepared import DEFAULT_RERANKER
from sourcegate.retrieval.reranker import ExportedReranker, Reranker, blend
from tests.retrieval.probes import logits, reference_reranker
from tests.retrieval.test_encoder import CACHE, PASSAGES, tiny_network

CLASSIFIER = transformers.AutoModelForSequenceClassification
EVEN = [0.5] * len(PASSAGES)
SEARCH = """
import sys
from pathlib import Path
from sourcegate.retrieval.prepared import DEFAULT_RERANKER
from sourcegate.retrieval.reranker import Reranker

def refuse_network(event, arguments):
    assert not event.startswith("socket."), event

sys.addaudithook(refuse_network)
Reranker(DEFAULT_RERANKER, Path(sys.argv[1])).rescore("loans", ["Five books"], [0.5])
assert not {"torch", "transformers", "huggingface_hub", "onnx"} & sys.modules.keys()
"""


@pytest.fixture(scope="module")
def reranker() -> Reranker:
    return Reranker(DEFAULT_RERANKER, CACHE)


def test_logits_agree_with_sentence_transformers(reranker: Reranker) -> None:
    pairs = [(query, text) for query in ("学生能借几本书", "annual leave") for text in [*PASSAGES, PASSAGES[3] * 3]]
    reference = reference_reranker()
    expected = logits(reference, pairs)
    np.testing.assert_allclose([reranker._model.logit(*pair) for pair in pairs], expected, atol=0.5)
    np.testing.assert_allclose(np.load(pinned.LOGITS), logits(reference, files.PAIRS), atol=1e-3)
    for pair in *pairs, *files.PAIRS, (" two  spaces\t", "\n <mask> ｆｕｌｌ　width </s> "):
        assert reranker._model.tokens(*pair).ids == reference.preprocess([pair])["input_ids"][0].tolist()


@pytest.mark.parametrize(("question", "answer"), [("学生能借几本书", 0), ("How much paid holiday do I get?", 1)])
def test_the_answer_rises_in_another_language(reranker: Reranker, question: str, answer: int) -> None:
    assert np.argmax(reranker.rescore(question, PASSAGES, EVEN)) == answer


def test_a_score_depends_on_its_own_candidate_alone(reranker: Reranker) -> None:
    scores = [0.9, 0.1, 0.4, 0.6]
    alone = [reranker.rescore("loans", [text], [score])[0] for text, score in zip(PASSAGES, scores, strict=True)]
    with ThreadPoolExecutor(3) as pool:
        together = pool.map(lambda n: reranker.rescore("loans", PASSAGES[::-1] * n, scores[::-1] * n), (1, 2, 3))
    assert list(together) == [alone[::-1] * n for n in (1, 2, 3)]


def test_a_blend_heeds_both_stages_and_stays_in_range() -> None:
    assert blend(0.5, -1) < blend(0.5, 1) < blend(0.6, 1)
    assert all(0 <= blend(score, logit) <= 1 for score in (-0.5, 0, 1) for logit in (-1e9, 0, 1e9))


def test_odd_input(reranker: Reranker) -> None:
    assert reranker.rescore("loans", [], []) == []
    for query in "", "half a pair \ud83d", "word " * 100_000:
        scores = reranker.rescore(query, ["", "\ud83d</s><pad>", "word " * 100_000], [0, 0.5, 1])
        assert all(0 < score < 1 for score in scores)


@pytest.mark.usefixtures("reranker")
def test_a_prepared_model_runs_silently_without_torch_or_the_network() -> None:
    done = subprocess.run([sys.executable, "-c", SEARCH, CACHE], capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")


@pytest.mark.filterwarnings("ignore::FutureWarning")  # from inside torch.onnx
def test_other_models_keep_their_segments_and_prompt(tmp_path: Path) -> None:
    model = tmp_path / "model"
    tiny_network(model, "bert", CLASSIFIER, num_labels=1)
    reference = CrossEncoder(str(model), device="cpu", prompts={"query": "ask "}, default_prompt_name="query")
    reference.save(str(model), create_model_card=False)
    exporting.export_reranker(str(model), tmp_path)
    assert b"DynamicQuantizeMatMul" in (tmp_path / "model.onnx").read_bytes()
    pairs = [("loan", text) for text in PASSAGES]
    exported = ExportedReranker(tmp_path)
    np.testing.assert_allclose([exported.logit(*pair) for pair in pairs], logits(reference, pairs), atol=0.03)


def test_the_default_is_refused_if_it_disagrees_with_the_stored_probes(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    tiny_network(tmp_path / "model", "roberta", CLASSIFIER, num_labels=1, max_position_embeddings=514)
    monkeypatch.setattr(pinned, "hf_hub_download", lambda model, name, revision: str(tmp_path / "model" / name))
    with pytest.raises(ValueError, match="logits differ"):
        pinned.export_reranker(DEFAULT_RERANKER, tmp_path)


def test_an_export_that_disagrees_is_refused(tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    tiny_network(tmp_path / "model", "roberta", CLASSIFIER, num_labels=1, max_position_embeddings=514)
    weights = exporting._weights
    monkeypatch.setattr(exporting, "_weights", lambda model: lambda name: weights(model)(name) * 10)
    with pytest.raises(ValueError, match="disagrees with sentence-transformers"):
        exporting.export_reranker(str(tmp_path / "model"), tmp_path)


@pytest.mark.parametrize(("kind", "labels"), [(transformers.AutoModel, 1), (CLASSIFIER, 3)])
def test_a_model_that_is_no_reranker_is_refused(tmp_path: Path, kind: type, labels: int) -> None:
    tiny_network(tmp_path / "model", "bert", kind, num_labels=labels)
    with pytest.raises(ValueError, match="not a cross-encoder that gives one score"):
        exporting.export_reranker(str(tmp_path / "model"), tmp_path)
