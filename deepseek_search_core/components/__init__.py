"""The tools, the retriever and the loader, with no framework, and what an adapter needs of them.

The LangChain, LlamaIndex, MCP and command-line packages use nothing else, so yours can do the same.
"""

from .._base.credentials import hiding_secrets, variables_from
from .._base.errors import missing_extra
from .._base.models import AUTHORITATIVE, GOOD_SCORE, MAX_SCORE
from .._base.sanitize import one_line
from .._base.urls import is_loopback, shown_url, url_list
from .._citations.sources import format_sources
from .._documents.keywords import (
    FetchToolKeywords,
    LoaderKeywords,
    RetrieverKeywords,
    SearchToolKeywords,
    ToolkitKeywords,
)
from .._documents.model_text import facts
from .._documents.options import ComponentHolder, Options
from .._documents.records import OWN_KEYS, VOLATILE_KEYS, Record, content_key, search_records
from .._engine.jobs import Job
from .._engine.records import collect_calls
from .._loader import Loader
from .._loading.options import LoaderOptions
from .._request.keywords import SearchKeywords
from .._request.options import MAX_QUERY_CHARS
from .._retriever import Retriever, RetrieverOptions
from .._tools.replies import SOURCE_KEYS, ToolReply
from .._tools.tools import (
    FETCH_NAME,
    SEARCH_NAME,
    FetchTool,
    FetchToolOptions,
    SearchTool,
    SearchToolOptions,
    Tool,
    Toolkit,
    ToolkitOptions,
    ToolOptions,
    for_the_model,
)

__all__ = [
    "AUTHORITATIVE",
    "FETCH_NAME",
    "GOOD_SCORE",
    "MAX_QUERY_CHARS",
    "MAX_SCORE",
    "OWN_KEYS",
    "SEARCH_NAME",
    "SOURCE_KEYS",
    "VOLATILE_KEYS",
    "ComponentHolder",
    "FetchTool",
    "FetchToolKeywords",
    "FetchToolOptions",
    "Job",
    "Loader",
    "LoaderKeywords",
    "LoaderOptions",
    "Options",
    "Record",
    "Retriever",
    "RetrieverKeywords",
    "RetrieverOptions",
    "SearchKeywords",
    "SearchTool",
    "SearchToolKeywords",
    "SearchToolOptions",
    "Tool",
    "ToolOptions",
    "ToolReply",
    "Toolkit",
    "ToolkitKeywords",
    "ToolkitOptions",
    "collect_calls",
    "content_key",
    "facts",
    "for_the_model",
    "format_sources",
    "hiding_secrets",
    "is_loopback",
    "missing_extra",
    "one_line",
    "search_records",
    "shown_url",
    "url_list",
    "variables_from",
]
