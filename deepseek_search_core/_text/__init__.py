"""Text algorithms: choosing passages and condensing questions."""

from .breaks import natural_cut
from .condense import condense
from .passages.advice import FOCUS_DESCRIPTION, miss_advice
from .passages.outline import outline
from .passages.rankers import Ranker, RankerOption
from .passages.scoring import scored_pages
from .passages.selection import select_across, select_from, select_passages
from .passages.top_k import best_passages
from .shreds import in_shreds, repaired

__all__ = [
    "FOCUS_DESCRIPTION",
    "Ranker",
    "RankerOption",
    "best_passages",
    "condense",
    "in_shreds",
    "miss_advice",
    "natural_cut",
    "outline",
    "repaired",
    "scored_pages",
    "select_across",
    "select_from",
    "select_passages",
]
