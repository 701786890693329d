"""The `lssl-edge` command. Each subcommand parses, calls the library and prints.

No subcommand pays for another's imports: `lssl_edge.NAME` loads on first use, and the rest of the
library is imported inside functions.
"""

import atexit
import gc
import os
import sys

from lssl_edge.base.errors import InputError, LsslEdgeError
from lssl_edge.cli.output import prepare_streams, remark


def main() -> None:
    """Run the command line: exit status 0 when done, 2 for wrong input, 1 for anything else."""
    from lssl_edge.cli.app import app

    prepare_streams()
    # Otherwise Python searches all its modules for garbage as it exits, which is slow.
    atexit.register(gc.freeze)
    try:
        app(prog_name="lssl-edge")
    except InputError as error:
        _fail(str(error), 2)
    except LsslEdgeError as error:
        _fail(str(error), 1)
    except ImportError as error:
        from lssl_edge.base.opencv import explain_import_error

        cause = error.__cause__  # if `lssl_edge.NAME` has explained it already
        _fail(explain_import_error(cause if isinstance(cause, ImportError) else error), 1)
    except MemoryError:
        _fail("out of memory. Use less data at once, or a machine with more.", 1)
    except BrokenPipeError:  # The reader, such as `head`, has closed the pipe.
        _drop_stdout()
        sys.exit(1)
    except OSError as error:
        _drop_stdout()
        reason = f"{error.strerror or error}."
        _fail(f"{error.filename}: {reason}" if error.filename else reason, 1)


def _drop_stdout() -> None:
    """What could not be written would be tried again at exit, and fail with a traceback."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str, status: int) -> None:
    remark(f"error: {message}")
    sys.exit(status)
