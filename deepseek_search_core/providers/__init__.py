"""Providers for `DeepSeekSearchClient(providers=[...])`, and the protocol for your own."""

from ._brave import Brave
from ._duckduckgo import DuckDuckGo
from ._exa import Exa
from ._firecrawl import Firecrawl
from ._jina import Jina
from ._kagi import Kagi
from ._local import Local
from ._plugin import FetchProvider, SearchProvider
from ._queries import Query
from ._searxng import SearXNG
from ._tavily import Tavily
from ._tinyfish import TinyFish

__all__ = [
    "Brave",
    "DuckDuckGo",
    "Exa",
    "FetchProvider",
    "Firecrawl",
    "Jina",
    "Kagi",
    "Local",
    "Query",
    "SearXNG",
    "SearchProvider",
    "Tavily",
    "TinyFish",
]
