"""Kill `sourcegate index` at random moments: each store must open, hold whole versions, and end as a clean run does.

python -m tests.soak 200
"""

import random
import shutil
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.support import Site, front

PARTS, FILES = 12, 24
ALLOW = ("--allow", "everyone")


def edition(number, label):
    parts = (f"# P{part}\nmemo f{number} e{label} p{part}" for part in range(PARTS))
    return front(
        "\n".join(parts), version=label, valid_from=f"202{label}-01-01", deny=["user:bob"] * (number % 5 == label)
    )


def arrange(site, label):
    """The second arrangement edits, moves, deletes and adds files, and changes who reads some."""
    shutil.rmtree(site.docs)
    files = {f"{number}.md": edition(number, 1) for number in range(FILES)}
    if label == 2:
        files |= {f"{number}.md": edition(number, 2) for number in range(4, FILES + 2)}
        files["moved/0.md"] = files.pop("0.md")
        del files["1.md"]
    site.write(files)


def observe(site):
    """What two users get. Each document that shows must show whole, and in one edition."""
    seen = [site.ok("list", "--as", user)["documents"] for user in ("ann", "bob")]
    for row in seen[0][:: len(seen[0]) // 2 + 1]:
        number = row["document"].split("/")[-1].removesuffix(".md")
        found = site.search(f"memo f{number}", "ann", "--limit", 100, "--budget", 99_000)["evidence"]
        own = [one for one in found if one["document"] == row["document"]]
        assert sorted(one["text"] for one in own) == sorted(
            f"memo f{number} e{row['version']} p{part}" for part in range(PARTS)
        )
        seen.append(found)
    return seen


def soak(kills, root):
    chance = random.Random(kills)
    site, after, seconds = Site(root), {}, {}
    for label in (1, 2):
        arrange(site, label)
        start = time.monotonic()
        assert site.spawn("index", site.docs, *ALLOW, stdout=subprocess.DEVNULL).wait() == 0
        seconds[label] = time.monotonic() - start
        after[label] = observe(site)
        if label == 1:
            subprocess.run(["cp", "-a", site.store, root / "first"], check=True)
    killed = 0
    while killed < kills:
        label = chance.choice((1, 2))
        shutil.rmtree(site.store)
        if label == 2:
            subprocess.run(["cp", "-a", root / "first", site.store], check=True)
        arrange(site, label)
        process = site.spawn("index", site.docs, *ALLOW, stdout=subprocess.DEVNULL)
        time.sleep(chance.uniform(0.3, 1) * seconds[label])
        process.kill()
        killed += process.wait() != 0
        whole = 0
        if (site.store / "catalog.sqlite3").exists():
            whole = sum(row["version"] == str(label) for row in observe(site)[0])
            site.ok("audit", "verify")
        assert site.index(*ALLOW)["chunks_embedded"] <= (FILES - whole) * PARTS
        assert observe(site) == after[label]
    return killed


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        print(f"{soak(int(sys.argv[1]), Path(scratch))} kills, each ending equal to a clean run")
