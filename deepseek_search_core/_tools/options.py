"""What a developer sets on the tools, and how the tools describe themselves."""

import re
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from .._base.errors import ConfigurationError
from .._base.sanitize import one_line
from .._documents.options import LimitingOptions
from .._request.options import ResultCount
from .._text import RankerOption
from .arguments import Arguments, ContentSearchArguments, FetchArguments, SearchArguments

_CITING = "Cite each claim with its source's label in square brackets, exactly as shown."

SEARCH_NAME = "deepseek_search"
# These are read on every turn, so they leave out what the arguments and the results say themselves.
SEARCH_DESCRIPTION = (
    "Search the web. Results have a summary, a relevance score (0-3) and an authority (0-4). "
    'Use a few key words. Operators: "exact phrase", -word, site:a.com, lang:en,zh. '
    f"Any date filter drops undated pages. {_CITING}"
)
FETCH_NAME = "deepseek_fetch"
FETCH_DESCRIPTION = (
    "Read public web pages. Without a focus, a long page is cut, and the text says which offset "
    f"reads on. {_CITING}"
)


class ToolOptions(LimitingOptions):
    """The search options are limits: a model may narrow them, but never widen them."""

    name: str
    description: str
    max_chars: Annotated[int, Field(ge=200)] = 8000  # less holds no source
    """The most text that one call gives the model."""
    ranker: RankerOption = None
    """Your own model, to reorder the best passages when the text does not all fit."""

    @field_validator("name")
    @classmethod
    def _name_that_models_take(cls, name: str) -> str:
        return _checked_name(name)

    @property
    def arguments_model(self) -> type[Arguments]:
        """The pydantic class of the model's arguments."""
        raise NotImplementedError


class SearchToolOptions(ToolOptions):
    """The options of a search tool."""

    name: str = SEARCH_NAME
    description: str = SEARCH_DESCRIPTION
    max_results: ResultCount = 5
    """How many results, unless the model asks for another number."""
    need_content: bool = False
    """Take each result's text from its page, unless the model asks for summaries."""

    @property
    def arguments_model(self) -> type[SearchArguments]:
        return ContentSearchArguments if self.need_content else SearchArguments


class FetchToolOptions(ToolOptions):
    """The options of a fetch tool. Of the search options, the domain limits apply."""

    name: str = FETCH_NAME
    description: str = FETCH_DESCRIPTION

    @property
    def arguments_model(self) -> type[FetchArguments]:
        return FetchArguments


class ToolkitOptions(SearchToolOptions):
    """The options of both tools together."""

    fetch_name: str | None = None
    """By default `deepseek_fetch`, or `<name>_fetch` so that two named sets do not collide."""
    fetch_description: str = FETCH_DESCRIPTION

    @model_validator(mode="after")
    def _fetch_name_that_models_take(self) -> Self:
        _checked_name(self.fetch_overrides["name"])
        return self

    @property
    def fetch_overrides(self) -> dict[str, str]:
        """Where the fetch tool's options differ from these."""
        usual = FETCH_NAME if self.name == SEARCH_NAME else f"{self.name}_fetch"
        return {"name": self.fetch_name or usual, "description": self.fetch_description}


def _checked_name(name: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]{1,64}", name):
        raise ConfigurationError(
            f"model APIs refuse the name {one_line(name, 80)!r}. "
            "Use 1 to 64 ASCII letters, digits, _ or -, as in uk_law"
        )
    return name
