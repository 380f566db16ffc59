"""The entry point: exit status 0 for done, 1 for failed or partly failed, 2 for bad usage."""

import atexit
import gc
import io
import os
import signal
import sys
from collections.abc import Sequence

from sourcegate.api.errors import SourcegateError, sentence
from sourcegate.doors.cli.parser import build_parser
from sourcegate.doors.cli.terminal import BadUsage, complain

INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    parser = build_parser()
    args = parser.parse_args((sys.argv[1:] if argv is None else argv) or ["--help"])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # Under cron the locale may be ASCII.
    os.umask(0o077)  # Qdrant and SQLite make files of their own in the store.
    # Imports and plans make many objects and little garbage: by default, collecting takes a quarter of a command.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    if argv is None and args.run in ("index", "sync", "reindex"):
        from sourcegate.gateway.upkeep import BACKGROUND

        os.nice(BACKGROUND)
    if argv is None and args.run in ("backup", "restore", "eval", "doctor"):
        signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))  # Unwinding removes their copies.
    from sourcegate.doors.cli.commands import run

    try:
        status = run(args)
        sys.stdout.flush()
        return status
    except SourcegateError as error:
        complain(sentence(error))
        return 2 if isinstance(error, BadUsage) else 1
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        complain(
            f"{error.filename or 'The store'}: {error.strerror or error}. Check the path, its permissions and the disk."
        )
        return 1
    except KeyboardInterrupt:
        return INTERRUPTED
