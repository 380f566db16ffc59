"""What sentence-transformers makes of the probes, for the default models. Run it to store that in the source."""

import numpy as np
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer

from sourcegate.retrieval.export import pinned
from sourcegate.retrieval.export.files import PAIRS, PROBES
from sourcegate.retrieval.prepared import DEFAULT_RERANKER, MAX_TOKENS, PINNED
from sourcegate.settings import DEFAULT_MODEL


def _load(reader, kind, name):
    model = reader(name, revision=PINNED[kind, name], device="cpu", model_kwargs={"dtype": torch.float32})
    model.max_seq_length = MAX_TOKENS
    return model


def reference_encoder():
    return _load(SentenceTransformer, "encoder", DEFAULT_MODEL)


def reference_reranker():
    return _load(CrossEncoder, "reranker", DEFAULT_RERANKER)


def logits(reference, pairs):
    return np.asarray(reference.predict(pairs, batch_size=1, activation_fn=torch.nn.Identity()))


if __name__ == "__main__":
    np.save(pinned.VECTORS, reference_encoder().encode_document(PROBES, batch_size=1, normalize_embeddings=True))
    np.save(pinned.LOGITS, logits(reference_reranker(), PAIRS))
