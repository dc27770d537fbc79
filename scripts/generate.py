"""Write what follows from the option classes: their keyword types, and the reference page.

Run `python -m scripts.generate` after changing an option or a public docstring.
"""

import ast
import dataclasses
import importlib
import inspect
import re
import subprocess
import sys
import textwrap
import typing
from itertools import pairwise
from pathlib import Path

from pydantic import BaseModel

from deepseek_search_core._text import Ranker

ROOT = Path(__file__).parent.parent
CORE = "deepseek_search_core"
SEARCH_KEYWORDS = f"{CORE}/_request/keywords.py"
PUBLIC_MODULES = [
    CORE,
    f"{CORE}.providers",
    f"{CORE}.components",
    *(
        f"{CORE}.components.{each.stem}"
        for each in sorted(ROOT.glob(f"{CORE}/components/[!_]*.py"))
    ),
    f"{CORE}.testing",
    "langchain_deepseek_search",
    "langchain_deepseek_search.middleware",
    "llama_index_deepseek_search",
]
HEADER = '''"""{}

Written by scripts/generate.py from the option classes: change those, and run it.
"""
'''
QUALIFIED = re.compile(r"\b((?:\w+\.)+)(\w+)")


def is_ours(thing):
    return "deepseek_search" in getattr(thing, "__module__", "")


def field_docs(model):
    """The string that follows each field in the source."""
    docs = {}
    for kind in filter(is_ours, reversed(model.__mro__)):
        body = ast.parse(textwrap.dedent(inspect.getsource(kind))).body[0].body
        for field, after in pairwise(body):
            if isinstance(field, ast.AnnAssign) and isinstance(after, ast.Expr):
                docs[field.target.id] = inspect.cleandoc(after.value.value)
    return docs


def input_type(field):
    """What may be passed, written with qualified names."""
    if field.annotation == Ranker | None:
        return f"{CORE}._text.Ranker | None"
    stated = [each.json_schema_input_type for each in field.metadata if _states_input(each)]
    text = inspect.formatannotation(stated[0] if stated else field.annotation)
    text = text.replace("NoneType", "None").replace("pathlib._local", "pathlib")
    return text if text.endswith("| None") or text.startswith("Optional") else f"{text} | None"


def _states_input(validator):
    stated = getattr(validator, "json_schema_input_type", typing.Any)
    return stated is not typing.Any and type(stated).__name__ != "PydanticUndefinedType"


def keywords_class(name, base, model, fields):
    docs, lines = field_docs(model), []
    for field in fields:
        lines.append(f"{field}: {input_type(model.model_fields[field])}")
        lines += [f'"""{docs[field]}"""'] if field in docs else []
    body = "\n".join([f'"""The fields of `{model.__name__}`, as keyword arguments."""\n', *lines])
    return f"class {name}({base}, total=False):\n{textwrap.indent(body, '    ')}\n"


def module_text(path, summary, classes, imports=""):
    """Import what the classes name, and leave the layout to ruff."""
    imports += "from typing import Any, Literal, Optional, TypedDict, Union\n"

    def unqualified(match):
        nonlocal imports
        module = match[1][:-1].replace(CORE, ".", 1)
        imports += f"from {module} import {match[2]}\n"
        return match[2]

    def line_text(line):
        is_field = re.match(r"    \w+: ", line)
        return QUALIFIED.sub(unqualified, line) if is_field else line

    body = "\n".join(map(line_text, "\n".join(classes).split("\n")))
    text = f"{HEADER.format(summary)}\n{imports}\n{body}"
    for command in (["check", "--fix-only", "--unsafe-fixes"], ["format"]):
        ruff = [sys.executable, "-m", "ruff", *command, "--quiet", "--stdin-filename", path]
        text = subprocess.check_output(ruff, input=text, encoding="utf-8", cwd=ROOT)
    return text


def keyword_modules():
    components = importlib.import_module(f"{CORE}.components")
    shared, search = components.Options, components.Options.__base__
    yield (
        SEARCH_KEYWORDS,
        module_text(
            SEARCH_KEYWORDS,
            "The search options, for type checkers and editors.",
            [keywords_class("SearchKeywords", "TypedDict", search, search.model_fields)],
        ),
    )
    own = [name for name in shared.model_fields if name not in {*search.model_fields, "client"}]
    classes = [
        keywords_class("_Keywords", "SearchKeywords", shared, own)
        + "    api_key: str | pydantic.SecretStr | None\n"
    ]
    # They inherit as the option classes do.
    names = {shared: "_Keywords"}
    for name in ("SearchTool", "FetchTool", "Toolkit", "Retriever", "Loader"):
        for model in reversed(getattr(components, f"{name}Options").__mro__):
            if model in names or not issubclass(model, shared):
                continue
            base = model.__base__
            # `urls` is named in each signature, since it may be passed by position.
            own = [each for each in model.model_fields if each not in {*base.model_fields, "urls"}]
            if model.__name__ == f"{name}Options":
                names[model] = f"{name}Keywords"
            elif own:
                names[model] = f"_{model.__name__.removesuffix('Options')}Keywords"
            else:
                names[model] = names[base]
                continue
            classes.append(keywords_class(names[model], names[base], model, own))
    path = f"{CORE}/_documents/keywords.py"
    summary = "The components' options, for type checkers and editors."
    yield (
        path,
        module_text(path, summary, classes, "from .._request.keywords import SearchKeywords\n"),
    )


def prose(thing):
    """A docstring as Markdown, with its `Args` and `Raises` as lists."""
    text = re.sub(r"\n {8}", " ", inspect.cleandoc(thing.__doc__ or ""))
    return re.sub(r"\n {4}([\w, ]+):", r"\n- `\1`:", text).replace(":\n- ", ":\n\n- ")


def call_text(name, function):
    node = ast.parse(textwrap.dedent(inspect.getsource(function))).body[0]
    arguments = re.sub(r"^(self|cls)(, )?", "", ast.unparse(node.args))
    prefix = "await " if inspect.iscoroutinefunction(function) else ""
    return f"`{prefix}{name}({arguments}) -> {ast.unparse(node.returns)}`"


def options_table(model):
    docs, rows = field_docs(model), []
    for name, field in model.model_fields.items():
        if name in inspect.get_annotations(model):
            default = (
                "" if field.is_required() else repr(field.get_default(call_default_factory=True))
            )
            default = f"`{default}`" if 0 < len(default) < 40 else ""
            meaning = " ".join(docs.get(name, "").split()).replace("|", "\\|")
            rows.append(f"| `{name}` | {default} | {meaning} |")
    return "\n".join(["| Field | Default | Meaning |", "|---|---|---|", *rows]) if rows else ""


def entry(name, thing):
    if inspect.isfunction(thing):
        return [f"### `{name}`", call_text(name, thing), prose(thing)]
    parts = [f"### `{name}`", prose(thing)]
    if issubclass(thing, BaseModel):
        bases = [each.__name__ for each in thing.__mro__[1:] if is_ours(each)]
        if inherited := [
            f"`{each}`" for each in bases if each.endswith("Options") and each[0] != "_"
        ]:
            parts.append(f"It has the fields of {', '.join(inherited)}.")
        parts.append(options_table(thing))
    elif dataclasses.is_dataclass(thing):
        docs = field_docs(thing)
        rows = (f"| `{it.name}` | {docs.get(it.name, '')} |" for it in dataclasses.fields(thing))
        parts.append("\n".join(["| Field | Meaning |", "|---|---|", *rows]))
    for member, value in list(vars(thing).items()):
        value = getattr(value, "__func__", value)
        is_documented = (member[0] != "_" and isinstance(value, property)) or (
            member[0] != "_" and inspect.isfunction(value) and is_ours(value)
        )
        if is_documented and value.__doc__:
            title = f"`.{member}`" if isinstance(value, property) else call_text(member, value)
            parts.append(f"{title}: {prose(value)}")
    return parts


def reference():
    errors = importlib.import_module(f"{CORE}._base.errors").__doc__.partition("\n\n")[2]
    parts = [
        "# Reference",
        "This page is written from the source by `python -m scripts.generate`. Every error that a "
        "call raises is a `DeepSeekSearchError`:",
        f"```text\n{errors.strip()}\n```",
        "A constructor or an assignment raises `ConfigurationError` for a missing key or a wrong "
        "set-up, and `InvalidRequestError` for a wrong or misspelt option. A framework's class "
        "raises what its component does, except that [tools](tools.md#errors) give most errors to "
        "the model.",
    ]
    for module in map(importlib.import_module, PUBLIC_MODULES):
        parts.append(f"## `{module.__name__}`")
        things = {name: getattr(module, name) for name in sorted(module.__all__)}
        described = {
            name: thing
            for name, thing in things.items()
            if (inspect.isclass(thing) or inspect.isfunction(thing))
            and not typing.is_typeddict(thing)
        }
        if others := [f"`{name}`" for name in things if name not in described]:
            parts.append(f"Its constants and types are {', '.join(others)}.")
        for name, thing in described.items():
            parts += entry(name, thing)
    return "\n\n".join(filter(None, parts)) + "\n"


def files():
    yield from keyword_modules()
    yield "docs/reference.md", reference()


if __name__ == "__main__":
    for path, text in files():
        (ROOT / path).write_text(text, "utf-8")
