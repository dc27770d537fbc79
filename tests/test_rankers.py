"""`ranker=`: the user's own model reorders the shortlist."""

import asyncio
from unittest.mock import Mock

import pytest
from langchain_core.cross_encoders import BaseCrossEncoder
from langchain_core.documents import BaseDocumentCompressor
from langchain_core.embeddings import Embeddings
from llama_index.core.embeddings import BaseEmbedding
from llama_index.core.postprocessor.types import BaseNodePostprocessor

from deepseek_search_core import ConfigurationError, select_passages
from deepseek_search_core.components import Retriever

from .support import article, hit, results

QUESTION = "What was the keeper paid?"
ANSWER = "The keeper, who lived alone on the cape, had a salary of forty crowns."
PAGE = "\n\n".join(
    [*(f"The keeper paid visit {n}.\n\n{article(3)}" for n in range(12)), ANSWER, article(9)]
)


def vector(text):
    """The answer's direction is the question's, but other passages have longer vectors."""
    return [1.0, 0.0] if "salary" in text or text == QUESTION else [5.0, 5.0]


def by_salary(_question, passages):
    return [float("salary" in each) for each in passages]


class LangChainEmbeddings(Embeddings):
    def embed_query(self, text):
        return vector(text)

    def embed_documents(self, texts):
        return list(map(vector, texts))


class LangChainCrossEncoder(BaseCrossEncoder):
    def score(self, text_pairs):
        return [question == QUESTION and "salary" in text for question, text in text_pairs]


class LangChainReranker(BaseDocumentCompressor):
    def compress_documents(self, documents, query, callbacks=None):
        return [each for each in documents if "salary" in each.page_content]


class LlamaIndexEmbedding(BaseEmbedding):
    def _get_text_embedding(self, text):
        return vector(text)

    _get_query_embedding = _aget_query_embedding = _get_text_embedding


class LlamaIndexReranker(BaseNodePostprocessor):
    def _postprocess_nodes(self, nodes, query_bundle=None):
        assert query_bundle.query_str == QUESTION
        return sorted(nodes, key=lambda each: "salary" not in each.text)[:2]


KINDS = [
    lambda: by_salary,
    LangChainEmbeddings,
    LangChainCrossEncoder,
    LangChainReranker,
    LlamaIndexEmbedding,
    LlamaIndexReranker,
]


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_ranker_lifts_what_it_prefers(kind, vendor):
    assert ANSWER not in select_passages(PAGE, QUESTION, 200)
    assert ANSWER in select_passages(PAGE, QUESTION, 200, ranker=kind())
    vendor.script(results(hit(content=PAGE)))
    retriever = Retriever(mode="passages", max_chars=600, ranker=kind())
    assert ANSWER in retriever.retrieve(QUESTION)[0].text


def test_the_shortlist_has_sixteen_passages_and_ties_keep_our_order():
    ranker = Mock(side_effect=lambda _, passages: [0] * len(passages))
    kept = select_passages(PAGE, "salary", 100, ranker=ranker)
    [((question, passages), _)] = ranker.call_args_list
    assert (question, len(passages), passages[0]) == ("salary", 16, ANSWER)
    assert kept == select_passages(PAGE, "salary", 100)


@pytest.mark.parametrize(
    "ranker",
    [
        Mock(side_effect=OSError("no model")),
        lambda _, passages: [1.0],
        lambda _, passages: None,
        lambda _, passages: passages,
        lambda _, passages: [float("nan")] * len(passages),
    ],
)
def test_a_ranker_that_fails_leaves_our_order_with_a_warning(ranker, caplog):
    assert select_passages(PAGE, QUESTION, 200, ranker=ranker) == select_passages(
        PAGE, QUESTION, 200
    )
    assert [each.levelname for each in caplog.records if "ranker" in each.message] == ["WARNING"]


@pytest.mark.parametrize("ranker", ["ms-marco-MiniLM", LangChainEmbeddings, asyncio.sleep])
def test_what_is_not_a_ranker_is_refused_at_once(ranker, vendor):
    with pytest.raises(ConfigurationError, match="ranker must be"):
        select_passages("Short.", QUESTION, ranker=ranker)
    with pytest.raises(ConfigurationError, match="ranker must be"):
        Retriever(ranker=ranker)


async def test_a_ranker_runs_on_no_loop_and_may_call_the_client(vendor):
    vendor.script(results(hit(content=PAGE)))

    def ranker(question, passages):
        asyncio.run(asyncio.sleep(0))  # This fails on a loop, as the blocking fetch would.
        retriever.client.fetch("example.com")
        return by_salary(question, passages)

    retriever = Retriever(mode="passages", max_chars=600, ranker=ranker)
    assert ANSWER in retriever.retrieve(QUESTION)[0].text
    assert ANSWER in (await retriever.aretrieve(QUESTION))[0].text
