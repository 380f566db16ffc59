"""`/v1/chat/completions`, through OpenAI's own client."""

import itertools
import re
import threading
from concurrent.futures import ThreadPoolExecutor

import openai
import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from sourcegate.api.reading import Evidence
from sourcegate.generation.links import Linker
from tests.servers.llm import REAL, code_of, event, real_llm, saying
from tests.services import free_port
from tests.support import Site, front

LOANS, PAY = "How many books may a student borrow?", "What is the head librarian's salary?"
ROUTE = "POST /v1/chat/completions"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("chat"))
    site.publish(
        {
            "loans.md": "# Loans [new]\n\nA student may borrow 3 books.",
            "staff.md": front("# Staff loans\n\nA teacher may borrow 20 books.", allow=["user:bob"]),
            "pay.md": front("# Pay\n\nThe head librarian's salary is 51,000 euros.", sensitivity="confidential"),
            "zh.md": "# 年假\n\n员工每年享有10天带薪年假。",
            "hours-a.md": "# Hours\n\nThe swimming pool stays open for 8 hours on each weekday.",
            "hours-b.md": "# Hours\n\nThe swimming pool stays open for 6 hours on each weekday.",
            "fee-a.md": front("The mooring fee is 10 dollars per night.", authority=-5),
            "fee-b.md": front("The mooring fee is 77 dollars per night.", sensitivity="confidential"),
            "parking.md": "# Parking permits\n\nA permit for the north car park costs 40 euros.",
        }
    )
    site.keys = {user: site.key("--user", user) for user in ("ann", "bob")}
    return site


@pytest.fixture(scope="module")
def server(library, standing_in):
    with library.serving_here() as running:
        yield running


def client_of(server, key):
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, max_retries=0)


def chat(server, key, *messages, stream=False, **options):
    """The answer's text, and what the gateway adds."""
    messages = [{"role": "user", "content": one} if isinstance(one, str) else one for one in messages]
    with client_of(server, key) as client:
        reply = client.chat.completions.create(model="sourcegate", messages=messages, stream=stream, **options)
        if not stream:
            return reply.choices[0].message.content, reply.sourcegate
        chunks = list(reply)
    assert (chunks[0].choices[0].delta.role, bool(chunks[-1].choices[0].finish_reason)) == ("assistant", True)
    return "".join(one.choices[0].delta.content or "" for one in chunks), chunks[-1].sourcegate


@pytest.fixture(params=[False, True], ids=["whole", "streamed"])
def ask(request, library, server):
    return lambda *messages, user="ann", **more: chat(
        server, library.keys[user], *messages, stream=request.param, **more
    )


def test_a_real_model_answers_two_users_from_their_own_evidence(library, tmp_path, monkeypatch):
    site = Site(tmp_path)
    rules = {"ann": "You may borrow 3 books at a time.", "bob": "You may borrow 20 books at a time."}
    site.publish({f"{user}.md": front(f"# Loans\n\n{rule}", allow=[f"user:{user}"]) for user, rule in rules.items()})
    with real_llm() as url:
        monkeypatch.setenv("SOURCEGATE_LLM_URL", url)
        monkeypatch.setenv("SOURCEGATE_LLM_MODEL", REAL)
        with site.serving_here() as server:
            for user, stream in itertools.product(rules, (False, True)):
                key, question = site.key("--user", user), "How many books may I borrow?"
                text, added = chat(server, key, question, stream=stream, temperature=0, max_tokens=30)
                (source,) = added["sources"]
                assert (added["status"], source["document"]) == ("answered", f"docs/{user}.md")
                assert text.split("---")[0].strip() and f"]({server.url}/cite/{source['citation']})" in text
            summary = server.ok("POST /v1/summarize", key, document="docs/bob.md", budget=150)
            assert summary["sent"] == 1 and server.ok("POST /v1/verify", key, answer=summary["context"])["ok"]


def test_citations_become_links_and_those_that_fail_are_marked(ask, llm, server):
    def reply(prompt):
        loans, staff = code_of(prompt, "3 books"), code_of(prompt, "20 books")
        return f"Three books [{loans}]. Teachers get 25![cite={staff}] It is free [abcdefgh2345]. Ask by 9 pm."

    llm.reply = reply
    text, added = ask("How many books may a student or a teacher borrow?", user="bob", temperature=0.5)
    first, second = added["sources"]
    assert [(one["document"], one["supported"], one["missing"]) for one in added["sources"]] == [
        ("docs/loans.md", True, []),
        ("docs/staff.md", False, ["25"]),
    ]
    assert text == (
        f"Three books [[1]]({first['url']}). Teachers get 25! [[2]]({second['url']}) It is free [?]. Ask by 9 pm."
        f"\n\n---\n\n**Sources**\n\n1. [Loans \\[new\\]]({first['url']})\n"
        f"2. [Staff loans]({second['url']}) ⚠ Not supported: this passage lacks “25”.\n\n"
        "⚠ Not supported: [?] cites nothing that the model was given.\n\n⚠ Not supported: no passage has “9 pm”."
    )
    (sent,) = llm.requests
    assert (sent["model"], sent["temperature"], sent["authorization"]) == ("small", 0.5, "Bearer sk-secret")
    assert first["url"] == f"{server.url}/cite/{first['citation']}"


def test_only_the_credential_says_who_reads(ask, llm):
    ask("How many books may a teacher borrow?", extra_body={"user": "bob", "ceiling": "restricted"})
    assert "3 books" in llm.prompts[0] and "20 books" not in llm.prompts[0]


def test_what_is_above_the_ceiling_is_not_sent(library, ask, llm):
    assert "51,000" in library.search(PAY)["context"]
    ask(PAY)
    ask(LOANS, {"role": "assistant", "content": "Three."}, PAY)
    assert llm.prompts and "51,000" not in str(llm.requests)


def test_what_is_above_the_ceiling_is_linked_and_may_overrule_the_answer(ask, llm):
    text, added = ask(PAY)
    assert "too sensitive" in text and "docs/pay.md" in [one["document"] for one in added["sources"]]
    llm.reply = lambda prompt: f"10 dollars [{code_of(prompt, '10 dollars')}]."
    text, added = ask("What is the mooring fee?")
    assert [one["document"] for one in added["sources"]] == ["docs/fee-a.md", "docs/fee-b.md"]
    assert text.endswith(f"seem to disagree. [[2]]({added['sources'][1]['url']}) prevails.")
    ask("What is the mooring fee?", {"role": "assistant", "content": text}, "Per night?")
    assert not re.search("77 d|fee-b", str(llm.requests))


@pytest.mark.parametrize(
    ("written", "shown"),
    [
        ("3 books [{upper}].", "3 books {link}."),
        ("3 books [^{code}].", "3 books {link}."),
        ("3 books [{short}].", "3 books {link}."),
        ("7 books [1]. 3 books {code}.", "7 books [?]. 3 books {link}."),
        ("\n<think>99 books [{code}]?</think>\n3 books [{code}].", "3 books {link}."),
        (
            "See https://a.example/cite/{code} a[1]: 3 books [{code}].",
            "See https://a.example/cite/{code} a[1]: 3 books {link}.",
        ),
    ],
)
def test_citations_as_models_really_write_them(library, ask, llm, written, shown):
    code = library.search(LOANS)["evidence"][0]["citation"]
    llm.reply = lambda prompt: written.format(code=code, upper=code.upper(), short=code[:-1])
    text, added = ask(LOANS)
    (source,) = added["sources"]
    assert source["supported"] and text.partition("\n")[0] == shown.format(code=code, link=f"[[1]]({source['url']})")


def test_the_log_has_the_disclosure_before_the_text_leaves(library, server, ask, llm):
    auditor, seen = library.key("--user", "eve", "--role", "auditor"), []
    llm.reply = lambda prompt: seen.append(server.ok("GET /v1/audit", auditor, limit=2)["entries"]) or "Three."
    _, added = ask(LOANS)
    ((assembled, disclosed),) = seen
    assert (assembled["receipt"], assembled["query"]) == (added["receipt"], LOANS)
    assert (disclosed["action"], disclosed["user"], disclosed["detail"]["url"]) == ("disclose", "ann", llm.url)
    assert "docs/loans.md" in disclosed["detail"]["documents"] and "sk-secret" not in str(seen)
    listed = server.ok("GET /v1/audit", auditor, action="disclose", document="docs/loans.md")["entries"]
    assert listed[-1] == disclosed and server.ok("GET /v1/audit/verify", auditor)["size"]


def test_an_unanswered_question_is_counted_once_for_one_who_may_read_above_the_ceiling(library, server):
    auditor, question = library.key("--user", "eve", "--role", "auditor"), "Who composed the opera Turandot?"
    chat(server, library.keys["ann"], question)
    logged = server.ok("GET /v1/audit", auditor, limit=2)["entries"]
    assert [(one["action"], one["door"], one["query"]) for one in logged] == [
        ("assemble", "chat", question),
        ("search", "chat", question),
    ]
    listed = server.ok("GET /v1/audit/unanswered", auditor)["questions"]
    assert [one["times"] for one in listed if one["question"] == question] == [1]


@pytest.mark.parametrize(
    ("question", "status", "words"),
    [
        ("Which volcano on Mars erupted last?", "not_found", "I found nothing"),
        ("火星上哪座火山最近喷发？", "not_found", "没有找到"),
        ("Thanks!", "no_question", "Ask me"),
    ],
)
def test_with_no_evidence_it_says_so_and_calls_no_model(ask, llm, question, status, words):
    text, added = ask(question)
    assert (words in text, added["status"], llm.requests) == (True, status, [])


@pytest.mark.parametrize(
    ("first", "then", "words"),
    [("Can I get a permit for the north car park?", "How much?", "40 euros"), ("员工有年假吗？", "几天？", "10天")],
)
def test_a_follow_up_is_searched_with_what_it_follows(ask, llm, first, then, words):
    llm.reply = lambda prompt: f"Yes [{code_of(prompt, words)}]."
    earlier, _ = ask(first)
    ask({"role": "system", "content": "Be brief."}, first, {"role": "assistant", "content": earlier}, then)
    system, question, answer, last = llm.requests[1]["messages"]
    assert (system["content"][-9:], question["content"], answer["content"]) == ("Be brief.", first, "Yes.")
    assert words in last["content"] and last["content"].endswith(then)


def test_an_answer_that_cites_nothing_says_so_and_a_conflict_is_never_hidden(ask, llm):
    assert "**⚠ The answer cites nothing.**" in ask(LOANS)[0]
    llm.reply = lambda prompt: "Certainly! A student may borrow 4 books."
    text, added = ask(LOANS)
    assert "named none" in text and [(one["document"], one["missing"]) for one in added["sources"]] == [
        ("docs/loans.md", ["4"])
    ]
    llm.reply = lambda prompt: f"For 8 hours [{code_of(prompt, '8 hours')}]."
    text, added = ask("How long does the swimming pool stay open?")
    assert [one["supported"] for one in added["sources"]] == [True, None]
    assert re.search(r"⚠ \[\[.\]\]\S+ and \[\[.\]\]\S+ seem to disagree", text)


def test_a_revocation_while_the_model_writes_is_marked(library, ask, llm, server):
    admin, block = library.key("--user", "root", "--role", "admin"), {"principal": "user:ann", "document": "docs/zh.md"}
    llm.reply = lambda prompt: server.ok("PUT /v1/blocks", admin, **block) and f"十天[{code_of(prompt, '10天')}]。"
    text, _ = ask("年假有几天？")
    server.ok("DELETE /v1/blocks", admin, **block)
    assert "**来源**" in text and "您已无权阅读" in text


def test_a_model_that_sends_one_whole_reply_or_runs_out_of_tokens(library, server, llm):
    llm.reply = lambda prompt: {"choices": [{"message": {"content": "Three"}, "finish_reason": "length"}]}
    with client_of(server, library.keys["ann"]) as client:
        parts = [{"role": "user", "content": [{"type": "text", "text": LOANS}]}]
        with client.chat.completions.stream(
            model="x", messages=parts, stream_options={"include_usage": True}
        ) as stream:
            *_, done, usage = (one.chunk for one in stream if one.type == "chunk")
        assert (done.choices[0].finish_reason, usage.usage.completion_tokens) == ("length", 1)
        assert [one.id for one in client.models.list()] == ["sourcegate"]


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (500, "status 500. Try again"),
        (401, "SOURCEGATE_LLM_API_KEY"),
        (400, "SOURCEGATE_LLM_WINDOW"),
        ([event("Three books, and")], "broke off"),
        ([event("Three. "), b'data: {"error": {"message": "overloaded"}}\n\n'], "broke off"),
        ([event("Three. "), event(finish="error")], "broke off"),
        ([event("Three. "), b'data: {"choices": [{"del\n\n'], "not a chat completion"),
        (saying(""), "gave no text"),
    ],
)
def test_a_models_failure_is_an_error_and_never_an_answer(ask, llm, reply, words):
    llm.reply = lambda prompt: reply
    with pytest.raises(openai.APIError, match=words) as raised:
        ask(LOANS)
    assert raised.value.code == "unavailable" and not re.search("secret|borrow", str(raised.value))


def test_an_option_that_the_model_refuses_is_named(ask, llm):
    llm.reply = lambda prompt: 400
    with pytest.raises(openai.UnprocessableEntityError, match="refuses this seed"):
        ask(f"{LOANS} seed", seed=1, max_tokens=10**6)  # The stand-in's error repeats the prompt.
    assert llm.requests[0]["max_tokens"] == 4096


@pytest.mark.parametrize("stream", [False, True])
def test_a_model_that_is_slow_or_down(library, server, llm, tmp_path, monkeypatch, stream):
    monkeypatch.setenv("SOURCEGATE_LLM_SECONDS", "0.3")
    site = Site(tmp_path)
    site.publish({"loans.md": "A student may borrow 3 books."})
    key = site.key("--user", "ann")
    with site.serving_here() as own:
        for parts in ([5], [event("Three. "), 5], itertools.cycle([b": waiting\n\n", 0.05])):
            llm.reply = lambda prompt, parts=parts: parts
            with pytest.raises(openai.APIError, match=r"said nothing for 0\.3 seconds"):
                chat(own, key, LOANS, stream=stream)
    monkeypatch.setenv("SOURCEGATE_LLM_URL", f"http://127.0.0.1:{free_port()}/v1")
    with site.serving_here() as own, pytest.raises(openai.InternalServerError, match="can't be reached"):
        chat(own, key, LOANS, stream=stream)
    monkeypatch.delenv("SOURCEGATE_LLM_URL")
    with site.serving_here() as own, pytest.raises(openai.NotFoundError, match="SOURCEGATE_LLM_URL"):
        chat(own, key, LOANS, stream=stream)


def test_a_client_that_leaves_stops_the_model(library, server, llm):
    llm.reply = lambda prompt: itertools.cycle([event("More. "), 0.02])
    with client_of(server, library.keys["ann"]) as client:
        messages = [{"role": "user", "content": LOANS}]
        with client.chat.completions.create(model="x", messages=messages, stream=True) as stream:
            next(stream)
    assert llm.hung_up.wait(20)


def test_chats_that_wait_for_the_model_leave_room_for_searches(library, server, llm):
    arrived, go, key = threading.Semaphore(0), threading.Event(), library.keys["ann"]
    llm.reply = lambda prompt: (arrived.release(), go.wait(60), "Three.")[-1]
    with ThreadPoolExecutor(16) as pool:
        waiting = [pool.submit(chat, server, key, LOANS) for _ in range(16)]
        try:
            assert all(arrived.acquire(timeout=60) for _ in waiting)
            with pytest.raises(openai.InternalServerError, match="as many requests as it may"):
                chat(server, key, LOANS)
            assert server.ok("POST /v1/search", key, query=LOANS)["evidence"]
        finally:
            go.set()
        assert all(one.result()[0].startswith("Three.") for one in waiting)
    assert chat(server, key, LOANS)[0].startswith("Three.")


@pytest.mark.parametrize(
    ("messages", "words"),
    [
        ([{"role": "system", "content": "Help."}], "Add a question"),
        ([{"role": "user", "content": [{"type": "text", "text": "Hm"}, {"type": "image_url"}]}], "Only text"),
        ([{"role": "user", "content": "books " * 9000}], "Shorten"),
        ([], "messages"),
    ],
)
def test_a_conversation_that_cant_be_answered_says_why(library, server, messages, words):
    response = server.call(ROUTE, library.keys["ann"], messages=messages)
    assert (response.status_code, words in response.json()["error"]["message"]) == (422, True)


def test_other_roles_and_strangers_are_refused(library, server, llm):
    with pytest.raises(openai.AuthenticationError, match="not known"):
        chat(server, "sg_wrong", LOANS)
    with pytest.raises(openai.PermissionDeniedError, match="reader role"):
        chat(server, library.key("--user", "root", "--role", "admin"), LOANS)
    assert llm.requests == []


def test_an_agents_key_is_told_which_header_names_the_user(library, server, llm):
    key = library.key("--agent", "webui", "--for", "everyone", "--user-header", "X-OpenWebUI-User-Email")
    question = "How many books may a teacher borrow?"
    chat(server, key, question, extra_headers={"x-openwebui-user-email": "Ann", "Sourcegate-User": "bob"})
    chat(server, key, question, extra_headers={"X-OpenWebUI-User-Email": "bob"})
    assert ["20 books" in prompt for prompt in llm.prompts] == [False, True]
    with pytest.raises(openai.PermissionDeniedError, match="X-OpenWebUI-User-Email"):
        chat(server, key, question, extra_headers={"Sourcegate-User": "bob"})
    chat(server, key, question, extra_headers={"X-OpenWebUI-User-Email": "%61nn@corp.example"})
    assert library.ok("audit", "list")["entries"][-1]["user"] == "%61nn@corp.example"
    assert server.ok("GET /v1/models", key)["data"]
    assert "named in X-OpenWebUI-User-Email" in library.run("key", "list").out
    assert "secret" in library.run("key", "create", "--agent", "a", "--for", "everyone", "--user-header", "Cookie").err


GIVEN = [
    Evidence.model_construct(citation=code, url=f"http://x/{code})") for code in ("abcdefghijkl", "b2c3d4e5f6g7.2wxyz")
]
WORDS = [
    "abcdefghijkl",
    "b2c3d4e5f6g7",
    ".2wxyz",
    "zzzzzzzzzzz2",
    "confidential",
    "cite=",
    "(http://evil/a)",
    "<img src=x>",
]


@given(st.lists(st.sampled_from([*WORDS, *"[]【】!, .-^/\n三a1"]), max_size=14).map("".join), st.integers(1, 9))
def test_links_dont_depend_on_how_an_answer_is_cut_and_nothing_in_it_loads(answer, size):
    whole, cut = Linker(GIVEN), Linker(GIVEN)
    linked = whole.feed(answer, last=True)
    assert (
        "".join(cut.feed(answer[at : at + size]) for at in range(0, len(answer), size)) + cut.feed("", True) == linked
    )
    assert cut.answer == whole.answer and "<img" not in MarkdownIt().render(linked)
