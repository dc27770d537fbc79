"""Turn the labels in a model's answer into links to the sources that it was shown."""

from .._citations.answers import Citation, CitedAnswer, Source, cite, numbered
from .._documents.labels import label_for
from .._tools.repeats import RepeatFilter

__all__ = ["Citation", "CitedAnswer", "RepeatFilter", "Source", "cite", "label_for", "numbered"]
