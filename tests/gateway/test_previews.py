"""Previews and the count of who reads what are held to what each user's own requests are given."""

import os
import random
from collections import Counter
from contextlib import closing, suppress
from datetime import timedelta

import pytest
import time_machine

from sourcegate.acl.accounts import Account, sid
from sourcegate.acl.crowd import Crowd, positions
from sourcegate.acl.ordered import Ace, ordered
from sourcegate.acl.rules import Caller, refusal
from sourcegate.api.errors import Forbidden
from sourcegate.catalog import chunks, dates, versions
from sourcegate.gateway.operations import OPERATIONS, perform
from sourcegate.gateway.store import Store
from sourcegate.identity import graph, people
from sourcegate.identity.identity import Identity
from sourcegate.settings import load_settings
from sourcegate.sources import locations
from sourcegate.sources.directories.reader import Accounts
from tests.support import put

USERS = [f"u{number}" for number in range(9)]
GROUPS = [f"g{number}" for number in range(5)]
FOLDERS = ["a", "a/b", "c"]
STRANGER = "stranger"
SEEDS = int(os.environ.get("SOURCEGATE_TEST_PREVIEW_SEEDS", "4"))


@pytest.fixture
def accounts(monkeypatch):
    """What any directory holds."""
    held = []

    class Reader:
        def __init__(self, *_):
            pass

        def sweep(self):
            return Accounts(list(held))

    monkeypatch.setattr(locations, "reader", Reader)
    return held


class World:
    """A random tenant: nested groups, a directory, denies, marks, removed editions, blocks and disabled users."""

    def __init__(self, store, seed, accounts):
        self.store, self.tenant, self.chance = store, f"t{seed}", random.Random(seed)
        chance, inside = self.chance, USERS[4:]
        accounts[:] = [Account(name, "user", name, (f"{name}@corp.test",)) for name in inside]
        accounts += [Account(name, "group", name, members=tuple(chance.sample(inside, 3))) for name in GROUPS[3:]]
        self.do("directory_add", name="corp", url="corp")
        self.do("group_load", groups={name: self.some(3, users=0.7) for name in GROUPS[:3]})
        self.documents = [f"{chance.choice(FOLDERS)}/d{number}" for number in range(10)]
        self.do("put_documents", documents=[self.record(name, "1") for name in self.documents])
        later = [self.record(name, "2") for name in self.documents[:5]]
        self.do("put_documents", documents=later)
        self.do("put_documents", documents=[{**one, "draft": True} for one in later[:4]])
        for _ in range(3):
            self.narrow()
        del accounts[0]
        self.do("directory_sync", name="corp", force=True)

    def do(self, name, /, **request):
        identity = Identity(self.tenant, "cli", "owner")
        return perform(self.store, identity, name, OPERATIONS[name].request.model_validate(request))

    def one(self, users=0.4):
        roll, choice = self.chance.random(), self.chance.choice
        if roll < users:
            return f"user:{choice(USERS)}"
        return "everyone" if roll > 0.96 else f"group:{choice(GROUPS)}"

    def some(self, most, **odds):
        return sorted({self.one(**odds) for _ in range(self.chance.randint(1, most))})

    def record(self, name, version):
        chance = self.chance
        mark = f"<!-- {chance.choice(['allow', 'deny'])}: {self.one()} -->\n" * (chance.random() < 0.4)
        return {
            "id": name,
            "version": version,
            "text": f"# One\nThe first part.\n\n# Two\n{mark}The second part.",
            "allow": ["everyone"] if chance.random() < 0.35 else self.some(2),
            "deny": self.some(1) * (chance.random() < 0.4),
            "sensitivity": chance.choice(["public", "internal", "confidential", "restricted"]),
        }

    def narrow(self):
        place = self.chance.choice([*self.documents, *(name.rpartition("/")[0] for name in self.documents)])
        self.do("block", principal=self.one(), document=place)
        if self.chance.random() < 0.2:
            self.do("user_disable", user=self.chance.choice(USERS))

    def change(self):
        choice = self.chance.choice
        blocks = self.do("blocks").blocks
        group = choice([*(one.principal[6:] for one in blocks if one.principal.startswith("group:")), choice(GROUPS)])
        members = self.do("group_show", group=group).members
        return choice(
            [
                ("group_add", {"group": group, "members": self.some(2)}),
                ("group_remove", {"group": group, "members": self.chance.sample(members, min(2, len(members)))}),
                ("group_load", {"groups": {name: self.some(3) for name in (group, choice(GROUPS))}}),
                ("unblock", choice(blocks).model_dump()),
                (
                    "user_enable",
                    {"user": choice([one.user for one in self.do("user_list").users if one.disabled] + USERS[4:5])},
                ),
                ("reopen", {"document": choice(self.documents[:4])}),
            ]
        )

    def read(self, **limits):
        """Each user with each chunk that the catalog's own check admits them to, and its document."""
        found = set()
        with self.store.catalog.read() as db:
            published = {one.id: one for one in versions.of_tenant(db, self.tenant) if one.published}
            every = [chunk for own in chunks.access_of(db, published, False).values() for chunk in own]
            for user in (*USERS, STRANGER):
                with suppress(Forbidden):
                    scope = self.store.scopes.of(db, Identity(self.tenant, "", "reader", user, **limits), dates.now())
                    found.update(
                        (user, chunk.id, version.document)
                        for chunk in every
                        if scope.admits_part((version := published[chunk.version])._replace(tags=f"[{chunk.tag}]"))
                    )
        return found

    def state(self):
        return self.do("access_revision").revision, self.do("checkpoint").size


def pairs(gains):
    return {
        (user, one.document)
        for gain in gains.gains
        for user in (*gain.users, *[STRANGER] * gain.everyone)
        for one in gain.listed
    }


def test_a_preview_is_what_making_the_change_does(either_site, accounts, monkeypatch):
    widened, is_embedded = Counter(), not load_settings(str(either_site.store)).database_url
    with closing(Store(load_settings(str(either_site.store)), create=True)) as store:
        for seed in range(SEEDS if is_embedded else 1):
            for module in (graph, people):  # Every other directory counts as large, and is judged in cohorts.
                monkeypatch.setattr(module, "MANY", 2000 * (seed % 2))
            world = World(store, seed, accounts)
            world.do("group_add", group="known", members=[f"user:{user}" for user in USERS])
            for _ in range(18):
                world.narrow()
                (name, change), before, state = world.change(), world.read(), world.state()
                gains = world.do("preview", limit=1000, **{name: change})
                assert world.state() == state
                world.do(name, **change)
                after = world.read()
                gained = {(user, document) for user, _, document in after - before}
                assert pairs(gains) == gained, (seed, name, change)
                assert gains.people == len({user for user, _ in gained} - {STRANGER})
                assert gains.widens or not gained
                assert not gains.widens or gained or any(gain.groups or gain.directories for gain in gains.gains)
                widened[name] += bool(gained)
                for block in world.do("blocks").blocks[2:]:
                    world.do("unblock", **block.model_dump())
            after = world.read()
            found = world.do("oversharing", limit=1000)
            readers = {(user, document) for user, _, document in after}
            assert {one.document: one.people for one in found.widest if one.people} == Counter(
                document for user, document in readers if user != STRANGER
            )
            assert {one.document for one in found.widest if one.everyone} == {d for u, d in readers if u == STRANGER}
            key = {"agent": "bot", "acts_for": world.some(2), "ceiling": "confidential", "paths": ["a"]}
            opens = world.read(acts_for=tuple(key["acts_for"]), ceiling="confidential", paths=("a",))
            assert pairs(world.do("preview", limit=1000, key_create=key)) == {(u, d) for u, _, d in opens}
    assert not is_embedded or len(+widened) == 6, widened


def test_a_crowd_is_judged_as_each_of_its_callers_is():
    """With a file system's ordered lists, which no rules file can state."""
    chance, names = random.Random(1), [sid(str(number)) for number in range(6)]
    for _ in range(300):
        held = [frozenset(chance.sample(names, chance.randint(0, 4))) for _ in range(20)]
        callers = [Caller(own, own | {chance.choice(names)}) if chance.random() < 0.9 else None for own in held]
        lists = [[Ace(chance.random() < 0.65, name) for name in chance.sample(names, 5)] for _ in range(2)]
        rules = ordered("the share", lists[0]) + ordered("the file", lists[1])
        passing = [at for at, caller in enumerate(callers) if caller and refusal(rules, caller, 0) is None]
        assert list(positions(Crowd(callers, 0).passing(rules))) == passing


@pytest.fixture
def office(site):
    site.ok("group", "add", "hr", "user:ann")
    site.ok("group", "add", "staff", "group:hr", *(f"user:{name}" for name in USERS))
    site.write(
        {f"{name}.md": f"# Secret title\nText of {name}." for name in ("hr/pay", "all/a/x", "all/b/y", "board/z")}
    )
    site.rules(
        {"path": "hr", "allow": ["group:staff"], "deny": ["user:u0"], "sensitivity": "confidential"},
        {"path": "all", "allow": ["everyone"]},
        {"path": "board", "allow": ["group:hr", "group:claimed"], "sensitivity": "restricted"},
    )
    site.index()
    return site


def test_oversharing_names_the_rule_and_counts_denies_and_blocks(office):
    office.ok("access", "block", "user:u1", "docs/hr")
    served = office.search("Text of hr/pay", "ann")["evidence"][0]["document"]
    found = office.ok("access", "oversharing")
    assert [found[name] for name in ("people", "documents", "open_to_everyone", "wide")] == [10, 4, 2, 3]
    (pay,) = found["sensitive"]
    assert (pay["document"], pay["people"], pay["rules_file"]) == (
        "docs/hr/pay.md",
        8,
        str(office.docs / "sourcegate.yaml"),
    )
    assert [(rule["effect"], rule["origin"]["path"]) for rule in pay["rules"]] == [("allow", "hr"), ("deny", "hr")]
    assert [(one["folder"], one["documents"]) for one in found["folders"]] == [
        ("docs/all", 2),
        ("docs/hr", 1),
        ("docs/board", 1),
    ]
    assert found["unknown_groups"] == found["folders"][2]["widest"]["groups"] == ["claimed"]
    assert served in [one["document"]["document"] for one in found["served"]]
    assert office.ok("access", "oversharing", "--nearly", "81")["sensitive"] == []
    assert office.ok("access", "oversharing", "--path", "docs/board")["documents"] == 1
    printed = office.run("access", "oversharing").out
    assert 'the rule for "hr" in sourcegate.yaml: group:staff' in printed
    assert "Secret" not in printed + str(found)


def test_a_dry_run_says_who_gains_and_changes_nothing(office):
    printed = office.run("group", "add", "hr", "user:u1", "user:u2", "--dry-run").out
    assert "u1, u2: 1 document (1 restricted)\n  docs/board/z.md (restricted)" in printed
    assert office.ok("group", "show", "hr")["users"] == ["ann"]
    assert not office.ok("group", "remove", "hr", "user:ann", "--dry-run")["widens"]
    (gain,) = office.ok("group", "add", "staff", "group:claimed", "--dry-run")["gains"]
    assert (gain["people"], gain["groups"]) == (0, ["claimed"])
    agent = office.ok("key", "create", "--agent", "bot", "--for", "group:helped")["id"]
    assert office.ok("group", "add", "helped", "user:u1", "--dry-run")["keys"] == [agent]
    own = office.ok("key", "create", "--user", "u3", "--role", "auditor")["id"]
    office.ok("user", "disable", "u3")
    assert office.ok("user", "enable", "u3", "--dry-run")["keys"] == [own]
    assert office.ok("key", "create", "--user", "u0", "--dry-run")["documents"] == 2
    assert len(office.ok("key", "list")["keys"]) == 2


def test_a_key_that_is_limited_to_folders_sees_only_those(office):
    for place in ("docs/hr", "docs/all"):
        office.ok("access", "block", "user:u1", place)
    key = office.key("--user", "limited", "--role", "administrator", "--path", "docs/hr")
    with office.serving_here() as server:
        found = server.ok("GET /v1/access/oversharing", key)
        assert found["documents"] == 1
        assert "claimed" not in str(found) and "docs/all" not in str(found)
        assert [one["document"] for one in server.ok("GET /v1/blocks", key)["blocks"]] == ["docs/hr"]
        lifted = {"principal": "user:u1", "document": "docs/hr"}
        assert server.ok("POST /v1/access/preview", key, unblock=lifted)["documents"] == 1
        for outside in ({"unblock": {**lifted, "document": "docs/all"}}, {"user_enable": {"user": "u1"}}):
            assert server.call("POST /v1/access/preview", key, **outside).status_code == 403
        assert server.call("POST /v1/access/preview", key).status_code == 422
        assert server.ok("GET /v1/access/explain", key, user="anm", document="docs/hr/pay.md")["suggestion"] is None


def test_what_is_stale_is_counted_as_it_will_be_after_the_next_sync(site, accounts):
    accounts += [Account("1", "user", "ann"), Account("2", "group", "hr", members=("1",))]
    site.ok("directory", "add", "corp", "corp")
    put(site, {"id": "pay", "text": "Pay.", "allow": ["group:board"]})
    with time_machine.travel(timedelta(days=30)):
        gains = site.ok("group", "add", "board", "group:hr", "--dry-run")
        assert gains["gains"][0]["users"] == ["ann"]
        assert "stale" in gains["notes"][-1]
        assert site.ok("access", "oversharing")["stale"] == ["corp"]


def test_lists_are_paged_and_searched_across_directories_and_the_log(either_site, accounts):
    site, names = either_site, [f"Person {number}" for number in range(7)]
    accounts += [Account(name, "user", name, (f"p{name[-1]}@corp.test",)) for name in names]
    accounts += [
        Account("g", "group", "All", members=tuple(names[:4])),
        Account("x", "user", "Иван", primary_group="g"),
    ]
    site.ok("directory", "add", "corp", "corp")
    site.ok("group", "add", "all", "user:ann", "user:person 1")
    site.ok("list", "--as", "asker")

    def walk(field, *command):
        found, after = [], []
        while True:
            page = site.ok(*command, "--limit", "3", *after)
            found += page[field]
            if not page["next"]:
                return found
            after = ["--after", page["next"]]

    assert [one["user"] for one in walk("users", "user", "list")] == ["ann", "asker", *map(str.lower, names), "иван"]
    for typed, user in (("N 3", "person 3"), ("p5@", "person 5"), ("ива", "иван"), ("ske", "asker")):
        assert [one["user"] for one in site.ok("user", "list", "--find", typed)["users"]] == [user]
    assert site.ok("user", "list", "--find", "%")["users"] == []
    members = walk("members", "group", "members", "all")
    assert len(members) == 6
    assert [one["principal"] for one in members if one["removable"]] == ["user:ann", "user:person 1"]
    assert site.ok("group", "list", "--find", "AL")["groups"] == [
        {"group": "all", "members": 7, "directories": ["corp"]}
    ]
    assert site.ok("user", "show", "preson 6")["suggestion"] == "person 6"


def test_explain_gives_the_chain_for_every_rule(office):
    office.write({"hr/pay.md": "---\nallow: [group:hr]\n---\n# A\nText.\n\n# B\n<!-- deny: group:staff -->\nMore."})
    office.index()
    explained = office.ok("access", "explain", "ann", "docs/hr/pay.md")
    assert [(one["origin"]["kind"], one["passed"], one["chain"]) for one in explained["checks"]] == [
        ("rules_file", True, ["user:ann", "group:hr", "group:staff"]),
        ("rules_file", True, []),
        ("front_matter", True, ["user:ann", "group:hr"]),
    ]
    (section,) = explained["versions"][-1]["hidden_sections"]
    assert [one["origin"]["line"] for one in section["checks"] if not one["passed"]] == [8]
    office.ok("access", "block", "group:staff", "docs/hr")
    refused = office.ok("access", "explain", "u0", "docs/hr/pay.md")
    assert (refused["cause"], [one["passed"] for one in refused["checks"]]) == ("blocked", [False, True, False, False])
    assert "never been seen before. Did you mean ann?" in office.run("access", "explain", "anm", "docs/hr/pay.md").out
