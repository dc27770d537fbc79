"""DeepSeek's Search and Fetch API for LangChain."""

from importlib.util import find_spec

from deepseek_search_core.components import missing_extra

if find_spec("langchain_core") is None:
    raise ImportError(missing_extra("langchain"))

from deepseek_search_core.components.sync import SyncReport

from ._citations import CitationStream, as_message, cite
from ._documents import format_documents, index_key
from ._loader import DeepSeekSearchLoader
from ._retriever import DeepSeekSearchRetriever
from ._tools import DeepSeekFetchTool, DeepSeekSearchTool, DeepSeekSearchToolkit

__all__ = [
    "CitationStream",
    "DeepSeekFetchTool",
    "DeepSeekSearchLoader",
    "DeepSeekSearchRetriever",
    "DeepSeekSearchTool",
    "DeepSeekSearchToolkit",
    "SyncReport",
    "as_message",
    "cite",
    "format_documents",
    "index_key",
]
