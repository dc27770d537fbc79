"""A LlamaIndex research agent that streams its answer, with live links to its sources.

Needs the `llamaindex` extra and `llama-index-llms-openai-like`.
Run: python examples/research_agent_llamaindex.py "Why are there two tides a day?"
"""

import asyncio
import os
import sys

from llama_index.core.agent.workflow import AgentStream, FunctionAgent, ToolCallResult
from llama_index.llms.openai_like import OpenAILike

from llama_index_deepseek_search import CitationStream, DeepSeekSearchToolSpec

llm = OpenAILike(
    model="deepseek-flash",
    api_base=os.environ.get("DEEPSEEK_API_BASE", "https://api.deepseek.com"),
    api_key=os.environ["DEEPSEEK_API_KEY"],
    context_window=128_000,
    is_chat_model=True,
    is_function_calling_model=True,
    # In thinking mode DeepSeek wants its reasoning sent back after each tool call.
    additional_kwargs={"extra_body": {"thinking": {"type": "disabled"}}},
)
agent = FunctionAgent(
    llm=llm,
    tools=DeepSeekSearchToolSpec().to_tool_list(),
    system_prompt="Research the question on the web, and cite your sources.",
)


async def research(question):
    stream, running = CitationStream(), agent.run(question)
    async for event in running.stream_events():
        if isinstance(event, ToolCallResult):
            stream.add(event)
        elif isinstance(event, AgentStream):
            print(stream.feed(event.delta), end="", flush=True)
    await running  # This raises if the run failed.
    print(stream.close())
    return stream.answer


answer = asyncio.run(research(" ".join(sys.argv[1:]) or "Why are there two tides a day?"))

print("\nSources:", answer.references, sep="\n\n", end="\n\n")
for claim in answer.claims:
    print(f"Claim: {answer.text[claim.start : claim.end]!r}")
    print(f"  Closest passage in {claim.citation.url}: {claim.quote!r}")
if answer.unknown:
    print("Cited, but never read:", *answer.unknown)
