"""Text algorithms: choosing passages and condensing questions."""

from .breaks import natural_cut as natural_cut
from .condense import condense as condense
from .passages.rankers import Ranker as Ranker
from .passages.selection import select_across as select_across
