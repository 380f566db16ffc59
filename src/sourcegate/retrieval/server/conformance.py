"""What Sourcegate needs of a Qdrant server beyond any index, and a scratch collection to check it in."""

import secrets
from collections import Counter
from collections.abc import Callable

from sourcegate.api.doctor import Doubtful, Unmet
from sourcegate.retrieval.conformance import IDS, point
from sourcegate.retrieval.index import Scores, Where
from sourcegate.retrieval.server.calls import Refused
from sourcegate.retrieval.server.cluster import Cluster
from sourcegate.retrieval.server.collection import REQUEST_BYTES, Collection
from sourcegate.retrieval.server.searches import ServerIndex
from sourcegate.retrieval.terms import Sparse
from sourcegate.retrieval.walk import Walk

PREFIX = "sourcegate_doctor_"


class Scratch(Collection):
    """It has the shards and replicas that a store's would."""

    model = "none"

    def __init__(self, cluster: Cluster) -> None:
        super().__init__(cluster, PREFIX + secrets.token_hex(8))

    def make(self) -> None:
        self.create(2)
        self.index_fields()

    def clear(self) -> None:
        self.delete(list(IDS))

    def drop(self) -> None:
        self._cluster.drop(self.name)

    def _searched(self) -> ServerIndex:
        return ServerIndex(self._cluster, self.name, self.model)

    def walk(self, where: Where) -> Walk:
        return self._searched().walk(where)

    def nearest(self, where: Where, vector: list[float], limit: int, breadth: int | None = None) -> Scores:
        return self._searched().nearest(where, vector, limit, breadth)

    def matching(self, where: Where, weights: Sparse, limit: int) -> Scores:
        return self._searched().matching(where, weights, limit)


def bookkeeping(scratch: Scratch) -> None:
    scratch.upsert([point(id_) for id_ in range(1, 21)])
    scratch.mark(7)
    if (scratch.marked(), scratch.count(), scratch.ids_after(3, 5)) != (7, 20, [4, 5, 6, 7, 8]):
        raise Unmet("Points that were just written were miscounted or mislisted. Check that no node lags.")


def large_requests(scratch: Scratch) -> None:
    """One point can't be split, so it stands for the largest batch."""
    try:
        scratch.upsert([point(1, padding="x" * REQUEST_BYTES)])
    except Refused:
        raise Doubtful(
            f"A request of {REQUEST_BYTES // 2**20} MB was refused, so batches are split, which is slower. "
            "Raise max_request_size_mb in Qdrant, or the limit of a proxy before it."
        ) from None


def replicas(collection: Collection, wanted: int | None = None) -> str:
    """It only reads, so it can be run on a store's collection."""
    found = collection.replicas()
    shards, active = {shard for shard, _ in found}, Counter(shard for shard, state in found if state == "Active")
    if lost := shards - active.keys():
        raise Unmet(f"{collection.name}: shard {min(lost)} has no active replica. Bring its nodes back.")
    if away := len(found) - active.total():
        raise Doubtful(f"{collection.name}: {away} of {len(found)} replicas are not active. Check Qdrant's nodes.")
    if wanted and min(active.values()) < wanted:
        raise Doubtful(f"SOURCEGATE_QDRANT_REPLICAS is {wanted}, and Qdrant made {min(active.values())}. Add nodes.")
    if len(shards) > 1 and min(active.values()) == 1:
        raise Doubtful(
            f"{collection.name} has {len(shards)} shards with one replica, so the loss of any stops every search. "
            "On a cluster, set SOURCEGATE_QDRANT_REPLICAS=2 and run `sourcegate reindex`."
        )
    return f"shards: {len(shards)}, replicas of each: {min(active.values())}"


CHECKS: dict[str, Callable[[Scratch], str | None]] = {
    "Points are counted and listed": bookkeeping,
    "A large request passes": large_requests,
}
