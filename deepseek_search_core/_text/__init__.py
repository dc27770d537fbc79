"""Text algorithms: choosing passages and condensing questions."""

from .breaks import natural_cut as natural_cut
from .condense import condense as condense
from .pages import in_shreds as in_shreds
from .pages import repaired as repaired
from .passages.dictionary import FOCUS_DESCRIPTION as FOCUS_DESCRIPTION
from .passages.dictionary import miss_advice as miss_advice
from .passages.layout import outline as outline
from .passages.rankers import Ranker as Ranker
from .passages.rankers import RankerOption as RankerOption
from .passages.scoring import scored_pages as scored_pages
from .passages.selection import select_across as select_across
from .passages.selection import select_from as select_from
from .passages.selection import select_passages as select_passages
from .passages.top_k import best_passages as best_passages
