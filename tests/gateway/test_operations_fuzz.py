"""schemathesis against a real server: no request that the spec suggests, valid or not, gets a 5xx."""

import json
import os
import subprocess
import sys
from itertools import product
from math import nan
from urllib.parse import urlencode

import pytest

from sourcegate.gateway.operations import OPERATIONS
from tests.support import Site, headers

EXAMPLES = os.environ.get("SOURCEGATE_TEST_FUZZ_EXAMPLES", "25")


@pytest.fixture(scope="module", params=["sqlite", "postgresql"])
def database(request):
    with pytest.MonkeyPatch.context() as patch:
        if request.param == "postgresql":
            patch.setenv("SOURCEGATE_DATABASE_URL", request.getfixturevalue("postgres").new_database())
        yield


@pytest.fixture(scope="module")
def served(database, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("fuzz"))
    site.publish({"loans.md": "A student may borrow 3 books."})
    with site.serving() as server:
        yield site, server


@pytest.mark.parametrize("role", ["reader", "auditor", "administrator"])
def test_schemathesis_finds_no_server_error(served, role, tmp_path):
    site, server = served
    key = site.key("--user", f"fuzzing-{role}", "--role", role)
    others = {"reader", "auditor", "administrator"} - {role}
    command = [
        *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
        *("--header", f"Authorization: Bearer {key}", "--checks", "not_a_server_error", "--phases", "fuzzing"),
        *("--max-examples", EXAMPLES, "--seed", "1", "--generation-database", "none", "--no-shrink"),
        *("--suppress-health-check", "all", *(f"--exclude-tag={other}" for other in others)),
    ]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, env={**os.environ, "NO_PROXY": "*"})
    assert run.returncode == 0, run.stdout + run.stderr
    assert "generated" in run.stdout


AWKWARD = ["a\0b", "a\ud800", "²", "9" * 5000, "0001-01-01", "9999-12-31", "9999-12-31T23:59:59-23:59", 10**30, nan]
VALID = {
    "query": "books",
    "citation": "abc",
    "document": "loans.md",
    "winner": "abc",
    "loser": "def",
    "citations": ["abc", "def"],
    "old": "1",
    "new": "2",
    "receipt": "1",
    "answer": "Three.",
    "task": "Answer.",
    "window": 4000,
    "id": "note",
    "text": "A note.",
    "allow": ["everyone"],
    "documents": [{"id": "other", "text": "Another.", "allow": ["everyone"]}],
    "group": "staff",
    "name": "unknown",
    "groups": {},
    "user": "lin",
    "principal": "user:lin",
    "term": "PTO",
    "meanings": ["leave"],
    "glossary": {},
    "fields": {},
    "content": "",
    "checkpoint": "x",
}


def placed(field, value):
    if field == "filter":
        return [{"path": value}, {"source": value}, {"metadata": {"a": value}}, {"metadata": {str(value): 1}}]
    if field == "citations":
        return [[value, "abc"]]
    if field in ("metadata", "groups", "glossary"):
        return [{"a": value}, {str(value): []}]
    return [[value] if field in ("paths", "members", "acts_for", "supersedes", "queries", "turns", "tools") else value]


@pytest.mark.parametrize("role", ["reader", "auditor", "administrator"])
def test_awkward_values_in_any_field_are_no_server_error(served, role):
    """A short random run seldom puts one of these in an otherwise valid request."""
    site, server = served
    sent = {**headers(site.key("--user", f"awkward-{role}", "--role", role)), "Content-Type": "application/json"}
    failed = []
    for operation in (operation for operation in OPERATIONS.values() if operation.role == role):
        method, path = operation.route.split()
        fields = operation.request.model_fields
        valid = {name: VALID[name] for name, field in fields.items() if field.is_required() or name == "user"}
        for field, awkward in product(fields, AWKWARD):
            for value in placed(field, awkward):
                request = {**valid, field: value}
                if method in ("GET", "DELETE"):
                    response = server.request(
                        method, f"{path}?{urlencode(request, errors='surrogatepass')}", headers=sent
                    )
                else:
                    response = server.request(method, path, content=json.dumps(request), headers=sent)
                if response.status_code >= 500:
                    failed.append(f"{operation.name} {field}={value!a:.60}")
    assert not failed, "\n".join(failed)
