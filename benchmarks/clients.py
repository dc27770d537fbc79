"""Each way of calling that is timed. Given the service's URL, each sets up and returns a function
that takes the inputs and returns how many succeeded. Every client is pointed at loopback."""

import asyncio
from concurrent.futures import ThreadPoolExecutor

from service import KEY


def _count(outcomes, succeeded=bool):
    return sum(not isinstance(each, BaseException) and bool(succeeded(each)) for each in outcomes)


def _each(call, succeeded=bool):
    def attempt(item):
        try:
            return call(item)
        except Exception as error:
            return error

    return lambda inputs: _count(map(attempt, inputs), succeeded)


def _gathered(call, succeeded=bool):
    async def gather(inputs):
        return await asyncio.gather(*map(call, inputs), return_exceptions=True)

    return lambda inputs: _count(asyncio.run(gather(inputs)), succeeded)


def _runnable(runnable, how, wrap, succeeded):
    if how == "tool_call":  # as an agent calls a tool: the result must become a message
        call = {"type": "tool_call", "id": "1", "name": runnable.name}
        return _each(
            lambda item: runnable.invoke(call | {"args": wrap(item)}),
            lambda message: message.status == "success" and len(message.content) > 3000,
        )
    if how == "invoke":
        return _each(lambda item: runnable.invoke(wrap(item)), succeeded)

    def batch(inputs):
        outcomes = getattr(runnable, how)(list(map(wrap, inputs)), return_exceptions=True)
        return _count(asyncio.run(outcomes) if how == "abatch" else outcomes, succeeded)

    return batch


def _ours(url):
    return {"api_key": KEY, "base_url": url}


def tool(url, how):
    from langchain_deepseek_search import DeepSeekSearchTool

    search = DeepSeekSearchTool(**_ours(url))
    return _runnable(
        search, how, lambda query: {"query": query}, lambda text: text.count("</untrusted>") == 5
    )


def retriever(url, how):
    from langchain_deepseek_search import DeepSeekSearchRetriever

    return _runnable(DeepSeekSearchRetriever(**_ours(url)), how, str, bool)


def loader(url, how):
    from langchain_deepseek_search import DeepSeekSearchLoader

    return _loading(DeepSeekSearchLoader(raise_on_error=False, **_ours(url)), how)


def reader(url, how):
    from llama_index_deepseek_search import DeepSeekSearchReader

    return _loading(DeepSeekSearchReader(raise_on_error=False, **_ours(url)), how)


def client(url, how, **settings):
    from deepseek_search_core import DeepSeekSearchClient

    core = DeepSeekSearchClient(**_ours(url), **settings)
    return _gathered(core.asearch) if how == "asearch" else _loading(core, how)


def _loading(loading, how):
    def load(urls):
        outcomes = getattr(loading, how)(urls=urls)
        return _count(asyncio.run(outcomes) if how.startswith("a") else outcomes)

    return load


def single(url, kind, **settings):
    """One call of a chat's, through a tool."""
    from deepseek_search_core import DeepSeekSearchClient
    from langchain_deepseek_search import DeepSeekSearchToolkit

    core = DeepSeekSearchClient(**_ours(url), **settings)
    search, fetch = DeepSeekSearchToolkit(client=core).get_tools()
    search.handle_tool_error = fetch.handle_tool_error = False
    if kind == "search":
        return lambda name: search.invoke(f"chat {name}")
    return lambda name: fetch.invoke(f"https://site0.example.com/chat/{name}")


def threads_and_loops(url, _how):
    from deepseek_search_core import DeepSeekSearchClient

    core = DeepSeekSearchClient(**_ours(url), cache_ttl=0)

    def call(number, query):
        return asyncio.run(core.asearch(query)) if number % 2 else core.search(query)

    def together(queries):
        with ThreadPoolExecutor(len(queries)) as pool:
            return _count(pool.map(call, range(len(queries)), queries))

    return together


def tool_spec(url, _how):
    from llama_index_deepseek_search import DeepSeekSearchToolSpec

    search = DeepSeekSearchToolSpec(**_ours(url)).to_tool_list()[0]
    return _gathered(lambda query: search.acall(query=query), lambda out: out.raw_output.documents)


def llama_retriever(url, _how):
    from llama_index_deepseek_search import DeepSeekSearchRetriever

    return _gathered(DeepSeekSearchRetriever(**_ours(url)).aretrieve)


def _has_results(answer):
    return isinstance(answer, dict) and answer.get("results")


def tavily_search(url, how):
    from langchain_tavily import TavilySearch

    search = TavilySearch(tavily_api_key=KEY, api_base_url=url)
    return _runnable(search, how, lambda query: {"query": query}, _has_results)


def tavily_extract(url, how):
    from langchain_tavily import TavilyExtract

    extract = TavilyExtract(tavily_api_key=KEY, api_base_url=url)
    return _runnable(extract, how, lambda page: {"urls": [page]}, _has_results)


def parallel_search(url, how):
    from langchain_parallel import ParallelWebSearchTool

    search = ParallelWebSearchTool(api_key=KEY, base_url=url)
    return _runnable(search, how, lambda query: {"search_queries": [query]}, _has_results)


def parallel_extract(url, how):
    from langchain_parallel import ParallelExtractTool

    extract = ParallelExtractTool(api_key=KEY, base_url=url)
    return _runnable(extract, how, lambda page: {"urls": [page]}, bool)


def llama_tavily(url, how):
    from llama_index.tools.tavily_research import TavilyToolSpec
    from tavily import TavilyClient

    spec = TavilyToolSpec(api_key=KEY)
    spec.client = TavilyClient(api_key=KEY, api_base_url=url)  # the spec takes no base URL
    search, extract = spec.to_tool_list()
    if how == "search":
        return _gathered(lambda query: search.acall(query=query), lambda out: out.raw_output)
    return _gathered(lambda page: extract.acall(urls=[page]), lambda out: out.raw_output)
