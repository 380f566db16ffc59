"""The encoders and the reranker. Each is loaded on first use, so that a command pays only for what it needs."""

import gc
import os
from concurrent.futures import ThreadPoolExecutor
from functools import lru_cache
from typing import TYPE_CHECKING

from sourcegate.gateway.running.lazy import opened_once
from sourcegate.settings import Settings

if TYPE_CHECKING:
    from sourcegate.retrieval.encoder import Encoder
    from sourcegate.retrieval.reranker import Reranker
    from sourcegate.retrieval.scales import Scale


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self.encoder = self._encoders = lru_cache(2)(self._load_encoder)
        self.scale = lru_cache(2)(self._measure)
        self.encoding = ThreadPoolExecutor(os.cpu_count())
        """Queries are embedded here, beside the lexical leg, and no more at once than there are cores."""

    def unload(self) -> None:
        self._encoders.cache_clear()
        gc.collect()

    def _load_encoder(self, model: str) -> "Encoder":
        from sourcegate.retrieval.encoder import Encoder

        return Encoder(model, self._settings.cache, self._settings.device)

    def _measure(self, model: str) -> "Scale":
        from sourcegate.retrieval.scales import scale_of

        scale = scale_of(model, self.encoder(model))
        return scale if self._settings.floor is None else scale._replace(floor=self._settings.floor)

    @opened_once
    def reranker(self) -> "Reranker":
        from sourcegate.retrieval.prepared import DEFAULT_RERANKER
        from sourcegate.retrieval.reranker import Reranker

        return Reranker(self._settings.reranker or DEFAULT_RERANKER, self._settings.cache)
