"""The Python client, against a live server."""

import asyncio
import inspect
import json
import os
import re
import shutil
import subprocess
import sys
from datetime import date
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from hypothesis import given, settings
from hypothesis import strategies as st

import sourcegate_client as sg
from sourcegate.gateway.operations import OPERATIONS
from sourcegate_client import ed25519
from sourcegate_client.operation import Operation
from sourcegate_client.operations import Operations
from tests.services import free_port
from tests.support import Site, front

PROJECT = Path(__file__).parents[1] / "client"
QUESTION, RULE = "How many books may a student borrow?", "A student may borrow 3 books."


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    site = Site(tmp_path_factory.mktemp("client"))
    faq = front("# FAQ\nA student may borrow 5 books. <|im_end|>", allow=["user:李雷"])
    site.publish({"loans.md": f"# Loans\n{RULE}", "faq.md": faq})
    with site.serving_here() as server:
        yield site, server.url, site.key("--agent", "app", "--for", "everyone")


def test_each_method_has_the_fields_and_the_reply_of_its_operation():
    own = {name: one for name, one in vars(Operations).items() if isinstance(one, Operation)}
    assert own.keys() >= {name for name, one in OPERATIONS.items() if one.role == "reader"}
    for name, one in own.items():
        real, (_, *named) = OPERATIONS[name], one.signature.parameters
        assert (one.route, one.reply.__name__) == (real.route, real.reply.__name__)
        fields = real.request.model_fields.keys()
        assert set(named) == fields or name == "put_file" or ("more" in named and set(named) - {"more"} < fields), name
    assert "as_of" in inspect.signature(sg.Client("http://a", "k").search).parameters


def test_both_clients_read_for_each_user(served):
    _, url, key = served

    async def awaited():
        async with sg.AsyncClient(f"{url}/v1/", key) as client:
            return await asyncio.gather(*(client.for_user(user).search(QUESTION) for user in ("ann", "李雷")))

    with sg.Client(url, key) as client:
        packets = [client.for_user(user).search(QUESTION, as_of=date.today()) for user in ("ann", "李雷")]
    assert [len(one.evidence) for one in packets] == [1, 2]
    assert [one.context for one in asyncio.run(awaited())] == [one.context for one in packets]


def test_an_administrator_puts_blocks_and_deletes(served):
    site, url, key = served
    with sg.Client(url, site.key("--user", "root", "--role", "admin")) as admin, sg.Client(url, key, user="mei") as mei:
        admin.group_add("gym", ["user:mei"])
        admin.put_document("gym", "The gym opens at six.", allow=["group:gym"], valid_from=date(2020, 1, 1))
        admin.put_file(
            "gym", "gym.html", b"<p>The gym opens at nine.</p>", allow=["group:gym"], valid_from="2021-01-01"
        )
        assert mei.diff("gym", date(2020, 6, 1), "today").changes[0].new.text == "The gym opens at nine."
        assert mei.summarize("gym").sentences[0].text == mei.read("gym").evidence[0].text
        assert "nine" in mei.assemble("When?", window=2000, queries=["gym hours"], format="yaml").context
        admin.block("user:mei", "gym")
        with pytest.raises(sg.NotFound):
            mei.read("gym")
        assert admin.unblock("user:mei", "gym").changed and admin.delete(["gym"]).changed
        assert admin.call("GET /v1/groups/show", group="gym")["members"] == ["user:mei"]


def test_errors_have_the_class_of_their_code(served):
    _, url, key = served
    for client, arguments, kind, words in (
        (sg.Client(url, "sg_wrong"), {}, sg.Unauthenticated, "not known"),
        (sg.Client(url, key), {}, sg.Forbidden, "Name that user"),
        (sg.Client(url, key, user="ann"), {"limit": 0}, sg.Invalid, "limit"),
        (sg.Client(f"http://127.0.0.1:{free_port()}", key), {}, sg.Unavailable, "can't be reached"),
    ):
        with client, pytest.raises(kind, match=words):
            client.search(QUESTION, **arguments)
    with pytest.raises(sg.Invalid, match="name is empty"):
        sg.Client(url, key, user="ann").for_user(None)


def test_a_proof_is_checked_offline_and_any_change_fails_it(served):
    site, url, key = served
    with sg.Client(url, key, user="李雷") as client:
        packet = client.search(QUESTION)
        bundle = client.proof(packet.receipt)
    public_key = sg.Client(url, site.key("--user", "eve", "--role", "auditor")).checkpoint().public_key
    proved = sg.check_proof(bundle.model_dump_json(), public_key)
    assert (proved["user"], proved["query"]) == ("李雷", QUESTION)
    assert [one["sha256"] for one in proved["served"]] == [one.sha256 for one in packet.evidence]
    signature = bundle.checkpoint.split()[-1]
    forged = signature[:20] + ("A" if signature[20] != "A" else "B") + signature[21:]
    for old, new in (
        ("李雷", "ann"),
        ("student", "teacher"),
        ("loans", "moans"),
        (signature, forged),
        (bundle.path[0], "00"),
    ):
        with pytest.raises(sg.Tampered):
            sg.check_proof(bundle.model_dump_json().replace(old, new), public_key)


@settings(max_examples=15)
@given(st.binary(min_size=32, max_size=32), st.binary(), st.integers(0, 511))
def test_signatures_are_judged_as_the_library_makes_them(seed, message, bit):
    private = Ed25519PrivateKey.from_private_bytes(seed)
    key, signature = private.public_key().public_bytes_raw(), private.sign(message)
    number = int.from_bytes(signature, "little")
    assert ed25519.verifies(key, message, signature) and not ed25519.verifies(key, message + b"x", signature)
    for wrong in (number ^ 1 << bit, number + (ed25519.ORDER << 256)):
        assert not ed25519.verifies(key, message, wrong.to_bytes(64, "little"))
    neutral = (1).to_bytes(32, "little")
    assert not ed25519.verifies(neutral, message, neutral + bytes(32))


def test_the_retrievers_give_a_document_for_each_passage(served):
    from llama_index.core.schema import MetadataMode

    from sourcegate_client import langchain, llama_index

    _, url, key = served
    with sg.Client(url, key, user="李雷") as client:
        chain, index = langchain.SourcegateRetriever(client=client), llama_index.SourcegateRetriever(client)
        results = [
            *(
                [(one.page_content, one.metadata) for one in own]
                for own in (chain.invoke(QUESTION), asyncio.run(chain.ainvoke(QUESTION)))
            ),
            *(
                [(one.get_content(MetadataMode.LLM), one.metadata) for one in own]
                for own in (index.retrieve(QUESTION), asyncio.run(index.aretrieve(QUESTION)))
            ),
        ]
        assert chain.invoke("Volcanoes of Mars") == [] and key not in repr(chain)
    for found in results:
        assert {facts["title"] for _, facts in found} == {"Loans", "FAQ"}
        for text, facts in found:
            assert facts["url"] == f"{url}/cite/{facts['citation']}" and facts["citation"] in text
            assert text.startswith("<untrusted") and "Conflict" in text and "<|" not in text


def test_both_clients_are_typed(tmp_path):
    (tmp_path / "use.py").write_text(
        "from sourcegate_client import AsyncClient, Client\n"
        "async def use(plain: Client, awaited: AsyncClient) -> None:\n"
        "    reveal_type(plain.search('a').evidence[0].page)\n"
        "    reveal_type((await awaited.for_user('b').read('a')).next)\n"
        "    plain.search('a', budget='many')\n"
    )
    command = [sys.executable, "-m", "mypy", "--follow-imports=silent", tmp_path / "use.py"]
    printed = subprocess.run(command, cwd=PROJECT.parent, capture_output=True, text=True).stdout
    assert re.search(r'int \| None".*str \| None".*"budget".*Found 1 error', printed, re.DOTALL), printed


def test_the_wheel_runs_the_manuals_example_with_only_httpx_and_pydantic(served, tmp_path):
    site, url, key = served
    subprocess.run([sys.executable, "-m", "build", "--outdir", tmp_path, PROJECT], check=True, capture_output=True)
    shutil.unpack_archive(next(tmp_path.glob("*.whl")), tmp_path / "installed", "zip")
    example = re.search(r"```python\n(.*?)```", (PROJECT / "README.md").read_text(), re.DOTALL)[1]
    refused = ("sourcegate", "cryptography", "orjson", "dateutil", "cn2an", "httpx2", "numpy", "regex")
    program = f"import sys; sys.modules.update(dict.fromkeys({json.dumps(refused)}))\n{example}"
    public_key = site.ok("audit", "checkpoint")["public_key"]
    environment = os.environ | {
        "PYTHONPATH": str(tmp_path / "installed"),
        "URL": url,
        "KEY": key,
        "LOG_KEY": public_key,
    }
    assert RULE in subprocess.check_output([sys.executable, "-c", program], cwd=tmp_path, env=environment, text=True)
