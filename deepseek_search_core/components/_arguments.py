"""What a model may pass to the two tools, and the schemas that it is shown."""

from collections.abc import Mapping
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator
from pydantic.json_schema import SkipJsonSchema

from .._request.options import SearchOptions, options_from
from .._request.urls import url_list
from .._validation import as_list

MAX_MODEL_RESULTS = 20
MAX_URLS = 10

# Some model providers refuse a property without a top-level `type`, as `X | None` produces.
_Unset = SkipJsonSchema[None]
_Text = Annotated[str, BeforeValidator(str)]
_Domains = Annotated[list[str] | _Unset, BeforeValidator(as_list)]


def _optional(description: str) -> Any:
    # A factory, because LangChain would write a plain None into the schema as `"default": null`.
    return Field(default_factory=lambda: None, description=description)


def _lean(schema: dict[str, Any]) -> None:
    """Every word of a schema is paid for on every turn."""
    for part in (schema, *schema["properties"].values()):
        part.pop("title", None)
    schema.pop("additionalProperties", None)


class Arguments(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra=_lean)

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, arguments: Any) -> Any:
        """Models send null, "" or "None" for what they mean to leave out."""
        if not isinstance(arguments, Mapping):
            return arguments
        return {
            name: value
            for name, value in arguments.items()
            if value is not None and (name == "query" or value not in ("", "null", "None"))
        }


class SearchArguments(Arguments):
    query: str = Field(description="What to search for, in up to 128 characters.")
    max_results: (
        Annotated[int, Field(ge=1), AfterValidator(lambda count: min(count, MAX_MODEL_RESULTS))]
        | _Unset
    ) = _optional(f"How many results, up to {MAX_MODEL_RESULTS}.")
    include_domains: _Domains = _optional("Search only these domains.")
    exclude_domains: _Domains = _optional("Leave out these domains.")
    after: _Text | _Unset = _optional("Published on or after YYYY-MM-DD.")
    before: _Text | _Unset = _optional("Published before YYYY-MM-DD.")
    max_age_days: int | _Unset = _optional("Published in the last N days.")
    need_content: bool = Field(
        default=False, description="Take each result's text from its page, not its summary."
    )

    @model_validator(mode="before")
    @classmethod
    def _number_as_query(cls, arguments: Any) -> Any:
        if isinstance(arguments, Mapping) and isinstance(arguments.get("query"), int | float):
            return {**arguments, "query": str(arguments["query"])}
        return arguments

    def filters(self) -> SearchOptions:
        return options_from({name: getattr(self, name) for name in self.model_fields_set})


class FetchArguments(Arguments):
    urls: Annotated[list[str], BeforeValidator(url_list)] = Field(
        min_length=1, max_length=MAX_URLS, description="The pages to read."
    )
    focus: _Text | _Unset = _optional(
        "What you are looking for. Returns only the passages about it."
    )
    offset: int = Field(default=0, ge=0, description="The character to read on from.")

    @model_validator(mode="before")
    @classmethod
    def _url_for_urls(cls, arguments: Any) -> Any:
        if isinstance(arguments, Mapping) and not arguments.get("urls"):
            return {"urls" if name == "url" else name: it for name, it in arguments.items() if it}
        return arguments
