"""Run a child process from a worker thread, with or without gevent."""

import contextlib
import os
import signal
import subprocess
import tempfile
import time

from .._runtime.threads import under_gevent, unpatched


def output_of(command: list[str], variables: dict[str, str], data: bytes, seconds: float) -> bytes:
    """What the command prints when it reads `data`. Raises `subprocess.TimeoutExpired`."""
    if not (under_gevent() and hasattr(os, "posix_spawn")):
        return subprocess.run(
            command, input=data, capture_output=True, env=variables, timeout=seconds
        ).stdout

    # gevent's `subprocess` works only in the main thread, and it disables the original.
    waitpid, deadline = unpatched("waitpid", os), time.monotonic() + seconds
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
                    raise subprocess.TimeoutExpired(command, seconds)
                unpatched("sleep", time)(0.02)
        printed.seek(0)
        return printed.read()
