"""A local folder's own permissions."""

import os
import pwd
import shutil
import subprocess

import pytest

from sourcegate.sources import folder, posix
from tests.oracles import kernel
from tests.oracles.kernel import GROUPS, USERS

PAY = "The director's salary is 900 dollars."
HR, STAFF = GROUPS[:2]


@pytest.fixture
def members():
    groups_of = {"u0": [STAFF, HR], "u1": [STAFF]}
    with kernel.accounts(groups_of):
        yield groups_of


@pytest.fixture
def site():
    if not kernel.available():
        assert not os.environ.get("CI"), "CI must run as root, with setfacl"
        pytest.skip("asking the kernel takes root and setfacl")
    with kernel.open_site() as site:
        site.write({"hr/pay.md": PAY, "hours.md": "We open at nine."})
        for path, mode in (("hr", 0o755), ("hr/pay.md", 0o644), ("hours.md", 0o644)):
            (site.docs / path).chmod(mode)
        site.ok("source", "add", "s", site.docs, "--permissions", "source")
        yield site


def readers(site, users=("u0", "u1", "stranger")):
    return [user for user in users if "s/hr/pay.md" in site.listed(user)]


def close(path, mode=0o750):
    os.chown(path, 0, HR)
    path.chmod(mode)


def test_each_decision_is_the_kernels(site):
    found = kernel.compare(1200, seed=1)
    assert (found["wrongly_allowed"], found["wrongly_refused"]) == (0, 0)
    assert 200 < found["readable"] < 1000


def test_closing_a_folder_closes_all_versions_in_it_though_no_time_moves_and_embeds_nothing(site, members, monkeypatch):
    monkeypatch.setattr(folder, "SETTLED_NS", -1)
    site.ok("sync")
    site.write({"hr/pay.md": PAY.replace("900", "950")})
    site.ok("sync")
    assert readers(site) == ["u0", "u1", "stranger"]
    close(site.docs / "hr")
    assert site.ok("sync")["chunks_embedded"] == 0
    assert readers(site) == ["u0"]
    assert [bool(site.texts("director's salary", user, "--as-of", "2020-01-01")) for user in members] == [True, False]
    site.write({"hr/pay.md": PAY.replace("900", "990")})
    site.index("--source", "s")
    assert readers(site) == ["u0"]
    members["u0"].remove(HR)
    site.ok("directory", "sync")
    assert readers(site) == []


def test_a_stranger_is_not_other_where_someone_is_kept_out(site, members):
    close(site.docs / "hr/pay.md", 0o604)
    site.ok("sync")
    assert readers(site) == ["u1"]


def test_rules_only_narrow_and_no_group_of_ours_opens_a_file(site, members):
    close(site.docs / "hr")
    site.ok("group", "add", f"machine\\g{HR}", "user:u1")
    site.ok("source", "add", "s", site.docs, "--allow", "user:u1", "--allow", "user:stranger")
    site.ok("sync")
    assert [site.listed(user) for user in ("u0", "u1", "stranger")] == [[], ["s/hours.md"], ["s/hours.md"]]


def test_explanations_give_names_and_a_grant_to_nobody_is_reported(site, members):
    close(site.docs / "hr/pay.md", 0o640)
    subprocess.run(["setfacl", "-m", "u:60999:r", site.docs / "hr/pay.md"], check=True)
    os.chown(site.docs / "hr/pay.md", USERS["u1"], HR)
    assert "A grant to uid:60999 matches nobody, as on hr/pay.md." in site.ok("sync")["notes"]
    assert "uid:60999" in site.ok("directory", "list")["unmatched"]
    subprocess.run(["setfacl", "-m", "u:60998:-", site.docs / "hours.md"], check=True)
    assert site.ok("sync")["notes"][0].startswith("A deny of uid:60998 matches nobody")
    assert site.ok("access", "explain", "u0", "s/hr/pay.md")["chain"] == ["user:u0", f"group:machine\\g{HR}"]
    who = site.ok("access", "who", "s/hr/pay.md")
    assert (who["users"], who["groups"], who["everyone"]) == (["u0", "u1"], [f"machine\\g{HR}"], False)


def test_an_acl_that_cant_be_understood_closes_its_file(site, members, monkeypatch):
    site.ok("sync")
    odd = posix._VERSION + posix._ENTRY.pack(64, 4, 0)
    monkeypatch.setattr(posix, "_acl", lambda location: odd * location.endswith("pay.md"))
    assert "can't be understood" in site.run("sync").err
    assert site.listed("u0") == ["s/hours.md"]


def test_a_folder_that_cant_be_listed_is_still_narrowed_by_its_own_mode(site, members, monkeypatch):
    site.ok("sync")
    close(site.docs / "hr")
    listing = folder._listing
    monkeypatch.setattr(folder, "_listing", lambda at, seen: listing(at.replace("/hr", "/away"), seen))
    assert site.run("sync", "--json").json["withdrawn"] == 0
    assert readers(site) == ["u0"]


def test_check_asks_the_kernel_as_each_account_and_lists_what_differs(site):
    site.ok("sync")
    agreed = site.ok("source", "check", "s")
    assert agreed["disagreements"] == [] and "daemon" in agreed["users"]
    (site.docs / "hr").chmod(0o700)
    found = site.run("source", "check", "s", "--json")
    assert found.status == 1
    assert {"path": "hr/pay.md", "user": "daemon", "ours": True} in [
        {key: one[key] for key in ("path", "user", "ours")} for one in found.json["disagreements"]
    ]
    site.ok("sync")
    (site.docs / "hr").chmod(0o755)
    assert not any(
        one["ours"] for one in site.run("source", "check", "s", "--json").json["disagreements"] if one["user"]
    )


@pytest.mark.parametrize("narrowed_by", ["--allow", "--rules"])
@pytest.mark.parametrize("again", ["add", "index", "move"])
def test_what_narrows_a_source_stays_when_it_is_not_said_again(site, members, narrowed_by, again):
    (rules := site.root / "rules.yaml").write_text("rules: [{path: ., allow: [user:u0]}]")
    site.rules({"path": "hours.md", "sensitivity": "public"})
    site.ok("source", "add", "s", site.docs, narrowed_by, rules if narrowed_by == "--rules" else "user:u0")
    site.ok("sync")
    copy = shutil.copytree(site.docs, site.root / "copy")
    commands = {
        "add": ("source", "add", "s", site.docs, "--every", "1h"),
        "index": ("index", site.docs, "--source", "s"),
        "move": ("source", "add", "s", copy, "--force"),
    }
    site.ok(*commands[again])
    site.ok("sync")
    assert readers(site) == ["u0"]


def test_another_users_rules_file_is_refused_and_a_refused_run_still_tightens(site, members):
    site.ok("source", "add", "s", site.docs, "--allow", "user:u0", "--allow", "user:u1")
    site.ok("sync")
    site.rules({"path": ".", "allow": ["everyone"]})
    os.chown(site.docs / "sourcegate.yaml", USERS["u1"], STAFF)
    close(site.docs / "hr")
    assert "is another user's" in site.run("sync", "s").err
    assert (readers(site), site.listed("stranger"), site.listed("u1")) == (["u0"], [], ["s/hours.md"])


def test_a_link_to_the_current_release_is_followed_at_each_sync(site, members):
    (link := site.root / "current").symlink_to(site.docs)
    site.ok("source", "add", "s", link)
    site.ok("sync")
    close(shutil.copytree(site.docs, site.root / "next") / "hr")
    link.unlink()
    link.symlink_to(site.root / "next")
    assert [row["loses"] for row in site.ok("sync", "s", "--dry-run")["preview"] if row["path"] == "hr/pay.md"] != [[]]
    assert readers(site) == ["u0", "u1", "stranger"]
    site.ok("sync")
    assert readers(site) == ["u0"]


def test_oversharing_counts_people_by_the_files_own_permissions(site, members, monkeypatch):
    listed, daemon = pwd.getpwall(), pwd.struct_passwd(("daemon", "x", 1, 1, "", "/", ""))
    monkeypatch.setattr(pwd, "getpwall", lambda: [*listed, daemon])
    members["daemon"] = []
    close(site.docs / "hr")
    site.ok("sync")
    found = site.ok("access", "oversharing")
    hours, pay = found["widest"]
    assert (hours["everyone"], pay["everyone"], pay["people"]) == (True, False, 1)
    assert site.ok("user", "show", "daemon")["directories"] == {"machine": "enabled"}
    assert found["people"] == 2
    (folder_rule,) = (rule for rule in pay["rules"] if rule["origin"]["kind"] == "folder")
    assert f"group:machine\\g{HR}" in folder_rule["principals"]
    assert not site.ok("group", "add", f"machine\\g{HR}", "user:u1", "--dry-run")["widens"]
