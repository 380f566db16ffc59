"""A stand-in for a Qdrant cluster, written from Qdrant's source. Each replica of each shard is a real Edge shard.

| As in Qdrant | From |
|---|---|
| A shard for each node by default, points routed by id, IDF counted in each shard | `shard/src/query_context.rs` |
| A write needs `write_consistency_factor` replicas. Only then are the others marked dead | `replica_set/update.rs` |
| A read takes the local replica if its node thinks it active, and else any other | `execute_read_operation.rs` |
| A large limit is shared out among the shards, unless the search is exact | `collection/query.rs` |
| Statuses, `Retry-After`, 32 MB to a request, and no key for `GET /` | `actix/helpers.rs`, `actix/auth.rs` |

As in Qdrant Cloud, a filter on a field with no index is refused. It has no Raft, search graph, gRPC or TLS.
"""

from tests.servers.qdrant.rest import QdrantStandIn

__all__ = ["QdrantStandIn"]
