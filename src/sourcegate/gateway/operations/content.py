"""An administrator's operations on sources, directories, documents and what is found in them."""

from sourcegate.api import admin, review, syncing
from sourcegate.api.report import Report, Synced
from sourcegate.api.syncing import DirectoriesSynced
from sourcegate.gateway.operations.operation import table
from sourcegate.gateway.running.searchindex import RECONCILE

WITHIN_PATHS = ("put_document", "put_documents", "put_file", "put_preview", "delete", "erase")

# fmt: off
OPERATIONS = table(
    "administrator",
    ("put_document", "PUT /v1/documents", admin.PutDocument, Report, "Add or replace a version"),
    ("put_documents", "PUT /v1/documents/batch", admin.PutDocuments, Report, "Add or replace several versions"),
    ("put_file", "PUT /v1/files", admin.PutFile, Report, "Add or replace a version, from a file"),
    ("put_preview", "POST /v1/files/preview", admin.FileFields, syncing.PutPreview, "What a put would change"),
    ("delete", "DELETE /v1/documents", admin.DeleteDocuments, admin.Done, "Withdraw documents"),
    ("erase", "POST /v1/erase", admin.OneDocument, admin.Erased, "Remove a document for good", True),
    ("erase_queries", "POST /v1/erase-queries", admin.EraseQueries, admin.Done, "Remove queries from the log"),
    ("flagged", "GET /v1/flagged", review.ListFlagged, review.Flagged, "Passages that read like instructions"),
    ("flag_dismiss", "POST /v1/flagged/dismiss", review.OnePassage, admin.Done, "Say that it is no instruction"),
    ("flag_reopen", "POST /v1/flagged/reopen", review.OnePassage, admin.Done, "Flag it again"),
    ("withheld", "GET /v1/withheld", review.Paged, review.Withheld, "Passages that are served to nobody"),
    ("passage_withhold", "POST /v1/withheld", review.OnePassage, admin.Done, "Serve a passage to nobody"),
    ("passage_release", "DELETE /v1/withheld", review.OnePassage, admin.Done, "Serve it again"),
    ("glossary_add", "POST /v1/glossary", admin.GlossaryEntry, admin.Done, "Add a term, or meanings to one"),
    ("glossary_load", "PUT /v1/glossary", admin.GlossaryEntries, admin.Done, "Replace what these terms mean"),
    ("glossary_list", "GET /v1/glossary", admin.Nothing, admin.Glossary, "List the glossary"),
    ("glossary_remove", "DELETE /v1/glossary", admin.GlossaryTerm, admin.Done, "Remove a term"),
    ("conflicts", "GET /v1/conflicts", admin.Nothing, review.Contradictions, "Disagreements across the tenant"),
    ("conflict_scan", "POST /v1/conflicts/scan", admin.Nothing, admin.Done, "Find them, and keep the result"),
    ("conflict_judge", "POST /v1/conflicts/judge", review.Judge, review.Judged, "Ask the language model too"),
    ("conflict_list", "GET /v1/conflicts/kept", review.ListConflicts, review.KeptConflicts, "The last scan's result"),
    ("conflict_settle", "POST /v1/conflicts/settle", review.Settle, admin.Done, "Name the side that wins"),
    ("conflict_dismiss", "POST /v1/conflicts/dismiss", review.Sides, admin.Done, "Mark a conflict as none"),
    ("conflict_reopen", "POST /v1/conflicts/reopen", review.Sides, admin.Done, "Take back either"),
    ("status", "GET /v1/status", syncing.ListSources, syncing.Status, "Sources, their last sync and their failures"),
    ("sync", "POST /v1/sync", syncing.Sync, Synced, "Run sources now"),
    ("source_list", "GET /v1/sources", syncing.ListSources, syncing.Sources, "List sources and their runs"),
    ("source_show", "GET /v1/sources/one", syncing.ShowSource, syncing.SourceDetail, "Page its failures or runs"),
    ("source_remove", "DELETE /v1/sources", syncing.OneSource, admin.Done, "Withdraw a source's documents"),
    ("source_check", "POST /v1/sources/check", syncing.CheckSource, syncing.Checked, "Compare with the source"),
    ("directory_sync", "POST /v1/directories/sync", syncing.SyncDirectories, DirectoriesSynced, "Read them now"),
    ("directory_list", "GET /v1/directories", admin.Nothing, syncing.Directories, "List directories"),
    ("directory_remove", "DELETE /v1/directories", syncing.OneDirectory, admin.Done, "Forget a directory"),
    ("reconcile", RECONCILE, admin.Nothing, admin.Reconciled, "Catch Qdrant up ahead of a search", True),
)
# fmt: on
