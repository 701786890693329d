"""Call a function in another process, on one thread and at a low priority.

That process imports this module first, so nothing here may load a numerical library.
"""

import ctypes
import multiprocessing
import os
import pkgutil
import signal
import sys
import threading
from contextlib import suppress
from typing import Any

from lssl_edge.base.errors import LsslEdgeError

_NICENESS = 10  # a tenth of a camera's share; at 19 a busy device would never finish
_BELOW_NORMAL = 0x4000  # Windows's priority class
_LOOK_EVERY_S = 0.1


def call_in_background(function: str, *arguments: object, stop: threading.Event) -> Any:
    """The result of `module:function`, or None if `stop` was set first.

    This process need not import the module. The other never outlives it.
    """
    context = multiprocessing.get_context("spawn")
    answers, sender = context.Pipe(duplex=False)
    process = context.Process(target=_call, args=(function, arguments, sender), daemon=True)
    with answers, suppress(EOFError, BrokenPipeError):
        with sender:
            process.start()
        try:
            while not stop.is_set():
                if answers.poll(_LOOK_EVERY_S):
                    result, failure = answers.recv()
                    if failure is not None:
                        raise LsslEdgeError(failure)
                    return result
        finally:
            process.kill()
            process.join()
    if stop.is_set():
        return None
    raise LsslEdgeError("the process was killed. Check the free memory.")


def _call(function: str, arguments: tuple[object, ...], sender: Any) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is for the parent, which ends this.
    os.environ.update({f"{library}_NUM_THREADS": "1" for library in ("OMP", "OPENBLAS", "MKL")})
    if sys.platform == "win32":
        ctypes.windll.kernel32.SetPriorityClass(ctypes.c_void_p(-1), _BELOW_NORMAL)
    else:
        os.nice(_NICENESS)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    with open(os.devnull, "w") as nowhere:  # noqa: PTH123
        for stream in (1, 2):  # They are the parent's, and carry its events.
            os.dup2(nowhere.fileno(), stream)
    try:
        sender.send((pkgutil.resolve_name(function)(*arguments), None))
    except Exception as error:
        sender.send((None, str(error) if isinstance(error, LsslEdgeError) else repr(error)))


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)
