"""Turn a download into a title and text, in bounded time and off the event loop."""

import asyncio
import contextlib
import json
import os
import signal
import subprocess
import sys
import tempfile
import time

from w3lib.encoding import html_to_unicode

from .._base.lifetimes import per_process
from .._base.sanitize import one_line
from .._runtime.loop import in_thread
from .._runtime.threads import under_gevent, unpatched
from . import parsers
from .parsers import Unreadable
from .reader import Download

MAX_SECONDS = 30

# Longer HTML is worth the second that it takes to start a process, which can be stopped.
_MAX_HTML_CHARS_IN_THREAD = 500_000
_HTML = ("text/html", "application/xhtml+xml")
_UNNAMED = ("", "application/octet-stream", "binary/octet-stream")
_TEXT_ENDINGS = ("json", "xml", "yaml", "toml", "markdown")

_turns = per_process(lambda: asyncio.Semaphore(2))


async def extract(download: Download) -> tuple[str, str]:
    """Return the title and the text, or raise `Unreadable`."""
    async with _turns():
        return await in_thread(lambda: _extract(download))


def _extract(download: Download) -> tuple[str, str]:
    kind, start = download.media_type, download.body[:1024].lstrip().lower()
    is_html = kind in _HTML or start.startswith((b"<!doctype html", b"<html"))
    if start.startswith(b"%pdf-") or (kind == "application/pdf" and not is_html):
        # pdfium is not thread-safe, and a crash in it would end the caller's process.
        return _in_process("PDF", download.url, download.body)
    is_text = kind.startswith("text/") or kind.endswith(_TEXT_ENDINGS)
    if not (is_html or is_text or (kind in _UNNAMED and b"\0" not in start)):
        raise Unreadable(f"it is {one_line(kind, 80) or 'binary'}, not HTML, PDF or text")
    _, text = html_to_unicode(download.charset and f"; charset={download.charset}", download.body)
    if not is_html or (is_text and kind not in _HTML):
        return "", text
    if len(text) > _MAX_HTML_CHARS_IN_THREAD:
        return _in_process("HTML", download.url, text.encode(errors="replace"))
    try:
        return parsers.parse_html(text, download.url)
    except Unreadable:
        raise
    except Exception as error:
        raise Unreadable(f"the HTML reader failed on it with {type(error).__name__}") from None


def _in_process(kind: str, url: str, data: bytes) -> tuple[str, str]:
    # It parses what strangers wrote, so it gets only the variables that Python needs, and no key.
    needed = ("SYSTEMROOT", "LD_LIBRARY_PATH", "PYTHONHOME")
    environment = {name: os.environ[name] for name in needed if name in os.environ}
    environment["PYTHONPATH"] = os.pathsep.join(filter(None, map(str, sys.path)))
    command = [sys.executable, "-P", parsers.__file__, kind]
    try:
        answer = json.loads(_output_of(command, environment, f"{url}\n".encode() + data))
    except subprocess.TimeoutExpired:
        raise Unreadable(f"reading the {kind} took over {MAX_SECONDS} s") from None
    except ValueError:
        raise Unreadable(f"the {kind} reader crashed or ran out of memory") from None
    except OSError as error:
        raise Unreadable(f"the {kind} reader could not start: {error.strerror}") from None
    if isinstance(answer, str):
        raise Unreadable(answer)
    return answer[0], answer[1]


def _output_of(command: list[str], variables: dict[str, str], data: bytes) -> bytes:
    """What the command prints when it reads `data`. Raises `subprocess.TimeoutExpired`."""
    if not (under_gevent() and hasattr(os, "posix_spawn")):
        return subprocess.run(
            command, input=data, capture_output=True, env=variables, timeout=MAX_SECONDS
        ).stdout

    # gevent's `subprocess` works only in the main thread, and it disables the original.
    waitpid, deadline = unpatched("waitpid", os), time.monotonic() + MAX_SECONDS
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(data)
        given.seek(0)
        streams = [
            (os.POSIX_SPAWN_DUP2, given.fileno(), 0),
            (os.POSIX_SPAWN_DUP2, printed.fileno(), 1),
            (os.POSIX_SPAWN_OPEN, 2, os.devnull, os.O_WRONLY, 0),
        ]
        pid = unpatched("posix_spawn", os)(command[0], command, variables, file_actions=streams)
        with contextlib.suppress(ChildProcessError, ProcessLookupError):  # gevent may reap it first
            while waitpid(pid, os.WNOHANG)[0] != pid:
                if time.monotonic() > deadline:
                    os.kill(pid, signal.SIGKILL)
                    with contextlib.suppress(ChildProcessError):
                        waitpid(pid, 0)
                    raise subprocess.TimeoutExpired(command, MAX_SECONDS)
                unpatched("sleep", time)(0.02)
        printed.seek(0)
        return printed.read()
