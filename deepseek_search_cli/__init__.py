"""The `dsearch` command. The core is imported only by a command that runs, so `--help` is quick."""

import os
import sys

from ._terminal import complain, require


def main() -> None:
    try:
        require("mcp" if sys.argv[1:2] == ["mcp"] else "cli", "typer", "rich")
        from ._commands import app

        status = app(prog_name="dsearch", standalone_mode=False)
        sys.stdout.flush()
    except KeyboardInterrupt:
        status = 130
    except BrokenPipeError:
        # Python flushes again at exit, which would complain.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        status = 141
    except Exception as error:
        # The parser's own errors have a message and an exit code of their own.
        usage = getattr(error, "format_message", None)
        complain(
            f"{usage().rstrip('.')}. See dsearch --help."
            if usage
            else str(error) or type(error).__name__
        )
        status = getattr(error, "exit_code", 1)
    sys.exit(status or 0)
