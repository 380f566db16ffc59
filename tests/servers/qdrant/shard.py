"""One replica: the REST API's JSON, as calls to an Edge shard."""

from tempfile import mkdtemp

import qdrant_edge as edge

Update = edge.UpdateOperation


class Shard:
    def __init__(self, folder, created):
        """`created` is the body that made the collection."""
        dense = {
            name: edge.EdgeVectorParams(one["size"], edge.Distance.Dot) for name, one in created["vectors"].items()
        }
        sparse = {
            name: edge.EdgeSparseVectorParams(modifier=edge.Modifier.Idf if one.get("modifier") == "idf" else None)
            for name, one in created.get("sparse_vectors", {}).items()
        }
        config = edge.EdgeConfig(dense, sparse, max_search_threads=1, wal_enabled=False)
        self._edge = edge.EdgeShard.create(mkdtemp(dir=folder), config)
        self.close, self.update = self._edge.close, self._edge.update

    def index(self, field, schema):
        if schema["type"] == "keyword":
            self.update(Update.create_field_index(field, edge.PayloadSchemaType.Keyword))
        else:
            self.update(Update.create_field_index(field, edge.IntegerIndexParams(schema["lookup"], schema["range"])))

    def copy_to(self, other):
        points, _ = self._edge.scroll(edge.ScrollRequest(limit=10**7, with_payload=True, with_vector=True))
        other.update(Update.upsert_points([edge.Point(one.id, one.vector, one.payload) for one in points]))

    def count(self, body):
        return self._edge.count(edge.CountRequest(body.get("exact", True), _filter(body.get("filter"))))

    def retrieve(self, ids):
        return [{"id": one.id, "payload": one.payload} for one in self._edge.retrieve(ids, True, False)]

    def scroll(self, body):
        request = edge.ScrollRequest(body.get("offset"), body["limit"], _filter(body.get("filter")), False)
        return [{"id": one.id} for one in self._edge.scroll(request)[0]]

    def query(self, body, limit):
        query, using, params = body["query"], body["using"], body.get("params", {})
        if "recommend" in query:
            assert query["recommend"]["strategy"] == "sum_scores"
            positive = list(map(_vector, query["recommend"]["positive"]))
            query = edge.Query.RecommendSumScores(edge.RecommendQuery(positive, []), using)
        else:
            query = edge.Query.Nearest(_vector(query["nearest"]), using)
        idf = edge.IdfParams(_filter(params["idf"]["corpus"])) if "idf" in params else None
        request = edge.QueryRequest(
            limit,
            query=query,
            filter=_filter(body.get("filter")),
            params=edge.SearchParams(exact=params.get("exact", False), idf=idf),
            with_vector=body.get("with_vector", False),
        )
        return [
            {"id": one.id, "version": one.version, "score": one.score}
            | ({"vector": {n: {"indices": v.indices, "values": v.values} for n, v in own.items()}} if own else {})
            for one in self._edge.query(request)
            for own in [one.vector]
        ]


def upsert(points):
    return Update.upsert_points(
        [
            edge.Point(one["id"], {name: _vector(v) for name, v in one["vector"].items()}, one.get("payload"))
            for one in points
        ]
    )


def _vector(given):
    return edge.SparseVector(given["indices"], given["values"]) if isinstance(given, dict) else given


def _filter(given):
    return None if given is None else edge.Filter(**{kind: list(map(_condition, own)) for kind, own in given.items()})


def _condition(given):
    match given:
        case {"has_id": ids}:
            return edge.HasIdCondition(set(ids))
        case {"key": key, "range": bounds}:
            return edge.FieldCondition(key=key, range=edge.RangeFloat(**bounds))
        case {"key": key, "match": {"any": values}}:
            return edge.FieldCondition(key=key, match=edge.MatchAny(any=values))
        case {"key": key, "match": {"value": value}}:
            return edge.FieldCondition(key=key, match=edge.MatchValue(value=value))
    return _filter(given)
