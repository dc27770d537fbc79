"""DeepSeek's Search and Fetch API for LlamaIndex."""

from importlib.util import find_spec

from deepseek_search_core.components import missing_extra

if find_spec("llama_index") is None:
    raise ImportError(missing_extra("llamaindex"))

from deepseek_search_core.components.sync import SyncReport

from ._citations import CitationStream, cite
from ._reader import DeepSeekSearchReader
from ._retriever import DeepSeekSearchRetriever
from ._tool_spec import DeepSeekSearchToolSpec, ToolResult

__all__ = [
    "CitationStream",
    "DeepSeekSearchReader",
    "DeepSeekSearchRetriever",
    "DeepSeekSearchToolSpec",
    "SyncReport",
    "ToolResult",
    "cite",
]
