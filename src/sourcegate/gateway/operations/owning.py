"""The operations of whoever can open the store's files."""

from sourcegate.api import admin, doctor, reading, syncing
from sourcegate.api.report import Report
from sourcegate.api.syncing import DirectoriesSynced
from sourcegate.gateway.operations.operation import table

# fmt: off
OPERATIONS = table(
    "owner",
    ("ablated_search", "POST /ablated-search", reading.Ablated, reading.Packet, "Search without a stage", True),
    ("index", "", admin.Index, Report, "Make a source match a folder, a file, or a file of records"),
    ("source_add", "", admin.AddSource, admin.Done, "Register a source"),
    ("directory_add", "", syncing.AddDirectory, DirectoriesSynced, "Register a directory, and read it"),
    ("reindex", "", admin.Reindex, admin.Done, "Build Qdrant again from the catalog"),
    ("backup", "", admin.Backup, admin.Done, "Write the whole store to one file"),
    ("restore", "", admin.Restore, admin.Done, "Put a backup back"),
    ("prepare", "", admin.Prepare, admin.Done, "Download and export the models"),
    ("doctor", "", doctor.Doctor, doctor.Checkup, "Check the database, Qdrant and the identity provider"),
)
# fmt: on
