"""Nodes, and the replicas on them: which take a write, and which answer a read."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from hashlib import blake2b

from tests.servers.qdrant.shard import Shard


class Failure(Exception):
    def __init__(self, status, message, **headers):
        self.status, self.message, self.headers = status, message, headers


@dataclass
class Node:
    is_down: bool = False
    knows: dict | None = None
    """While it is cut off from the others, and answers reads all the same: the metadata that it last heard."""

    @property
    def is_reached(self):
        return not self.is_down and self.knows is None


@dataclass
class Replica:
    node: Node
    shard: Shard
    is_dead: bool = False


@dataclass
class Collection:
    nodes: list[Node]
    folder: str
    created: dict
    indexed: dict = field(default_factory=dict)
    metadata: dict = field(default_factory=dict)
    builds_indexes: bool = False
    """A real payload index takes 7 ms to make, which only a measurement of speed repays."""

    def __post_init__(self):
        nodes, created = self.nodes, self.created
        copies = min(created.get("replication_factor", 1), len(nodes))
        self.shards = [
            [Replica(nodes[(shard + copy) % len(nodes)], Shard(self.folder, created)) for copy in range(copies)]
            for shard in range(created.get("shard_number", len(nodes)))
        ]

    @property
    def replicas(self):
        return [replica for own in self.shards for replica in own]

    def index(self, name, schema):
        self.indexed[name] = schema
        for replica in self.replicas if self.builds_indexes else ():
            replica.shard.index(name, schema)

    def routed(self, items, id_of=lambda item: item):
        by_shard = defaultdict(list)
        for item in items:
            by_shard[
                int.from_bytes(blake2b(str(id_of(item)).encode(), digest_size=8).digest()) % len(self.shards)
            ].append(item)
        return by_shard

    def write(self, operations):
        """By shard. One that fails leaves the others written."""
        failures = []
        for shard, operation in operations.items():
            try:
                self._write(self.shards[shard], operation)
            except Failure as failure:
                failures.append(failure)
        if failures:
            raise failures[0]

    def _write(self, replicas, operation):
        active = [one for one in replicas if not one.is_dead]
        reached, errors = [one for one in active if one.node.is_reached], []
        for replica in reached:
            try:
                replica.shard.update(operation)
            except Exception as error:
                errors.append(str(error))
        if errors:
            raise Failure(404 if "No point with id" in errors[0] else 400, errors[0])
        if len(reached) < len(active):
            if len(reached) < min(self.created.get("write_consistency_factor", 1), len(replicas)):
                raise Failure(500, "Service internal error: Tonic status error: Unavailable")
            if not has_quorum(self.nodes):
                raise Failure(500, "Some replica failed to apply operation and deactivation timed out")
            for replica in active:
                replica.is_dead = not replica.node.is_reached

    def recover(self):
        for replicas in self.shards if has_quorum(self.nodes) else ():
            source = next((one for one in replicas if not one.is_dead and one.node.is_reached), None)
            for replica in replicas:
                if source and replica.is_dead and replica.node.is_reached:
                    replica.shard.close()
                    replica.shard, replica.is_dead = Shard(self.folder, self.created), False
                    source.shard.copy_to(replica.shard)

    def readers(self, entry):
        """A replica of each shard, for a request that came to that node."""
        for replicas in self.shards:
            local = [one for one in replicas if one.node is entry and (entry.knows is not None or not one.is_dead)]
            others = [one for one in replicas if not one.is_dead and one.node.is_reached]
            if not local + others:
                raise Failure(500, "Service internal error: 1 of 1 read operations failed")
            yield (local + others)[0].shard

    def query(self, entry, body):
        limit = each = body["limit"]
        if limit >= 128 and len(self.shards) > 1 and not body.get("params", {}).get("exact"):
            likely = 1.2 * limit / len(self.shards)
            each = min(limit, math.ceil(likely + 4 * math.sqrt(likely)))
        found = [point for shard in self.readers(entry) for point in shard.query(body, each)]
        return {"points": sorted(found, key=lambda point: -point["score"])[:limit]}

    def close(self):
        for replica in self.replicas:
            replica.shard.close()


def has_quorum(nodes):
    return 2 * sum(node.is_reached for node in nodes) > len(nodes)
