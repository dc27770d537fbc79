"""Text algorithms: choosing passages and condensing questions, with the standard library only."""

from .breaks import natural_cut
from .condense import condense
from .passages.selection import select_passages
from .passages.top_k import best_passages
from .shreds import drop_shreds

__all__ = ["best_passages", "condense", "drop_shreds", "natural_cut", "select_passages"]
