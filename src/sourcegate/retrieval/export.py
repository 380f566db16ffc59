"""Turns a sentence-transformers model into int8 ONNX. Runs in a process of its own, because it imports torch."""

import json
import os
import sys
from pathlib import Path

os.environ.update(HF_HUB_DISABLE_TELEMETRY="1", ORT_DISABLE_TELEMETRY="1")

import onnx
import onnxruntime
import torch
from onnxruntime.quantization import quantize_dynamic
from sentence_transformers import SentenceTransformer


class OneText(torch.nn.Module):
    def __init__(self, reference: SentenceTransformer) -> None:
        super().__init__()
        self.reference = reference

    def forward(self, ids: torch.Tensor) -> torch.Tensor:
        return self.reference({"input_ids": ids, "attention_mask": torch.ones_like(ids)})["sentence_embedding"]


def export(model: str, folder: Path) -> None:
    reference = SentenceTransformer(model, device="cpu", model_kwargs={"dtype": torch.float32})
    tokenizer = reference.tokenizer.backend_tokenizer
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(512, reference.max_seq_length))
    tokenizer.save(str(folder / "tokenizer.json"), pretty=False)
    probe = "Students may borrow five books. 学生可以借五本书。"
    ids = torch.tensor([tokenizer.encode(probe).ids])
    shapes = ({1: torch.export.Dim.DYNAMIC},)
    graph = torch.onnx.export(OneText(reference).eval(), (ids,), dynamic_shapes=shapes, dynamo=True).model_proto
    del graph.graph.value_info[:]
    narrowing = {t.name for t in graph.graph.initializer if len(t.dims) == 2 and t.dims[0] > t.dims[1]}
    quantize_dynamic(
        graph,
        folder / "model.onnx",
        op_types_to_quantize=["MatMul"],
        per_channel=True,
        reduce_range=True,
        nodes_to_exclude=[node.name for node in graph.graph.node if narrowing.intersection(node.input)],
        use_external_data_format=True,
        extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
    )
    vector = onnxruntime.InferenceSession(folder / "model.onnx").run(None, {"ids": ids.numpy()})[0][0]
    if torch.cosine_similarity(torch.tensor(vector), torch.tensor(reference.encode(probe)), dim=0) < 0.99:
        raise ValueError("its ONNX export disagrees with sentence-transformers")
    prompts = {role: reference.prompts.get(role) or "" for role in ("query", "document")}
    (folder / "settings.json").write_text(json.dumps({"dimensions": len(vector), **prompts}))


if __name__ == "__main__":
    export(sys.argv[1], Path(sys.argv[2]))
