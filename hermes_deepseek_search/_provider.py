"""The provider as Hermes sees it. Hermes expects failures to be returned, never raised."""

import asyncio
import logging
from typing import Any

from agent.web_search_provider import WebSearchProvider, get_provider_env
from tools.website_policy import check_website_access

from deepseek_search_core import (
    AllProvidersFailedError,
    BudgetExceededError,
    DeepSeekSearchError,
    InvalidRequestError,
)
from deepseek_search_core.components import (
    FetchTool,
    Record,
    SearchTool,
    for_the_model,
    variables_from,
)

from ._blocklist import MAX_RESULTS, HermesClient, blocked_domains

_KEY = "DEEPSEEK_API_KEY"
_LEAST_CHARS, _CHARS_PER_RESULT = 8000, 800
# Hermes shows the model no metadata, so the text itself must say when it is not the page.
_NOTES = {
    "summary": "(The page could not be fetched. This is its summary in the search index.)\n\n",
    "indexed_text": (
        "(The page could not be fetched. This is its text in the search index, "
        "which may be partial.)\n\n"
    ),
}


class DeepSeekSearchProvider(WebSearchProvider):  # type: ignore[misc]
    name = "deepseek-search"
    display_name = "DeepSeek Search"

    def is_available(self) -> bool:
        # A wrong setting must show as an error: if this is False, Hermes quietly uses another.
        return bool(get_provider_env(_KEY) or get_provider_env("DEEPSEEK_SEARCH_PROVIDERS"))

    def supports_extract(self) -> bool:
        return True

    def get_setup_schema(self) -> dict[str, Any]:
        key = {
            "key": _KEY,
            "prompt": "DeepSeek API key",
            "url": "https://platform.deepseek.com/api_keys",
        }
        tag = "DeepSeek's Search and Fetch API, with the same key as its models."
        return {"name": self.display_name, "badge": "paid", "tag": tag, "env_vars": [key]}

    def search(self, query: str, limit: int = 5) -> dict[str, Any]:
        try:
            count = min(max(int(limit), 1), MAX_RESULTS)
            max_chars = max(_LEAST_CHARS, count * _CHARS_PER_RESULT)
            tool = SearchTool(max_results=count, max_chars=max_chars, client=_client())
            sources = tool.call({"query": query}).sources
            hits = [_hit(position, source) for position, source in enumerate(sources, 1)]
        except Exception as error:
            return {"success": False} | _failure(error)
        return {"success": True, "data": {"web": hits}}

    async def extract(self, urls: list[str], **_options: Any) -> list[dict[str, Any]]:
        return await asyncio.gather(*map(_extract, urls))


def _client() -> HermesClient:
    """One process serves many profiles, and its own variables belong to only one of them.

    The cache, the pacing and the caps are the account's, so they outlast each client.
    """
    with variables_from(get_provider_env):
        return HermesClient()


def _hit(position: int, source: Record) -> dict[str, Any]:
    known = source.metadata
    return {
        "title": known["title"],
        "url": known["url"],
        "description": source.text,
        "position": position,
        "rerank_score": known["rerank_score"],
        "authority": known["authority"],
        "date": known["date"] and known["date"][:10],
    } | ({} if known["provider"] == "deepseek" else {"provider": known["provider"]})


async def _extract(url: str) -> dict[str, Any]:
    empty = {"url": url, "title": "", "content": "", "raw_content": "", "metadata": {}}
    try:
        if blocked := check_website_access(url):
            rule = {name: blocked[name] for name in ("host", "rule", "source")}
            return empty | {"error": blocked["message"], "blocked_by_policy": rule}
        tool = FetchTool(exclude_domains=blocked_domains(url), client=_client())
        # Hermes cuts a long page itself, and saves the rest for the model to read.
        [page] = (await tool.aread([url])).documents
    except Exception as error:
        return empty | _failure(error)
    text = _NOTES.get(page.metadata["content_kind"], "") + page.text
    found = {"title": page.metadata["title"], "metadata": page.metadata}
    return empty | found | {"content": text, "raw_content": text}


def _failure(error: Exception) -> dict[str, Any]:
    if not isinstance(error, DeepSeekSearchError):
        logging.getLogger("deepseek_search").error("A call from Hermes failed", exc_info=error)
        kind = type(error).__name__
        return {"error": f"deepseek-search raised {kind}. Hermes's log has the details."}
    # Hermes may hand a failure without this mark to other companies.
    mark = {"blocked_by_policy": {"source": "deepseek-search"}} if _is_refusal(error) else {}
    return {"error": str(for_the_model(error))} | mark


def _is_refusal(error: DeepSeekSearchError) -> bool:
    """Whether we chose not to send a request. An error with a status is a provider's."""
    if isinstance(error, AllProvidersFailedError):
        return any(map(_is_refusal, error.failures.values()))
    return isinstance(error, BudgetExceededError | InvalidRequestError) and not error.status
