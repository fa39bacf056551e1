"""Vega-Lite to SVG, in a process of its own.

The JavaScript engine inside `vl_convert` aborts its whole process when it cannot reserve address space, as under
`ulimit -v`. Here that costs only the chart. Run as a script, this file is that process: a line in, a line out.
"""

import atexit
import json
import subprocess
import sys
import threading
from contextlib import suppress
from functools import cache
from typing import Any

_one_at_a_time = threading.Lock()


class DrawingError(RuntimeError):
    """A chart could not be drawn."""


@cache
def _drawing_process() -> "subprocess.Popen[str]":
    """It ends when its input closes, and so never outlives this one."""
    process = subprocess.Popen(
        [sys.executable, "-P", __file__],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        text=True,
        start_new_session=True,
    )
    atexit.register(process.communicate)
    return process


def draw(spec: dict[str, Any], version: str) -> str:
    with _one_at_a_time:
        process, answer = _drawing_process(), ""
        assert process.stdin and process.stdout
        try:
            with suppress(BrokenPipeError):
                print(json.dumps([spec, version]), file=process.stdin, flush=True)
                answer = process.stdout.readline()
        finally:
            if not answer:  # also after Ctrl-C, or this chart's answer would be taken for the next one's
                process.kill()
                atexit.unregister(process.communicate)
                process.communicate()
                _drawing_process.cache_clear()
    if not answer:
        raise DrawingError("the drawing program stopped, as it does under a limit on address space (ulimit -v)")
    svg, error = json.loads(answer)
    if error:
        raise DrawingError(error)
    return svg


def _serve() -> None:
    import vl_convert

    for line in sys.stdin:
        spec, version = json.loads(line)
        try:
            answer = vl_convert.vegalite_to_svg(spec, vl_version=version, allowed_base_urls=[]), ""
        except ValueError as error:
            answer = "", str(error)
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve()
