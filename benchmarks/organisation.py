"""A large store with an organisation's shape: documents in folders, nested groups, and a long log."""

import random
from itertools import accumulate

from benchmarks import common
from sourcegate.catalog.encoding import load
from sourcegate.provenance.log import Event
from sourcegate.provenance.questions import one_entry

USERS, DEPARTMENTS, TEAMS = 5000, 20, 25
"""Each department has that many teams."""
SOURCE = "corp"


def groups():
    """u0 is in d0-t0, which is in d0, which is in staff."""
    teams = [f"d{department}-t{team}" for team in range(TEAMS) for department in range(DEPARTMENTS)]
    found = {team: [f"user:u{user}" for user in range(at, USERS, len(teams))] for at, team in enumerate(teams)}
    found |= {f"d{one}": [f"group:d{one}-t{team}" for team in range(TEAMS)] for one in range(DEPARTMENTS)}
    return found | {"staff": [f"group:d{one}" for one in range(DEPARTMENTS)]}


def records(texts):
    """A fifth are open to everyone or to all staff, and the rest to a department, a team or two people."""
    chance = random.Random(0)
    for number, text in enumerate(texts):
        department, team = f"d{number % DEPARTMENTS}", f"t{number // DEPARTMENTS % TEAMS}"
        pair = [f"user:u{user}" for user in chance.sample(range(USERS), 2)]
        audiences = (["everyone"], ["group:staff"], [f"group:{department}"], [f"group:{department}-{team}"], pair)
        yield {
            "id": f"{SOURCE}/{department}/{team}/{number}.md",
            "title": text[: 50 if text.isascii() else 18],
            "text": text,
            "allow": chance.choices(audiences, (10, 10, 30, 45, 5))[0],
            "sensitivity": chance.choices(("public", "internal", "confidential", "restricted"), (5, 85, 8, 2))[0],
        }


def searches(store, questions):
    """For ever: real searches' entries, by other users. A few questions are asked often, and most seldom."""
    real = []
    for number, question in enumerate(questions):
        receipt = common.do(store, "search", f"u{number}", query=question).receipt
        with store.catalog.read() as db:
            entry = one_entry(db, "default", receipt)
        real.append((entry.outcome, load(entry.detail), question, load(entry.reply)))
    chance, weights = random.Random(0), list(accumulate(1 / (rank + 10) for rank in range(len(real))))
    while True:
        outcome, detail, question, reply = chance.choices(real, cum_weights=weights)[0]
        if chance.random() < 0.3:  # As another person would type it.
            question = question[: chance.randrange(len(question) * 2 // 3, len(question))] + chance.choice("?.？ ")
        user = f"u{chance.randrange(USERS)}"
        yield Event("default", "search", outcome, user, None, "http", detail, question.strip(), reply)


def fill(store, data, scratch, documents, entries):
    texts = common.passages(data, documents)
    common.do(store, "group_load", groups=groups())
    encoder = common.Blended(store.models.encoder(store.catalog.model), texts[:1000])
    common.fill(store, common.write_jsonl(scratch / f"{SOURCE}.jsonl", records(texts)), encoder)
    with store.index.ownership.attempt():
        stream = searches(store, common.questions(data, 900))
        for left in range(entries, 0, -5000):
            batch = [next(stream) for _ in range(min(left, 5000))]
            with store.catalog.write() as db:
                store.journal.log.append(db, *batch)
