"""Graphs traced from torch, for the models that none is written out for."""

from typing import Any

import onnx
import torch
from sentence_transformers import CrossEncoder, SentenceTransformer


def encoder(reference: SentenceTransformer) -> onnx.ModelProto:
    example = (torch.ones((1, 8), dtype=torch.int64), torch.tensor([1]))
    return _trace(_OneText(reference), example, ({1: torch.export.Dim.DYNAMIC}, None))


def reranker(reference: CrossEncoder) -> onnx.ModelProto:
    example = (torch.full((1, 8), 2), torch.zeros((1, 8), dtype=torch.int64))
    return _trace(_OnePair(reference), example, ({1: torch.export.Dim.DYNAMIC},) * 2)


def _trace(module: torch.nn.Module, example: tuple[torch.Tensor, ...], shapes: tuple[Any, ...]) -> onnx.ModelProto:
    program = torch.onnx.export(module.eval(), example, dynamic_shapes=shapes, dynamo=True)
    assert program is not None
    model: onnx.ModelProto = program.model_proto
    return model


class _OneText(torch.nn.Module):
    def __init__(self, reference: SentenceTransformer) -> None:
        super().__init__()
        self.stages = torch.nn.ModuleList(reference)

    def forward(self, ids: torch.Tensor, unpooled: torch.Tensor) -> Any:
        transformer, *rest = self.stages
        features = transformer({"input_ids": ids, "attention_mask": torch.ones_like(ids)})
        features["attention_mask"] = (torch.arange(ids.shape[1]) >= unpooled).long()[None]
        for stage in rest:
            features = stage(features)
        return features["sentence_embedding"]


class _OnePair(torch.nn.Module):
    def __init__(self, reference: CrossEncoder) -> None:
        super().__init__()
        self.stages = torch.nn.ModuleList(reference)
        self.segmented = "token_type_ids" in reference.preprocess([("a", "b")])

    def forward(self, ids: torch.Tensor, segments: torch.Tensor) -> Any:
        features = {"input_ids": ids, "attention_mask": torch.ones_like(ids)}
        if self.segmented:
            features["token_type_ids"] = segments
        for stage in self.stages:
            features = stage(features)
        return features["scores"]
