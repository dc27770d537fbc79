"""What every tool, retriever and loader takes: a client, and the search options."""

import copy
from functools import partial
from typing import Annotated, Any, ClassVar, Self

from pydantic import ConfigDict, Field, SecretStr, SkipValidation, field_validator, model_validator

from .._base.credentials import hiding_secrets
from .._base.errors import ConfigurationError, InvalidRequestError
from .._base.validation import as_list, validated
from .._client import DeepSeekSearchClient, default_client
from .._request.options import SearchOptions, Sites


class Options(SearchOptions):
    """The options of every component. An assigned value is checked, and applies from then on.

    A framework's pydantic class gets a component's options as fields by putting their class first
    among its bases. `Component.of(self)` then gives it the component that does the work.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True, extra="forbid", defer_build=True)

    takes_client_function: ClassVar[bool] = False
    """Whether `client` may be a function, which the adapter calls for each run."""
    may_be_none: ClassVar[tuple[str, ...]] = ()
    """The options for which None is a value. For any other it means the default."""

    client: Annotated[DeepSeekSearchClient, SkipValidation] = Field(exclude=True, repr=False)
    """By default, a client of its own for `api_key` and `base_url`."""
    # A field, so that a gateway's key is not sent elsewhere once a dump is loaded.
    base_url: str | None = Field(default=None, repr=False)
    """An https gateway."""
    drop_unknown: bool = False
    """Leave out metadata that is None, for stores that refuse nulls."""
    fill_unknown: bool = False
    """Give every document the same metadata keys and types, for stores with fixed columns."""

    @hiding_secrets
    def __init__(
        self,
        *,
        client: DeepSeekSearchClient | None = None,
        api_key: str | SecretStr | None = None,
        base_url: str | None = None,
        **options: Any,
    ) -> None:
        if client is None:
            client = default_client(api_key, base_url)
        elif api_key is not None or base_url not in (None, getattr(client, "base_url", None)):
            raise ConfigurationError("Pass either client=, or api_key= and base_url=.")
        fields = _without_none(options, type(self)) | _client_fields(client, type(self))
        validated(super().__init__, fields)

    @model_validator(mode="after")
    def _drop_or_fill(self) -> Self:
        if self.drop_unknown and self.fill_unknown:
            raise ValueError("pass drop_unknown or fill_unknown, not both")
        return self

    @classmethod
    def of(cls, source: "Options", /, **overrides: Any) -> Self:
        """One with the options that `source` has now. An override of None changes nothing."""
        names = cls.model_fields.keys() & type(source).model_fields.keys() - {"base_url"}
        own = {name: getattr(source, name) for name in names}
        return cls(**own | _without_none(overrides, cls))

    @hiding_secrets
    def __setattr__(self, name: str, value: Any) -> None:
        if name in ("api_key", "base_url"):
            raise ConfigurationError(f"To change {name}, assign a client that has the new one.")
        changes = {name: value}
        if name == "client":
            changes = _client_fields(value, type(self))
        elif name in type(self).model_fields:
            # Tried on a copy, as pydantic keeps a value that fails only beside another.
            check = partial(self.__pydantic_validator__.validate_assignment, copy.copy(self))
            changes[name] = getattr(validated(partial(check, name, value), {}), name)
        elif self.model_config.get("extra") != "allow" and _is_new(self, name):
            raise InvalidRequestError(f"{name}: no such option")
        for each, checked in changes.items():
            super().__setattr__(each, checked)


class LimitingOptions(Options):
    """For components whose domains limit what a model can read."""

    @field_validator("include_domains", mode="before", json_schema_input_type=list[str] | None)
    @classmethod
    def _refuse_empty_allow_list(cls, domains: object) -> object:
        if not (domains is None or isinstance(domains, Sites) or (domains := as_list(domains))):
            raise ConfigurationError("it is empty, which allows nothing. Pass None for no limit")
        return domains


class ComponentHolder:
    """For an adapter that is not a pydantic model: its options are those of its `component`."""

    component: Any

    def __getattr__(self, name: str) -> Any:
        if name != "component" and name in type(self.component).model_fields:
            return getattr(self.component, name)
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    @hiding_secrets
    def __setattr__(self, name: str, value: Any) -> None:
        held = vars(self).get("component")
        if held is not None and (name in type(held).model_fields or name == "api_key"):
            # A copy, since copies of the adapter hold the same one.
            setattr(held := copy.copy(held), name, value)
            name, value = "component", held
        elif held is not None and ComponentHolder in type(self).__bases__ and _is_new(self, name):
            # Not in a user's subclass, which may give an attribute any name.
            raise InvalidRequestError(f"{name}: no such option")
        super().__setattr__(name, value)


def _is_new(owner: object, name: str) -> bool:
    return not (name.startswith("_") or name in vars(owner) or hasattr(type(owner), name))


def _without_none(options: dict[str, Any], kind: type[Options]) -> dict[str, Any]:
    """A misspelt name stays, to be refused."""
    known = kind.model_fields.keys() - kind.may_be_none
    return {name: it for name, it in options.items() if it is not None or name not in known}


def _client_fields(client: object, kind: type[Options]) -> dict[str, Any]:
    if isinstance(client, DeepSeekSearchClient):
        # A mock of the client has no arguments.
        return {"client": client, "base_url": vars(client).get("_arguments", {}).get("base_url")}
    if kind.takes_client_function and callable(client) and not isinstance(client, type):
        return {"client": client, "base_url": None}
    raise ConfigurationError("client must be a DeepSeekSearchClient.")
