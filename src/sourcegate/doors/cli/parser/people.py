"""The commands for users, groups, access and keys."""

from sourcegate.doors.cli.parser.arguments import AFTER, DOC, LIMITS, MEMBER, Commands, arg, switch

_USER = arg("user", "a user's name", "USER")
_GROUP = arg("group", "a group's bare name", "GROUP")
_BLOCK = (
    arg("principal", f"{MEMBER}, or everyone", "PRINCIPAL"),
    arg("document", "a document's id, or a folder", "DOC"),
)
_DRY_RUN = arg("--dry-run", "change nothing, and show who would gain what", dest="preview", action="store_true")
_LISTING = (arg("--find", "a part of a name", "TEXT"), arg("--limit", "the most to list", "N", type=int), AFTER)


def add_to(top: Commands) -> None:
    group = top.group("group", "define groups and their members")
    group.add(
        "add",
        "group_add",
        "define a group, and add members",
        _GROUP,
        arg("members", MEMBER, "MEMBER", nargs="*"),
        _DRY_RUN,
    )
    group.add("remove", "group_remove", "remove members", _GROUP, arg("members", MEMBER, "MEMBER", nargs="+"), _DRY_RUN)
    group.add(
        "load", "group_load", "replace the groups that a file lists", arg("file", "YAML or JSON", "FILE"), _DRY_RUN
    )
    group.add("list", "group_list", "list groups", *_LISTING)
    group.add("members", "group_members", "list a group's direct members", _GROUP, *_LISTING)
    group.add("show", "group_show", "show a group's members, the groups that it is in, and its blocks", _GROUP)
    group.add("delete", "group_delete", "delete a group that no deny or block names", _GROUP)
    user = top.group("user", "list, show, disable and enable users")
    user.add("list", "user_list", "list the users whom a directory, group, key, block or request names", *_LISTING)
    user.add("show", "user_show", "show a user's groups, keys and blocks", _USER)
    user.add("disable", "user_disable", "refuse a user at every door", _USER)
    user.add("enable", "user_enable", "accept a user again", _USER, _DRY_RUN)
    access = top.group("access", "block access, and explain it")
    access.add("block", "block", "keep a principal from a document or folder, whatever the rules say", *_BLOCK)
    access.add("unblock", "unblock", "lift a block", *_BLOCK, _DRY_RUN)
    access.add("blocks", "blocks", "list blocks", *_LISTING)
    access.add("reopen", "reopen", "lift the restrictions that a document's removed versions left on it", DOC, _DRY_RUN)
    access.add("explain", "explain", "show why a user may or may not read a document", _USER, DOC)
    access.add("who", "who", "show who may read a document", DOC)
    access.add(
        "oversharing",
        "oversharing",
        "show what the most people can read, what is sensitive and open to nearly all, and what was most served",
        arg("--path", "only what is in this folder", "PATH"),
        arg("--nearly", "the share of known people that is nearly everyone (default: 80)", "PERCENT", type=int),
        arg("--days", "how far back to count what was served (default: 30)", "N", type=int),
        arg("--limit", "the most rows in each list (default: 20)", "N", type=int),
    )
    key = top.group("key", "make, list and revoke API keys")
    key.add(
        "create",
        "key_create",
        "make a key for a user or an agent",
        arg("--user", "the user whose key it is", "USER"),
        arg("--agent", "the agent whose key it is", "NAME"),
        arg(
            "--for",
            f"whom the agent may act for: {MEMBER}, or everyone; repeatable",
            "PRINCIPAL",
            dest="acts_for",
            action="append",
        ),
        arg("--user-header", "the header in which the agent names that user (default: Sourcegate-User)", "HEADER"),
        arg("--role", "reader (default), administrator, auditor, or provisioner for SCIM", "ROLE"),
        switch("--view-as", "let its holder see the console as any user, which is logged"),
        arg("--expires", "the key's last day", "DATE"),
        *LIMITS,
        _DRY_RUN,
    )
    key.add("list", "key_list", "list keys", *_LISTING)
    key.add("revoke", "key_revoke", "revoke a key", arg("id", "the key's id, or the key", "KEY"))
