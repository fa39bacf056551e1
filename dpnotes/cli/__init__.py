"""The `dpnotes` command: arguments in, one call to a public function, output. `commands.py` has the options."""

import argparse
import os
import signal
import sys
from collections.abc import Sequence
from typing import NoReturn

from dpnotes.cli.commands import add_commands, run_study
from dpnotes.messages import InputError, OverspendError


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        if "--epsilon" in message and "expected one" in message:  # argparse takes "-1,5" for an option
            message += ": ε must be a number above 0"
        raise InputError(f"{message}. See `{self.prog} --help`.")


def main(arguments: Sequence[str] | None = None) -> int:
    """Exit status 0 for success, 2 for bad input, and 1 otherwise."""
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(encoding="utf-8")  # schemas and CSV must not depend on the terminal's code page
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    parser = _Parser(
        prog="dpnotes", description="Measure where differential-privacy noise should go, and release a model."
    )
    add_commands(parser)
    run = None
    try:
        options = vars(parser.parse_args(arguments))
        run = options.pop("run")
        status = run(**options)
        sys.stdout.flush()
        return status or 0
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except (KeyboardInterrupt, OSError, OverspendError) as error:
        cause = "Stopped." if isinstance(error, KeyboardInterrupt) else f"{str(error).removesuffix('.')}."
        kept = " Finished trials are kept, and the same command goes on from there." if run is run_study else ""
        print(f"\nerror: {cause}{kept}", file=sys.stderr)
        return 1
