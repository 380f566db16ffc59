"""What the chat route adds before the first token, beyond its search, and whether follow-ups find their answers.

The language model is a stand-in that answers at once, so all of the time is the gateway's.
"""

import argparse
import json
import os
import time
from contextlib import closing
from http.client import HTTPConnection
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import common
from benchmarks.common import milliseconds, timed
from tests.servers.llm import LlmStandIn

BUDGET = 7000
"""About what the default window leaves for evidence."""


def first_token(connection, key, *questions):
    """Seconds. The assistant's turns between the questions say nothing that could help."""
    turns = [
        one
        for text in questions
        for one in ({"role": "assistant", "content": "Yes."}, {"role": "user", "content": text})
    ]
    body, start = json.dumps({"messages": turns[1:], "stream": True}), time.perf_counter()
    connection.request(
        "POST", "/v1/chat/completions", body, {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
    )
    response = connection.getresponse()
    assert b'"content"' in response.readline()
    seconds = time.perf_counter() - start
    response.read()
    return seconds


def times(client, connection, key, queries):
    """Each goes first for every other question, since the first warms the caches for the second."""
    searches, chats = [], []
    for at, query in enumerate(queries):
        for is_search in (at % 2, 1 - at % 2):
            if is_search:
                searches.append(timed(client, "POST /v1/search", key, query=query, budget=BUDGET))
            else:
                chats.append(first_token(connection, key, query))
    added = [chat - search for chat, search in zip(chats, searches, strict=True)]
    return ["{:.1f} / {:.1f}".format(*milliseconds(own)) for own in (searches, chats, added)]


def follow_ups(llm, connection, key, questions):
    lines = Path(__file__).with_name("follow_ups.tsv").read_text("utf-8").splitlines()[1:]
    cases = [(questions[int(line)], first, then) for line, first, then in (one.split("\t") for one in lines)]

    def is_answered(question, *asked):
        llm.reset()
        first_token(connection, key, *asked)
        prompt = " ".join("".join(llm.prompts).split())
        return all(" ".join(one["phrase"].split()) in prompt for one in question["expect"])

    others = [first for _, first, _ in cases[9:] + cases[:9]]
    for name, held in (
        ("The whole question", [is_answered(one, one["query"]) for one, _, _ in cases]),
        ("The follow-up alone", [is_answered(one, then) for one, _, then in cases]),
        ("The follow-up, after its question", [is_answered(one, first, then) for one, first, then in cases]),
        (
            "The whole question, after another subject",
            [is_answered(one, other, one["query"]) for (one, _, _), other in zip(cases, others, strict=True)],
        ),
    ):
        yield name, common.share_of(sum(held), len(held))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--store", type=Path, help="keep the store here, and use it again")
    args = parser.parse_args()
    questions = common.jsonl(args.data / "workplace/questions.jsonl")
    with TemporaryDirectory() as scratch, LlmStandIn() as llm:
        os.environ |= {"SOURCEGATE_LLM_URL": llm.url, "SOURCEGATE_LLM_MODEL": "stand-in"}
        folder = str(args.store or Path(scratch, "store"))
        common.output(folder, "index", args.data / "workplace/docs", "--allow", "everyone")
        key = common.output(folder, "key", "create", "--user", "ann")
        with common.gateway(folder) as client, closing(HTTPConnection("127.0.0.1", client.port)) as connection:
            common.table(("Asked", "The prompt holds the answer"), follow_ups(llm, connection, key, questions))
            heads = ("A search, p50 / p95 ms", "A chat's first token", "Added")
            common.table(heads, [times(client, connection, key, [one["query"] for one in questions])])


if __name__ == "__main__":
    main()
