"""Every page of the console, through a real server, with 100,000 documents and a million log entries."""

import argparse
import re
import time
from contextlib import closing
from html import unescape
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import httpx2

from benchmarks import common, organisation
from sourcegate.catalog.tallies import most_served
from sourcegate.doors.console.pages import PAGES

VISITS = 5
POLICY = "github-privacy-statement"
"""A real one, long and often rewritten, for the pages that read and compare."""
TASKS = (
    ("/console/scan", "start_scan"),
    ("/console/oversharing", "look_again"),
    ("/console/unanswered", "regroup"),
    ("/console/verification", "verify"),
)
OTHERS = """
source?name=corp.jsonl source?name=corp.jsonl&part=documents&page=2000 directories upload scan flags withheld
users users?find=77 blocks keys new-key group?name=staff user?name=u7 user?name=nobody oversharing?list=folders
change?change=group_add&group=d1-t1&members=user:u7 access?id=corp/d0/t0/0.md&user=u7
log?action=block log?user=u7 log?after=-1 log?document={often} exposure?id={often} exposure?part=t7+123 sign-in
"""


def add_policy(store, data):
    files = sorted((data / "versions/site-policy" / POLICY).glob("*.md"))[-2:]
    texts = {file.stem: file.read_text("utf-8").split("---\n", 2)[-1] for file in files}
    records = [{"id": POLICY, "valid_from": day, "text": text, "allow": ["everyone"]} for day, text in texts.items()]
    common.do(store, "put_documents", documents=records)


def addresses(client, question, often):
    """`often` is the document that was served most."""
    search = f"/console/search?q={question}"
    found = client.get("/console/search?q=how+long+does+GitHub+keep+personal+data").text
    citation, receipt = (
        unescape(re.search(rf'href="({start}[^"]+)', found)[1]) for start in ("/cite/", "/console/entry")
    )
    yield from (page.path for page in PAGES if page.facts.__name__ == page.tab)
    yield from (search, f"{search}&as2=u7&on2=2024-01-01", f"{search}&as2=nobody", citation, receipt)
    for query in ("path=corp", "path=corp/d0/t0&page=2", "title=boundary+layer+flwo", "title=第一条", "title=md"):
        yield f"/console/documents?{query}"
    for page in ("document", "read", "changes", "access", "exposure"):
        yield f"/console/{page}?id={POLICY}"
    yield "/console/read?id=no+such+document"
    yield from (f"/console/{one.format(often=often)}" for one in OTHERS.split())


def measure(folder, question, often):
    roles = (["--view-as"], ["--role", "administrator"], ["--role", "auditor"])
    keys = [common.output(folder, "key", "create", "--user", "u0", *role).split()[0] for role in roles]
    with common.gateway(folder) as server:
        url = f"http://127.0.0.1:{server.port}"
        with httpx2.Client(base_url=url, headers={"Origin": url}, timeout=600, trust_env=False) as client:
            for key in keys:
                assert client.post("/console/sign-in", data={"key": key}).status_code == 303
            for address, action in TASKS:
                yield f"The task of `{address}`", f"{common.timed(finish, client, address, action):,.0f} s", ""
            for address in list(addresses(client, question, often)):
                times = []
                for _ in range(VISITS):
                    response = client.get(address)
                    assert response.status_code == (404 if "no+such" in address else 200), address
                    times.append(response.elapsed.total_seconds() * 1000)
                yield f"`{address[:70]}`", f"{times[0]:.0f}", f"{median(times[1:]):.0f}"


def finish(client, address, action):
    assert client.post(address, data={"do": action}).status_code == 303
    while "refresh" in client.get(address).headers:
        time.sleep(1)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--documents", type=int, default=100_000)
    parser.add_argument("--entries", type=int, default=1_000_000)
    parser.add_argument("--store", type=Path, help="keep the store here, and use it again")
    args = parser.parse_args()
    with TemporaryDirectory() as scratch:
        folder = args.store or Path(scratch, "store")
        is_new = not folder.exists()
        with closing(common.open_store(folder)) as store:
            if is_new:
                organisation.fill(store, args.data, Path(scratch), args.documents, args.entries)
            add_policy(store, args.data)
            with store.catalog.read() as db:
                often = most_served(db, "default", 0, 1)[0].document
        question = common.questions(args.data, 1)[0].replace(" ", "+")
        common.table(("Page", "First visit, ms", "Later, median ms"), measure(str(folder), question, often))


if __name__ == "__main__":
    main()
