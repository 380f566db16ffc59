"""Random histories, after each step of which every door must agree with the brute-force model."""

import itertools
import re
from contextlib import ExitStack
from datetime import date, timedelta
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import time_machine
from hypothesis import Phase, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule, run_state_machine_as_test

from sourcegate.identity import scope
from sourcegate.search import passages
from sourcegate_client import Client
from tests import faults
from tests.model import Edition, Limit, World
from tests.support import Site, call_tool, front

START = date(2030, 1, 10)
USERS, GROUPS, FOLDERS = ("ann", "bob"), ("red", "blue"), ("a", "ab")

users, folders, names = st.sampled_from(USERS), st.sampled_from(FOLDERS), st.sampled_from("xy")
members = st.sampled_from([*(f"user:{user}" for user in USERS), *(f"group:{group}" for group in GROUPS)])
allows = st.lists(st.just("everyone") | members, min_size=1, max_size=2).map(tuple)
denies = st.sampled_from([0, 0, 0, 1]).flatmap(lambda size: st.lists(members, min_size=size, max_size=size)).map(tuple)
narrowings = st.just(Limit()) | st.builds(Limit, st.none() | allows, denies)
days = st.sampled_from([-6, -3, 2, 4]).map(lambda offset: START + timedelta(offset))
sections = st.dictionaries(st.sampled_from(["One", "Two"]), narrowings, min_size=1)
written = st.tuples(folders, names, days, narrowings, sections)


class Gateway(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.stack, self.serving = ExitStack(), ExitStack()
        self.site = Site(Path(self.stack.enter_context(TemporaryDirectory())))
        self.clock = self.stack.enter_context(time_machine.travel(f"{START}T12:00Z"))
        self.stack.enter_context(self.serving)
        self.world = World(START, {group: set() for group in GROUPS}, dict.fromkeys(FOLDERS, Limit(("everyone",))))
        self.numbers, self.turn = itertools.count(100), itertools.count()
        self.citations, self.gone = {}, []

    def teardown(self):
        self.stack.close()

    @initialize(editions=st.lists(written, min_size=3, max_size=5))
    def start(self, editions):
        for group in GROUPS:
            self.site.ok("group", "add", group)
        self.keys = {user: self.site.key("--user", user) for user in USERS}
        self.server = self.serving.enter_context(self.site.serving_here())
        self.site.write({f"{folder}/keep.md": front("Kept.", allow=[]) for folder in FOLDERS})
        for edition in editions:
            self.write(*edition)
        self.index()

    def write(self, folder, name, start, own, marks):
        parts = {
            heading: (f"notice n{next(self.numbers)} m{next(self.numbers)}", mark) for heading, mark in marks.items()
        }
        self.remember()
        self.world.documents.setdefault((folder, name), {})[start] = Edition(own, parts)
        body = ""
        for heading, (text, mark) in parts.items():
            lines = [f"<!-- {key}: {', '.join(value)} -->\n" for key, value in vars(mark).items() if value]
            body += f"## {heading}\n{''.join(lines)}{text}\n"
        limits = {key: value for key, value in vars(own).items() if value}
        self.site.write({f"{folder}/{name}{start}.md": front(body, id=name, valid_from=str(start), **limits)})

    def remember(self):
        for editions in self.world.documents.values():
            for start, edition in editions.items():
                edition.outlived += [editions[other] for other in editions if start < other <= self.world.today]

    def within_bounds(self, found, user, day=None):
        least, most = (set().union(*self.world.readable(user, day, surely).values()) for surely in (True, False))
        return least <= found <= most

    def index(self):
        self.site.rules(*({"path": folder, **vars(limit)} for folder, limit in self.world.folders.items()))
        report = self.site.index()
        self.check()
        return report

    @rule(edition=written)
    def add_or_edit(self, edition):
        self.write(*edition)
        self.index()

    @rule(folder=folders, allow=allows, deny=denies)
    def change_a_rule(self, folder, allow, deny):
        self.world.folders[folder] = Limit(allow, deny)
        assert self.index()["chunks_embedded"] == 0

    def pick(self, data):
        return data.draw(st.sampled_from(sorted(self.world.documents)))

    @precondition(lambda self: self.world.documents)
    @rule(data=st.data())
    def remove_a_file(self, data):
        folder, name = key = self.pick(data)
        start = data.draw(st.sampled_from(sorted(self.world.documents[key])))
        (self.site.docs / folder / f"{name}{start}.md").unlink()
        self.remember()
        del self.world.documents[key][start]
        if not self.world.documents[key]:
            del self.world.documents[key]
        self.index()

    @precondition(lambda self: self.world.documents)
    @rule(data=st.data())
    def delete(self, data):
        folder, name = key = self.pick(data)
        self.site.ok("delete", f"docs/{folder}/{name}")
        for start in self.world.documents.pop(key):
            (self.site.docs / folder / f"{name}{start}.md").unlink()
        self.check()

    @precondition(lambda self: self.world.documents)
    @rule(data=st.data(), to=folders)
    def move(self, data, to):
        folder, name = self.pick(data)
        if (to, name) in self.world.documents:
            return
        editions = self.world.documents[to, name] = self.world.documents.pop((folder, name))
        for start in editions:
            (self.site.docs / folder / f"{name}{start}.md").rename(self.site.docs / to / f"{name}{start}.md")
        self.gone += [(folder, name, edition) for edition in editions.values()]
        followed = {
            who for *place, edition in self.gone if edition in editions.values() for who in self.world.blocked(*place)
        }
        self.world.blocks |= {(who, f"docs/{to}/{name}") for who in followed - self.world.blocked(to, name)}
        assert self.index()["chunks_embedded"] == 0

    @rule(group=st.sampled_from(GROUPS), member=members)
    def regroup(self, group, member):
        self.site.ok("group", "remove" if member in self.world.groups[group] else "add", group, member)
        self.world.groups[group] ^= {member}
        self.check()

    @rule(who=members, data=st.data())
    def block(self, who, data):
        block = who, "docs/" + data.draw(st.sampled_from([*FOLDERS, *map("/".join, sorted(self.world.documents))]))
        self.site.ok("access", "unblock" if block in self.world.blocks else "block", *block)
        self.world.blocks ^= {block}
        self.check()

    @rule(user=users)
    def disable_for_a_while(self, user):
        for command in ("disable", "enable"):
            self.site.ok("user", command, user)
            self.world.disabled ^= {user}
            self.check()

    @rule()
    def pass_time(self):
        self.clock.shift(timedelta(2))
        self.world.today += timedelta(2)
        self.check()

    @rule()
    def restart(self):
        self.serving.close()
        self.server = self.serving.enter_context(self.site.serving_here())
        self.check()

    def check(self):
        turn = next(self.turn)
        for user in USERS:
            if user in self.world.disabled:
                assert self.server.call("POST /v1/search", self.keys[user], query="notice").status_code == 403
                continue
            for day in (self.world.today, START - timedelta(4), START + timedelta(5)):
                asked = {"query": "notice", "as_of": str(day), "limit": 100, "budget": 9000}
                packet = self.server.ok("POST /v1/search", self.keys[user], **asked)
                self.citations |= {found["text"]: found["citation"] + found["document"] for found in packet["evidence"]}
                assert self.within_bounds(texts(packet["context"]), user, day)
                if day == self.world.today:
                    current = {found["document"] for found in packet["evidence"]}
            if user == USERS[turn % 2]:
                options = ("--as-of", day, "--limit", 100, "--budget", 9000)
                assert self.site.search("notice", user, *options)["context"] == packet["context"]
                assert (
                    call_tool(self.server.mcp(self.keys[user]), "search", **asked).content[0].text == packet["context"]
                )
                with Client(self.server.url, self.keys[user]) as client:
                    assert client.search(**asked).context == packet["context"]
                    for document in current:
                        summary = client.summarize(document)
                        assert set() < texts(summary.context) <= self.world.readable(user)[document]
            self.check_other_reads(user, turn, current)

    def check_other_reads(self, user, turn, current):
        readable, surely = self.world.readable(user), self.world.readable(user, surely=True)
        listed = set(self.site.listed(user))
        assert surely.keys() <= listed <= readable.keys()
        for text, cited in list(self.citations.items())[turn % 2 :: 2]:
            fetched = self.server.call("POST /v1/fetch", self.keys[user], citation=cited[:12], around=3)
            assert texts(fetched.text) <= set().union(*readable.values())
            assert (text in texts(fetched.text)) == (fetched.status_code == 200)
            assert fetched.status_code == 200 or text not in surely.get(cited[12:], ())
        for document in listed:
            allowed = readable[document]
            assert (
                texts(self.server.ok("POST /v1/history", self.keys[user], document=document, query="notice")["context"])
                <= allowed
            )
        for key, editions in list(self.world.documents.items())[turn % 2 :: 2]:
            if min(editions) <= self.world.today:
                document = "/".join(("docs", *key))
                assert self.site.ok("access", "explain", user, document)["allowed"] == (document in current)


def texts(context):
    return set(re.findall(r"notice n\d+ m\d+", context))


def test_every_door_agrees():
    run_state_machine_as_test(
        Gateway, settings=settings(max_examples=10, stateful_step_count=14, phases=[Phase.generate])
    )


def test_every_door_agrees_when_tags_are_in_shorthand(monkeypatch):
    recheck = passages.recheck

    def finds_nothing_to_drop(db, own, ids):
        passed = recheck(db, own, ids)
        assert passed.keys() == set(ids)
        return passed

    monkeypatch.setattr(scope, "LONG_LIST", 0)
    monkeypatch.setattr(scope, "SHORTER", 100)
    monkeypatch.setattr(passages, "recheck", finds_nothing_to_drop)
    run_state_machine_as_test(
        Gateway, settings=settings(max_examples=3, stateful_step_count=12, phases=[Phase.generate])
    )


def test_the_machine_can_fail(monkeypatch):
    faults.remove_filter(monkeypatch)
    faults.remove_recheck(monkeypatch)
    with pytest.raises(AssertionError):
        run_state_machine_as_test(
            Gateway, settings=settings(stateful_step_count=8, phases=[Phase.generate], report_multiple_bugs=False)
        )


def test_the_model_holds_on_postgresql_and_a_qdrant_server(scale_out):
    def scaled():
        scale_out()
        return Gateway()

    run_state_machine_as_test(
        scaled, settings=settings(max_examples=3, stateful_step_count=10, phases=[Phase.generate])
    )
