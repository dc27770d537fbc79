"""Citations of an answer that is still arriving, and of LlamaIndex's engines."""

import random
import sys

import pytest
from langchain_core.documents import Document
from llama_index.core.chat_engine import CondenseQuestionChatEngine, ContextChatEngine
from llama_index.core.llms import CompletionResponse, MockLLM
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.query_engine import (
    CitationQueryEngine,
    RetrieverQueryEngine,
    SubQuestionQueryEngine,
)
from llama_index.core.question_gen import LLMQuestionGenerator
from llama_index.core.response_synthesizers import get_response_synthesizer
from llama_index.core.retrievers import BaseRetriever
from llama_index.core.schema import NodeWithScore, TextNode
from llama_index.core.tools import QueryEngineTool

import llama_index_deepseek_search as llama
from deepseek_search_core import InvalidRequestError
from deepseek_search_core.components import citations
from langchain_deepseek_search import CitationStream, cite

from .test_citations import DOCUMENTS, MOON, READ, SPRING, SUN, TIDES, A, B, links

PIECES = [
    *"[[]]()()$$`\\\n\n  !.,-:#^s1x_【】†\u200b",
    *(
        "[1]",
        "[2]",
        "[1, 2]",
        "[7]",
        "[[1]]",
        r"\[1\]",
        "[citation:2]",
        "【2†L1-L4】",
        "(Source 1)",
    ),
    *(f"[{A}]", f"(see {B}, table 2)", A, B.lower(), f"[{A}]({A})", "S-", "[S-3f9a2]", "[文档2]"),
    *("\n```", "=", "[References 1]", "[web:2]", f"[citation:{A}]", f"（来源{B}）"),
    *("```", "\n```\n", "~~~", "``", "\n$$\n", "$$", r"\(", r"\)", r"\[", r"\]", "$5", r"\begin"),
    *("\n\n", "\r\n", "\n    ", "\n- ", "\n1. ", "https://c.com/", "(https://c.com/a_(b))", "(#a)"),
    *("Moon", "The Moon pulls on the near side", "潮汐。", "see ", "word " * 23, "1, " * 170),
]


@pytest.mark.parametrize("sources", [READ, [*READ, *DOCUMENTS]], ids=["labels", "numbers"])
def test_the_stream_equals_cite_however_the_answer_is_split(sources):
    chance = random.Random(0)
    for _ in range(700):
        answer = "".join(chance.choices(PIECES, k=chance.randint(1, 25)))
        whole = cite(answer, sources)
        for longest in (1, 12):
            stream, shown, done = CitationStream(sources), "", 0
            while done < len(answer):
                shown += stream.feed(answer[done : (done := done + chance.randint(1, longest))])
            assert (shown + stream.close(), stream.answer) == (whole.text, whole), answer


@pytest.mark.parametrize(
    "text",
    [
        *("Plain prose.", "An aside (which goes on", "In (2020", "A [link to", "潮汐（一天两次"),
        *("A stray ` and more", "It costs $5 or $HOME", "```\nx = [1", "$$\n[1", f"\n    [{A}"),
    ],
)
def test_what_cannot_become_a_citation_is_not_held_back(text):
    stream = CitationStream(DOCUMENTS)
    assert "".join(map(stream.feed, text)) == text


def test_a_mark_waits_only_until_it_is_decided():
    stream = CitationStream(DOCUMENTS)
    tokens = ["For $5 [", "1", "]", ". A ` [2] b", "` c ` [2]", " word" * 30]
    last = f"[[2]]({SUN})" + " word" * 30
    shown = ["For $5 ", "", "", f"[[1]]({MOON}). A ` ", "[2] b` c ` ", last]
    assert list(map(stream.feed, tokens)) == shown
    assert stream.answer.text == "".join(shown)


def test_a_label_is_judged_by_the_sources_so_far():
    stream = CitationStream()
    assert stream.feed(f"Early [{A}]. ") == f"Early [{A}]. "
    for each in (*READ, *DOCUMENTS):
        stream.add(each)
    assert stream.feed(f"Late [{A}] [2]") + stream.close() == f"Late [[1]]({MOON}) [[2]]({SUN})"
    assert stream.answer.unknown == [A]


@pytest.mark.parametrize("kind", [CitationStream, llama.CitationStream, citations.CitationStream])
def test_misuse_is_refused(kind):
    stream = kind()
    with pytest.raises(InvalidRequestError, match="not NoneType"):
        stream.feed(None)
    assert stream.close() == stream.close() == ""
    with pytest.raises(InvalidRequestError, match="closed"):
        stream.feed("More")


@pytest.mark.parametrize("unit", ["[", "[1,", "` [1] ", "$a [1]", "s-", "So it is [1]. ", "\n"])
def test_the_calls_made_grow_with_the_answer_and_no_faster(unit):
    def calls(repeats):
        made, stream = [], CitationStream([Document(SPRING, metadata={"url": MOON})])
        sys.setprofile(lambda *_: made.append(None))
        try:
            for char in unit * repeats:
                stream.feed(char)
            stream.close()
            assert stream.answer.text
        finally:
            sys.setprofile(None)
        return len(made)

    assert calls(600) < 2.5 * calls(300)


SAID = "Spring tides come twice a month [2]."


class Pages(BaseRetriever):
    def _retrieve(self, query_bundle):
        nodes = [
            TextNode(text=it, metadata={"url": url}) for url, it in [(SUN, TIDES), (MOON, SPRING)]
        ]
        return [NodeWithScore(node=each) for each in nodes]


class Says(MockLLM):
    def complete(self, prompt, **options):
        questions = '```json\n[{"sub_question": "Why?", "tool_name": "web"}]\n```'
        return CompletionResponse(text=questions if "sub_question" in prompt else SAID)

    def stream_complete(self, prompt, **options):
        return (CompletionResponse(text="", delta=char) for char in SAID)

    async def astream_complete(self, prompt, **options):
        async def pieces():
            for each in self.stream_complete(prompt):
                yield each

        return pieces()


def test_engines_that_show_no_numbers_are_not_cited_by_number():
    llm = Says()
    citing = CitationQueryEngine(Pages(), llm=llm)
    divided = SubQuestionQueryEngine(
        LLMQuestionGenerator.from_defaults(llm),
        get_response_synthesizer(llm),
        [QueryEngineTool.from_defaults(citing, name="web")],
        verbose=False,
    )
    plain = RetrieverQueryEngine.from_args(Pages(), llm=llm).query("Why?")
    chat = ContextChatEngine.from_defaults(Pages(), llm=llm).chat("Why?")
    for response in (plain, chat, divided.query("Why?")):
        cited = llama.cite(SAID, response)
        assert (cited.text, cited.citations) == (SAID, [])
    assert links(llama.cite(plain, plain.source_nodes).text) == [MOON]


def test_a_number_that_two_responses_gave_to_different_pages_names_neither():
    first, second = (CitationQueryEngine(Pages(), llm=Says()).query("Why?") for _ in "12")
    second.source_nodes[1].node.metadata["url"] = SUN
    assert llama.cite(second, [first, second]).unknown == ["2"]


@pytest.mark.parametrize("how", ["query", "chat"])
def test_a_streamed_response_is_cited_whole_or_token_by_token(how):
    engine = CitationQueryEngine.from_args(None, retriever=Pages(), llm=Says(), streaming=True)
    # The default memory races with itself, as stream_chat writes to it from two threads.
    memory = ChatMemoryBuffer.from_defaults()
    chat = CondenseQuestionChatEngine.from_defaults(engine, llm=Says(), memory=memory)
    ask = engine.query if how == "query" else chat.stream_chat
    unread = ask("Why?")
    cited = llama.cite(unread, unread)
    assert [(each.url, each.quote) for each in cited.citations] == [(MOON, SPRING)]
    response = ask("Why?")
    stream = llama.CitationStream(response)
    assert "".join(map(stream.feed, response.response_gen)) + stream.close() == cited.text
    if how == "query":
        with pytest.raises(InvalidRequestError, match="CitationStream"):
            llama.cite(response, response)
    else:
        assert llama.cite(response, response) == cited


async def test_an_async_chat_streams_its_citations():
    engine = CitationQueryEngine.from_args(None, retriever=Pages(), llm=Says(), streaming=True)
    chat = CondenseQuestionChatEngine.from_defaults(engine, llm=Says())
    response = await chat.astream_chat("Why?")
    with pytest.raises(InvalidRequestError, match="CitationStream"):
        llama.cite(response, response)
    stream = llama.CitationStream(response)
    shown = [stream.feed(token) async for token in response.async_response_gen()]
    assert links("".join(shown) + stream.close()) == [MOON]
