"""Text algorithms: choosing passages and condensing questions."""

from .breaks import natural_cut as natural_cut
from .condense import condense as condense
from .pages import repaired as repaired
from .passages.dictionary import miss_advice as miss_advice
from .passages.layout import outline as outline
from .passages.rankers import Ranker as Ranker
from .passages.selection import select_across as select_across
from .passages.selection import select_passages as select_passages
from .passages.top_k import best_passages as best_passages
