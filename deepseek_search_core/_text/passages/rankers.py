"""Reordering the shortlist of passages with the user's own model."""

import inspect
import math
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import islice
from typing import Annotated, Any, Protocol, TypeAlias, cast, runtime_checkable

from pydantic import Field, PlainValidator
from pydantic.json_schema import SkipJsonSchema

from ..._base.errors import ConfigurationError, logger
from .page import Excerpt, Page

_SHORTEST_LIST, _LONGEST_LIST = 16, 64
_PASSAGE_CHARS = 200  # Longer ones would spend the budget on what merely stands near a match.


ScoreFunction: TypeAlias = Callable[[str, list[str]], Iterable[float]]


# LangChain's three kinds, then LlamaIndex's two.
@runtime_checkable
class Embeddings(Protocol):
    def embed_query(self, text: str, /) -> Any: ...
    def embed_documents(self, texts: list[str], /) -> Any: ...


@runtime_checkable
class CrossEncoder(Protocol):
    def score(self, text_pairs: list[tuple[str, str]], /) -> Any: ...


@runtime_checkable
class DocumentCompressor(Protocol):
    def compress_documents(self, documents: Any, query: str, /) -> Any: ...


@runtime_checkable
class Embedding(Protocol):
    def get_query_embedding(self, query: str, /) -> Any: ...
    def get_text_embedding_batch(self, texts: list[str], /) -> Any: ...


@runtime_checkable
class NodePostprocessor(Protocol):
    def postprocess_nodes(self, nodes: Any, *, query_str: str) -> Any: ...


Ranker: TypeAlias = (
    ScoreFunction | Embeddings | CrossEncoder | DocumentCompressor | Embedding | NodePostprocessor
)


def score_function(ranker: Any) -> ScoreFunction:
    """Return any kind of ranker as a plain function. Methods tell the kinds apart."""
    kind = type(ranker)
    if not isinstance(ranker, type) and not inspect.iscoroutinefunction(ranker):
        if issubclass(kind, Embeddings):
            return partial(_similarities, ranker.embed_query, ranker.embed_documents)
        if issubclass(kind, Embedding):
            return partial(
                _similarities, ranker.get_query_embedding, ranker.get_text_embedding_batch
            )
        if issubclass(kind, DocumentCompressor):
            return partial(_compressor_order, ranker)
        if issubclass(kind, NodePostprocessor):
            return partial(_postprocessor_order, ranker)
        if issubclass(kind, CrossEncoder):
            return lambda question, texts: ranker.score([(question, each) for each in texts])
        if callable(ranker):
            return cast(ScoreFunction, ranker)
    raise ConfigurationError(
        "ranker must be a plain (not async) function of (question, passages), or an instance of "
        "LangChain's embeddings or cross-encoders or of LlamaIndex's embeddings or rerankers, "
        f"not {type(ranker).__name__}"
    )


def _checked(ranker: Any) -> Any:
    if ranker is not None:
        score_function(ranker)
    return ranker


RankerOption: TypeAlias = Annotated[
    Ranker | None, PlainValidator(_checked), SkipJsonSchema(), Field(exclude=True, repr=False)
]
"""The type of a component's `ranker` field."""


def rerank(
    pages: Sequence[Page], question: str, ranker: Ranker | None, *, max_chars: int, longest: int
) -> None:
    """Lift the shortlisted passages' scores above all others, in the ranker's order."""
    if ranker is None:
        return
    score = score_function(ranker)
    count = min(max(_SHORTEST_LIST, 3 * max_chars // _PASSAGE_CHARS), _LONGEST_LIST)
    shortlist = list(islice(_best_first(pages, min(longest, _PASSAGE_CHARS)), count))
    if not shortlist:
        return
    try:
        scores = [float(each) for each in score(question, [each.render() for each, _ in shortlist])]
        if len(scores) != len(shortlist) or any(map(math.isnan, scores)):
            raise ValueError(f"expected a number for each of {len(shortlist)} passages")
    except Exception as error:
        logger.warning("The ranker failed, so passages keep the built-in order: %r", error)
        return
    step = 2 * max(max(page.scores, default=0) for page in pages)
    worst_first = sorted(range(len(scores)), key=lambda place: (scores[place], -place))
    for level, place in enumerate(worst_first, 1):
        excerpt, run = shortlist[place]
        for index in run:
            excerpt.page.scores[index] += level * step
            excerpt.page.own[index] += level * step


def _best_first(pages: Sequence[Page], size: int) -> Iterator[tuple[Excerpt, list[int]]]:
    """Yield the best passages, each with the run of units that is its own."""
    taken: set[tuple[Page, int]] = set()
    units = [(page, index) for page in pages if page.matched for index in range(len(page.units))]
    for page, seed in sorted(units, key=lambda unit: -unit[0].scores[unit[1]]):
        if (page, seed) in taken or page.units[seed].is_heading:
            continue
        excerpt, run = Excerpt(page), [seed]
        excerpt.start_with(seed, sys.maxsize)
        for step in (1, -1):
            index = seed + step
            while (
                0 <= index < len(page.units)
                and page.units[index].paragraph == page.units[seed].paragraph
                and (page, index) not in taken
                and excerpt.add({index}, size)
            ):
                run.append(index)
                index += step
        run = sorted({*run, *(index for index in excerpt.chosen if index in page.blocks)})
        taken.update((page, index) for index in run)
        yield excerpt, run


def _similarities(
    embed_query: Callable[[str], Sequence[float]],
    embed_passages: Callable[[list[str]], Iterable[Sequence[float]]],
    question: str,
    passages: list[str],
) -> list[float]:
    """Return each passage's cosine similarity, times the query's length, which all share."""
    query = embed_query(question)
    return [
        sum(a * b for a, b in zip(query, vector, strict=True)) / (math.hypot(*vector) or 1)
        for vector in embed_passages(passages)
    ]


# The core imports no framework. Whoever holds one of these rankers has loaded its classes.
def _compressor_order(compressor: Any, question: str, passages: list[str]) -> list[float]:
    document = sys.modules["langchain_core.documents"].Document
    documents = [document(text, metadata={"place": place}) for place, text in enumerate(passages)]
    kept = compressor.compress_documents(documents, question)
    return _from_order([each.metadata["place"] for each in kept], len(passages))


def _postprocessor_order(reranker: Any, question: str, passages: list[str]) -> list[float]:
    schema = sys.modules["llama_index.core.schema"]
    nodes = [
        schema.NodeWithScore(node=schema.TextNode(id_=str(place), text=text))
        for place, text in enumerate(passages)
    ]
    kept = reranker.postprocess_nodes(nodes, query_str=question)
    return _from_order([int(each.node_id) for each in kept], len(passages))


def _from_order(best_first: list[int], count: int) -> list[float]:
    """Rerankers return only their top few. The rest tie, and so follow in our order."""
    return [-best_first.index(place) if place in best_first else -count for place in range(count)]
