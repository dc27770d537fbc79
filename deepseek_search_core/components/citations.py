"""Turn the labels in a model's answer into links to the sources that it was shown."""

from .._citations.answers import Citation, CitationStream, CitedAnswer, Claim, cite
from .._citations.sources import Source, distilled, numbered
from .._documents.labels import label_for
from .._tools.repeats import RepeatFilter

__all__ = [
    "Citation",
    "CitationStream",
    "CitedAnswer",
    "Claim",
    "RepeatFilter",
    "Source",
    "cite",
    "distilled",
    "label_for",
    "numbered",
]
