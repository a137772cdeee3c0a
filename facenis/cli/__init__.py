"""The command line: parse, call the library, print. Commands import the library when they run."""

import atexit
import errno
import gc
import io
import logging
import os
import sys
import warnings

from facenis.cli.app import app
from facenis.cli.output import MessageHandler, say
from facenis.core.errors import FacenisError, PhotoError


def main() -> None:
    # Looking for garbage among the modules, as they load and at the exit, took a fifth of a call.
    # So the first search for it waits until they have loaded, and the later ones come sooner.
    gc.set_threshold(300_000)
    gc.callbacks.append(lambda *_: gc.set_threshold(50_000))
    atexit.register(gc.freeze)
    # Work is spread over photos. These libraries' own threads would only compete with that.
    for variable in ("OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ.setdefault(variable, "1")
    # What is wrong with a photo is reported in its result.
    os.environ.setdefault("OPENCV_LOG_LEVEL", "SILENT")
    warnings.filterwarnings("ignore", module="PIL")
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape", line_buffering=True)
    logging.getLogger("facenis").addHandler(MessageHandler())
    try:
        app(prog_name="facenis")
    except FacenisError as error:
        say(f"Error: {error}")
        sys.exit(1 if isinstance(error, PhotoError) else 2)
    except MemoryError:
        say("Error: there is not enough free memory")
        sys.exit(2)
    except OSError as error:
        # The library explains a full disk under its own files, which leaves standard output.
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        say(f"Error: cannot write the results: {error.strerror}")
        # Or Python would try again at the exit, and complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        sys.exit(2)
