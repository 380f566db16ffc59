"""An administrator's operations on users, groups, access and keys."""

from sourcegate.api import access, admin
from sourcegate.gateway.operations.operation import table

WITHIN_PATHS = ("block", "unblock", "blocks", "reopen", "explain", "who", "preview", "oversharing", "access_revision")

# fmt: off
OPERATIONS = table(
    "administrator",
    ("group_add", "POST /v1/groups/add", admin.Members, admin.GroupChanges, "Define a group, and add members"),
    ("group_remove", "POST /v1/groups/remove", admin.Members, admin.GroupChanges, "Remove members"),
    ("group_load", "PUT /v1/groups", admin.Groups, admin.GroupChanges, "Replace the members of these groups"),
    ("group_list", "GET /v1/groups", admin.Listing, admin.GroupList, "List groups"),
    ("group_show", "GET /v1/groups/show", admin.OneGroup, admin.GroupInfo, "A group's members and blocks"),
    ("group_members", "GET /v1/groups/members", admin.GroupListing, admin.GroupMembers, "List its direct members"),
    ("group_delete", "DELETE /v1/groups", admin.OneGroup, admin.Done, "Delete a group"),
    ("user_list", "GET /v1/users", admin.Listing, admin.UserList, "List users"),
    ("user_show", "GET /v1/users/show", admin.OneUser, admin.UserInfo, "A user's groups, keys and blocks"),
    ("user_disable", "POST /v1/users/disable", admin.OneUser, admin.Done, "Refuse a user's keys and tokens"),
    ("user_enable", "POST /v1/users/enable", admin.OneUser, admin.Done, "Accept them again"),
    ("block", "PUT /v1/blocks", admin.BlockRequest, admin.Done, "Keep a principal from a document or folder"),
    ("unblock", "DELETE /v1/blocks", admin.BlockRequest, admin.Done, "Lift a block"),
    ("blocks", "GET /v1/blocks", admin.Listing, admin.Blocks, "List blocks"),
    ("reopen", "POST /v1/access/reopen", admin.OneDocument, admin.Done, "Lift what removed versions restricted"),
    ("explain", "GET /v1/access/explain", admin.Explain, admin.Explanation, "Why a user may or may not read"),
    ("who", "GET /v1/access/who", admin.OneDocument, admin.Readers, "Who may read a document"),
    ("preview", "POST /v1/access/preview", access.Preview, access.Gains, "Who would gain what by a change"),
    ("oversharing", "GET /v1/access/oversharing", access.AskOversharing, access.Oversharing, "What is most open"),
    ("access_revision", "GET /v1/access/revision", admin.Nothing, access.Revision, "Whether access has changed"),
    ("key_create", "POST /v1/keys", admin.CreateKey, admin.NewKey, "Make an API key"),
    ("key_list", "GET /v1/keys", admin.Listing, admin.Keys, "List API keys"),
    ("key_revoke", "DELETE /v1/keys", admin.RevokeKey, admin.Done, "Revoke an API key"),
)
# fmt: on
