"""The pages for users, groups, keys, blocks and oversharing."""

from sourcegate.doors.console.pages.page import Page
from sourcegate.doors.console.pages.people.access import access, block, blocks, reopen, unblock
from sourcegate.doors.console.pages.people.changes import QUESTION, change, go_on
from sourcegate.doors.console.pages.people.groups import add, create, delete, group, people, remove
from sourcegate.doors.console.pages.people.keys import for_agent, for_user, keys, new_key, revoke
from sourcegate.doors.console.pages.people.oversharing import look_again, oversharing
from sourcegate.doors.console.pages.people.secrets import copied, secret
from sourcegate.doors.console.pages.people.users import disable, enable, user, users

PAGES = (
    Page("/console/people", people, "administrator", "people", (create,)),
    Page("/console/group", group, "administrator", "people", (add, remove, delete, unblock)),
    Page("/console/users", users, "administrator", "people"),
    Page("/console/user", user, "administrator", "people", (add, remove, disable, enable, unblock, revoke)),
    Page("/console/blocks", blocks, "administrator", "people", (block, unblock), within_paths=True),
    Page("/console/keys", keys, "administrator", "people", (revoke,)),
    Page("/console/new-key", new_key, "administrator", "people", (for_user, for_agent)),
    Page("/console/secret", secret, "administrator", "people", (copied,)),
    Page(QUESTION, change, "administrator", "people", (go_on,)),
    Page("/console/access", access, "administrator", "documents", (block, unblock, reopen)),
    Page("/console/oversharing", oversharing, "administrator", "oversharing", (look_again,), within_paths=True),
)
