"""Write to the terminal. Text from the web is only ever text here: no escapes, no markup."""

import json
import re
import sys
from importlib.util import find_spec

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def harmless(text: str) -> str:
    return _CONTROLS.sub("", text)


def say(text: str, style: str = "") -> None:
    text = harmless(text)
    if style and sys.stdout.isatty():
        from rich.console import Console

        Console().out(text, style=style, highlight=False)
    else:
        # A console's own encoding may lack a character; files and pipes get UTF-8.
        encoding = sys.stdout.encoding if sys.stdout.isatty() else "utf-8"
        sys.stdout.buffer.write(f"{text}\n".encode(encoding, "replace"))
        sys.stdout.flush()


def as_json(value: object) -> str:
    text = json.dumps(value, ensure_ascii=False, indent=2)
    return _CONTROLS.sub(lambda control: f"\\u{ord(control[0]):04x}", text)


def note(text: str) -> None:
    print(harmless(" ".join(text.split())), file=sys.stderr)


def complain(text: str) -> None:
    note(f"dsearch: {text}")


def require(extra: str, *modules: str) -> None:
    if not all(map(find_spec, modules)):
        from deepseek_search_core.components import missing_extra

        complain(missing_extra(extra))
        sys.exit(1)
