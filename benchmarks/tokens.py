"""The tokens that a model reads over one ten-call research run, with each vendor's tools.

Run: python benchmarks/tokens.py

A scripted model makes the same calls in a real agent. One loopback server gives every tool the
same hits and pages, taken from Python's own language reference, in that vendor's shape.
"""

import json
import os
import re
from functools import partial
from pydoc_data.topics import topics

from langchain.agents import create_agent
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, convert_to_openai_messages
from langchain_core.utils.function_calling import convert_to_openai_tool
from langchain_parallel import ParallelExtractTool, ParallelWebSearchTool
from langchain_tavily import TavilyExtract, TavilySearch
from llama_index.core.utils import get_tokenizer

from deepseek_search_core import select_passages
from deepseek_search_core.testing import Reply, StandIn
from langchain_deepseek_search import DeepSeekSearchToolkit
from langchain_deepseek_search.middleware import SourcesMiddleware

KEY = "benchmark-key"
SITE = "https://docs.example.com/reference/"
# The vendor's summaries run from 300 to 4,700 characters.
SUMMARY_CHARS = [3300, 1200, 4700, 2600, 300]
FOCUSED_CHARS = 8000
PAGE_CHARS = 28_800

QUESTION = "How does Python look up an attribute, and how do descriptors and slots change that?"
# Each call: the page to read (None to search), what is asked, and the words that answer it.
RUN = [
    (None, "attribute lookup instance class dictionary", None),
    (None, "__getattr__ __getattribute__ attribute access", None),
    ("attribute-access", "When is __getattr__ called?", "default attribute access fails"),
    (None, "descriptor __get__ __set__ instance dictionary override", None),
    ("specialnames", "Do data descriptors override the instance dictionary?", "always override"),
    (None, "__slots__ instance attribute __dict__ descriptor", None),
    ("specialnames", "What happens on assigning a name not in __slots__?", "unlisted variable"),
    (None, "class attribute lookup base classes method resolution order", None),
    ("types", "In which order are base classes searched for an attribute?", "C3 method"),
    ("assignment", "What does assigning to an attribute reference do?", "asked to assign"),
]


def ranked(texts, query):
    """The indexes of `texts`, by how many of the query's words each has and then how densely."""
    words = set(re.findall(r"\w+", query.lower()))

    def score(index):
        found = [word for word in re.findall(r"\w+", texts[index].lower()) if word in words]
        return len(set(found)), len(found) / (len(texts[index]) + 1)

    return sorted(range(len(texts)), key=score, reverse=True)


def summary(page, query, room):
    paragraphs, chosen = page.split("\n\n"), []
    for index in ranked(paragraphs, query):
        if len(paragraphs[index]) <= room or not chosen:
            chosen.append(index)
            room -= len(paragraphs[index]) + 5
    return "\n...\n".join(paragraphs[index] for index in sorted(chosen))


def heading(name):
    return {"url": SITE + name, "title": topics[name].partition("\n")[0]}


def hits(query, shape, need_content):
    names = list(topics)
    best = [names[index] for index in ranked(list(topics.values()), query)]
    return [
        heading(name)
        | shape(summary(topics[name], query, room))
        | ({"content": topics[name][:PAGE_CHARS]} if need_content else {})
        for name, room in zip(best, SUMMARY_CHARS, strict=False)
    ]


def answer(request):
    body, ids = request.body, {"search_id": "s", "extract_id": "e", "session_id": "s"}
    if request.path.endswith("search"):
        query = body.get("query") or body["search_queries"][0]
        facts = {"rerank_score": 2.1, "authority": 3, "date": "2026-10-26T16:00:00+00:00"}
        shape = {
            "/v1/tools/search": lambda text: {"summary": text} | facts,
            "/search": lambda text: {"content": text, "score": 0.9},
            "/v1/search": lambda text: {"excerpts": [text]},
        }[request.path]
        extra = {"search_id": "s", "session_id": "s"} if request.path == "/v1/search" else {}
        return Reply(body={"results": hits(query, shape, body.get("need_content"))} | extra)
    name = (body.get("url") or body["urls"][0]).removeprefix(SITE)
    text, page = topics[name], heading(name)
    if request.path == "/v1/tools/fetch":
        return Reply(body={"title": page["title"], "content": text})
    # The peers choose passages on their servers. Here they are given the ones that we would choose.
    focus = body.get("query") or body.get("objective")
    text = select_passages(text, focus, FOCUSED_CHARS) if focus else text
    if request.path == "/extract":
        return Reply(body={"results": [page | {"raw_content": text}], "failed_results": []})
    shaped = {"excerpts": [text]} if focus else {"excerpts": [], "full_content": text}
    return Reply(body={"results": [page | shaped], "errors": []} | ids)


def ours(url, middleware=()):
    tools = DeepSeekSearchToolkit(api_key=KEY, base_url=url).get_tools()
    return tools, lambda asked: {"query": asked}, lambda asked: {"focus": asked}, middleware


def tavily(url, focused):
    settings = {"tavily_api_key": KEY, "api_base_url": url}
    tools = [TavilySearch(**settings), TavilyExtract(**settings)]
    return tools, lambda it: {"query": it}, lambda it: {"query": it} if focused else {}, ()


def parallel(url, focused):
    settings = {"api_key": KEY, "base_url": url}
    tools = [ParallelWebSearchTool(**settings), ParallelExtractTool(**settings)]

    def read(asked):
        return {"search_objective": asked} if focused else {"full_content": True}

    return tools, lambda asked: {"search_queries": [asked]}, read, ()


class Model(GenericFakeChatModel):
    requests: list = []  # noqa: RUF012

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        self.requests.append(messages)
        return super()._generate(messages, *arguments, **options)


def tokens(text):
    return len(get_tokenizer()(text))


def folded(replies):
    return " ".join(" ".join(replies).replace("\\n", " ").split())


def searching_first(search, calls):
    """Give each search the next read's focus, and read only what has not been answered by then."""
    kept, replies = [], []
    for call, following, (page, _, words) in zip(calls, [*calls[1:], calls[-1]], RUN, strict=True):
        if not page:
            call["args"]["focus"] = following["args"].get("focus", "")
            replies.append(search.invoke(call["args"]))
        if not page or words not in folded(replies):
            kept.append(call)
    return kept


def measure(tools, search_arguments, read_arguments, middleware, *, searches_read=False):
    calls = [
        {"name": tools[1].name, "args": {"urls": [SITE + page], **read_arguments(asked)}}
        if page
        else {"name": tools[0].name, "args": search_arguments(asked)}
        for page, asked, _ in RUN
    ]
    calls = searching_first(tools[0], calls) if searches_read else calls
    turns = [AIMessage("", tool_calls=[call | {"id": str(n)}]) for n, call in enumerate(calls)]
    model = Model(messages=iter([*turns, AIMessage("Done")]))
    create_agent(model, tools, middleware=middleware).invoke({"messages": QUESTION})

    replies = [each for each in model.requests[-1] if each.type == "tool"]
    assert len(replies) == len(calls)
    assert all(
        each.status == "success" and re.search(rf"{SITE}|\[S-", each.text) for each in replies
    )
    schemas = tokens(json.dumps(list(map(convert_to_openai_tool, tools))))
    read = schemas * len(model.requests) + sum(
        tokens(message["content"]) + sum(tokens(str(it)) for it in message.get("tool_calls", []))
        for request in model.requests
        for message in convert_to_openai_messages(request)
    )
    text = folded(each.text for each in replies)
    answers = [words in text for _, _, words in RUN if words]
    return len(calls), schemas, sum(tokens(each.text) for each in replies), read, answers


def main():
    for name in [name for name in os.environ if name.startswith(("LANGSMITH_", "LANGCHAIN_"))]:
        del os.environ[name]
    setups = {
        "Ours, focused searches, with SourcesMiddleware": partial(
            ours, middleware=[SourcesMiddleware()]
        ),
        "Ours, focused searches": ours,
        "Ours, with SourcesMiddleware": partial(ours, middleware=[SourcesMiddleware()]),
        "Ours": ours,
        "Tavily, whole pages": partial(tavily, focused=False),
        "Tavily, focused": partial(tavily, focused=True),
        "Parallel, whole pages": partial(parallel, focused=False),
        "Parallel, focused": partial(parallel, focused=True),
    }
    print("| Tools | Calls | Schemas | Tool text | Read in all | Ours as a share | Answers shown |")
    print("|---|---|---|---|---|---|---|")
    least = None
    with StandIn(api_key=KEY, override=answer) as server:
        for name, setup in setups.items():
            figures = measure(*setup(server.base_url), searches_read="focused searches" in name)
            calls, schemas, text, read, answers = figures
            least = least or read
            print(
                f"| {name} | {calls} | {schemas:,} | {text:,} | {read:,} | {least / read:.0%} "
                f"| {sum(answers)} of {len(answers)} |"
            )


if __name__ == "__main__":
    main()
