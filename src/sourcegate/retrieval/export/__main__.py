"""`python -m sourcegate.retrieval.export KIND MODEL FOLDER`, which `prepared` runs in a process of its own."""

import sys
from pathlib import Path

from sourcegate.retrieval.prepared import PINNED, one_line


def main(kind: str, model: str, folder: str) -> None:
    if (kind, model) in PINNED:
        from sourcegate.retrieval.export.pinned import export_encoder, export_reranker
    else:
        from sourcegate.retrieval.export.reference import export_encoder, export_reranker
    (export_encoder if kind == "encoder" else export_reranker)(model, Path(folder))


if __name__ == "__main__":
    try:
        main(*sys.argv[1:])
    except Exception as error:  # the parent shows the last line of stderr as the cause
        sys.exit("\n" + one_line(error))
