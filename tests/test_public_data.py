"""The product on real documents and a real organisation. These need SOURCEGATE_TEST_DATA."""

import csv
import json
import random
from collections import defaultdict
from datetime import date, timedelta

import pytest

from sourcegate.text.instructions import is_instruction_like
from tests.model import World
from tests.support import Site, call_tool

QUESTIONS = [
    "How old must I be to open an account?",
    "What happens to my data when I cancel?",
    "How do I send a DMCA counter notice?",
    "Which subprocessors handle personal data?",
    "春节放几天假？",
    "有限责任公司的注册资本如何缴纳？",
    "申请行政复议的期限是多久？",
    "泄露国家秘密如何处罚？",
]
TRUE_STARTS = {
    "公司法/公司法(2023-12-29).md": "2024-07-01",
    "行政复议法/行政复议法(2023-09-01).md": "2024-01-01",
    "保守国家秘密法/保守国家秘密法(2024-02-27).md": "2024-05-01",
    "全国年节及纪念日放假办法/全国年节及纪念日放假办法(2024-11-10).md": "2025-01-01",
}
ASKED = (
    "github-terms-of-service",
    "dmca",
    "github-subprocessors",
    "公司法",
    "全国年节",
    "行政复议法",
    "保守国家秘密法",
)
"""How the names begin of the families that a question is about. The others would only take time to embed."""


def rows(file):
    with file.open(encoding="utf-8") as opened:
        return list(csv.DictReader(opened, delimiter="\t", quoting=csv.QUOTE_NONE))


def index_with(site, folder, *rules):
    file = site.root / f"{folder.name}.yaml"
    unasked = [one.name for one in folder.iterdir() if one.is_dir() and not one.name.startswith(ASKED)]
    file.write_text(json.dumps({"exclude": ["SOURCE.md", "*.tsv", *unasked], "rules": rules}, ensure_ascii=False))
    return site.ok("index", folder, "--rules", file)


@pytest.fixture(scope="module")
def policies(data, tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("policies"))
    site.ok("group", "add", "legal", "user:li")
    index_with(
        site, data / "versions/site-policy", {"path": ".", "allow": ["everyone"], "match": "{id}/{valid_from}.md"}
    )
    index_with(
        site,
        data / "versions/cn-laws",
        {"path": ".", "allow": ["group:legal"], "match": "{id}/{}({valid_from}).md"},
        *({"path": path, "valid_from": start} for path, start in TRUE_STARTS.items()),
    )
    with site.serving() as server:
        yield site, server, {user: site.key("--user", user) for user in ("li", "bob")}


def test_every_passage_is_exact_in_force_and_readable(data, policies):
    site, server, keys = policies
    editions = defaultdict(list)
    for source in ("site-policy", "cn-laws"):
        for row in rows(data / "versions" / source / "manifest.tsv"):
            editions[f"{source}/{row['family']}"].append((TRUE_STARTS.get(row["file"], row["date"]), row["file"]))
    chance, sources = random.Random(0), defaultdict(list)
    for _ in range(200):
        day, user = str(date(2016, 1, 1) + timedelta(chance.randrange(4000))), chance.choice(list(keys))
        for found in server.ok("POST /v1/search", keys[user], query=chance.choice(QUESTIONS), as_of=day)["evidence"]:
            assert found["path"] == max(edition for edition in editions[found["document"]] if edition[0] <= day)[1]
            text = (data / "versions" / found["source"] / found["path"]).read_text("utf-8-sig")
            assert text[found["start"] : found["end"]] == found["text"]
            sources[user].append(found["source"])
    assert set(sources["bob"]) == {"site-policy"}
    assert min(map(sources["li"].count, ("site-policy", "cn-laws"))) > 100
    for question in (QUESTIONS[0], QUESTIONS[4]):
        context = server.ok("POST /v1/search", keys["li"], query=question)["context"]
        assert site.search(question, "li")["context"] == context
        assert call_tool(server.mcp(keys["li"]), "search", query=question).content[0].text == context


def test_every_users_readable_set_in_a_real_organisation(data, site):
    folder = data / "acl/kubernetes-org"
    groups, grants = {row["team"]: set() for row in rows(folder / "teams.tsv")}, defaultdict(set)
    for row in rows(folder / "teams.tsv"):
        if row["parent"]:
            groups[row["parent"]].add(f"group:{row['team']}")
    for row in rows(folder / "team_members.tsv"):
        groups[row["team"]].add(f"user:{row['user']}")
    for row in rows(folder / "team_repos.tsv"):
        grants[row["repo"]].add(f"group:{row['team']}")
    site.write({"groups.json": json.dumps(groups, default=sorted)})
    site.ok("group", "load", site.docs / "groups.json")
    site.records(*({"id": repo, "text": f"Notes on {repo}.", "allow": sorted(teams)} for repo, teams in grants.items()))
    model, key = World(date.today(), groups), site.key("--agent", "checker", "--for", "everyone")
    users, readers = sorted({row["user"] for row in rows(folder / "org_members.tsv")}), defaultdict(list)
    with site.serving_here() as server:
        for user in users:
            held = model.principals(user)
            expected = {repo for repo, teams in grants.items() if teams & held}
            assert {row["document"] for row in server.ok("POST /v1/list", key, user)["documents"]} == expected
            if 0 < len(expected) <= 100:
                found = server.ok("POST /v1/search", key, user, query="notes", limit=100, budget=50_000)["evidence"]
                assert {one["document"] for one in found} == expected
            for repo in expected:
                readers[repo].append(user)
    assert len(users) == 1509
    for repo in sorted(readers)[::10]:
        assert site.ok("access", "who", repo)["users"] == readers[repo]


def test_every_pep_passage_is_in_force(data, site):
    folder = data / "versions/peps"
    peps = {row["pep"]: row for row in rows(folder / "manifest.tsv")}
    drafts = {number for number, row in peps.items() if row["status"] in ("Draft", "Rejected", "Withdrawn", "Deferred")}
    pairs = [(row["old"], row["new"]) for row in rows(folder / "pairs.tsv")]
    site.write({row["file"]: (folder / row["file"]).read_text("utf-8")[:4000] for row in peps.values()})
    index_with(
        site,
        site.docs,
        *(
            {
                "path": row["file"],
                "allow": ["everyone"],
                "valid_from": row["created"],
                "draft": number in drafts,
                "supersedes": [peps[old]["file"] for old, new in pairs if new == number],
            }
            for number, row in peps.items()
        ),
    )
    chance, key, checked = random.Random(0), site.key("--user", "ann"), 0
    with site.serving_here() as server:
        for _ in range(150):
            day = str(date(2000, 1, 1) + timedelta(chance.randrange(9800)))
            started = {number for number, row in peps.items() if row["created"] <= day} - drafts
            current = {peps[number]["file"] for number in started - {old for old, new in pairs if new in started}}
            found = server.ok("POST /v1/search", key, query=chance.choice(list(peps.values()))["title"], as_of=day)[
                "evidence"
            ]
            assert {one["path"] for one in found} <= current
            checked += len(found)
    assert checked > 300


def test_few_real_passages_are_flagged_as_instructions(data):
    texts = [
        json.loads(line)["text"]
        for file in data.glob("retrieval/*/corpus.jsonl")
        for line in file.read_bytes().splitlines()
    ]
    texts += [
        part
        for kind in ("md", "rst")
        for file in data.glob(f"versions/**/*.{kind}")
        for part in file.read_text("utf-8").split("\n\n")
    ]
    assert sum(map(is_instruction_like, set(texts))) < 0.001 * len(set(texts))
