"""What a model may pass to the two tools, and the schemas that it is shown.

In strict mode a model must fill in every argument, so each has a value that means "not set".
Strict modes also refuse bounds in a schema, so those are in words and checked here.
"""

import re
from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from .._base.validation import as_list
from .._documents.labels import is_label
from .._text.passages.dictionary import FOCUS_DESCRIPTION
from .url_text import urls_in

MAX_MODEL_RESULTS = 20
MAX_URLS = 10

_BLANK = re.compile(r"|null|None|\[\]|0(?:\.0+)?|-\d+(?:\.\d+)?")
_NEED_CONTENT = "Take each result's text from its page, not its summary."


def _urls(typed: object) -> list[str]:
    if not 1 <= len(urls := urls_in(typed)) <= MAX_URLS:
        raise ValueError(f"give at least 1 and at most {MAX_URLS}, not {len(urls)}")
    if label := next(filter(is_label, (url.strip("[]") for url in urls)), None):
        raise ValueError(f"{label} is a label. Give the URL that is shown under it")
    return urls


# Some model providers refuse a property without a top-level `type`, as `X | None` produces.
_Unset = SkipJsonSchema[None]
_Text = Annotated[str, BeforeValidator(str)]
_Domains = Annotated[list[str] | _Unset, BeforeValidator(lambda it: urls_in(as_list(it)))]
_Count = Annotated[int, AfterValidator(lambda count: min(count, MAX_MODEL_RESULTS))] | _Unset


def _optional(description: str) -> Any:
    # A factory, because LangChain would write a plain None into the schema as `"default": null`.
    return Field(default_factory=lambda: None, description=description)


def _lean(schema: dict[str, Any]) -> None:
    """Every word of a schema is paid for on every turn."""
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("additionalProperties", None)


def _is_blank(value: object) -> bool:
    """Whether a model wrote this for an argument that it means to leave out."""
    if isinstance(value, list):
        return not as_list(value)
    return value is False or bool(_BLANK.fullmatch(str(value).strip()))


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=_lean)

    @model_validator(mode="before")
    @classmethod
    def _as_meant(cls, arguments: Any) -> Any:
        if not isinstance(arguments, Mapping):
            return arguments
        # An unknown `min_score=0` stays, to be refused.
        given = {
            name: value
            for name, value in arguments.items()
            if not (_is_blank(value) if name in cls.model_fields else value in (None, "", []))
        }
        if isinstance(query := arguments.get("query"), str | int | float):
            given["query"] = str(query)
        if "url" in given and "urls" not in given and "urls" in cls.model_fields:
            given["urls"] = given.pop("url")
        if isinstance(arguments.get("need_content"), int):
            given["need_content"] = arguments["need_content"]
        return given


class SearchArguments(Arguments):
    query: str = Field(description="What to search for, in up to 128 characters.")
    max_results: _Count = _optional(
        f"How many results, up to {MAX_MODEL_RESULTS}. 0 means not set."
    )
    include_domains: _Domains = _optional("Search only these domains. [] means not set.")
    exclude_domains: _Domains = _optional("Leave out these domains. [] means not set.")
    after: _Text | _Unset = _optional('Published on or after YYYY-MM-DD. "" means not set.')
    before: _Text | _Unset = _optional('Published before YYYY-MM-DD. "" means not set.')
    max_age_days: int | _Unset = _optional("Published in the last N days. 0 means not set.")
    need_content: bool = Field(default=False, description=f"{_NEED_CONTENT} Usually false.")


class ContentSearchArguments(SearchArguments):
    need_content: bool = Field(default=True, description=f"{_NEED_CONTENT} Usually true.")


class FetchArguments(Arguments):
    urls: Annotated[list[str], BeforeValidator(_urls)] = Field(
        description=f"The pages to read, 1 to {MAX_URLS}."
    )
    focus: _Text | _Unset = _optional(f'{FOCUS_DESCRIPTION} "" means not set.')
    offset: int = Field(default=0, description="The character to read on from. 0 is the top.")
