"""The commands for users, groups, access and keys."""

from sourcegate.doors.cli.parser.arguments import DOC, LIMITS, MEMBER, Commands, arg, switch

_USER = arg("user", "a user's name", "USER")
_GROUP = arg("group", "a group's bare name", "GROUP")
_BLOCK = (
    arg("principal", f"{MEMBER}, or everyone", "PRINCIPAL"),
    arg("document", "a document's id, or a folder", "DOC"),
)


def add_to(top: Commands) -> None:
    group = top.group("group", "define groups and their members")
    group.add(
        "add", "group_add", "define a group, and add members", _GROUP, arg("members", MEMBER, "MEMBER", nargs="*")
    )
    group.add("remove", "group_remove", "remove members", _GROUP, arg("members", MEMBER, "MEMBER", nargs="+"))
    group.add("load", "group_load", "replace the groups that a file lists", arg("file", "YAML or JSON", "FILE"))
    group.add("list", "group_list", "list groups")
    group.add("show", "group_show", "show a group's members, the groups that it is in, and its blocks", _GROUP)
    group.add("delete", "group_delete", "delete a group that no deny or block names", _GROUP)
    user = top.group("user", "show, disable and enable users")
    user.add("show", "user_show", "show a user's groups, keys and blocks", _USER)
    user.add("disable", "user_disable", "refuse a user at every door", _USER)
    user.add("enable", "user_enable", "accept a user again", _USER)
    access = top.group("access", "block access, and explain it")
    access.add("block", "block", "keep a principal from a document or folder, whatever the rules say", *_BLOCK)
    access.add("unblock", "unblock", "lift a block", *_BLOCK)
    access.add("blocks", "blocks", "list blocks")
    access.add("reopen", "reopen", "lift the restrictions that a document's removed versions left on it", DOC)
    access.add("explain", "explain", "show why a user may or may not read a document", _USER, DOC)
    access.add("who", "who", "show who may read a document", DOC)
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
        arg("--role", "reader (default), administrator, auditor, or provisioner for SCIM", "ROLE"),
        switch("--view-as", "let its holder see the console as any user, which is logged"),
        arg("--expires", "the key's last day", "DATE"),
        *LIMITS,
    )
    key.add("list", "key_list", "list keys")
    key.add("revoke", "key_revoke", "revoke a key", arg("id", "the key's id, or the key", "KEY"))
