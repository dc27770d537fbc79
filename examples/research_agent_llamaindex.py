"""A LlamaIndex research agent whose answer links to its sources.

Needs the `llamaindex` extra and `llama-index-llms-openai-like`.
Run: python examples/research_agent_llamaindex.py "Why are there two tides a day?"
"""

import asyncio
import os
import sys

from llama_index.core.agent.workflow import FunctionAgent
from llama_index.llms.openai_like import OpenAILike

from llama_index_deepseek_search import DeepSeekSearchToolSpec, cite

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
    streaming=False,
)


async def research(question):
    response = await agent.run(question)
    return cite(response, response)


answer = asyncio.run(research(" ".join(sys.argv[1:]) or "Why are there two tides a day?"))

print(answer.text, "Sources:", answer.references, sep="\n\n", end="\n\n")
for number, citation in enumerate(answer.citations, 1):
    print(f"Closest passage in {number}: {citation.quote!r}")
if answer.unknown:
    print("Cited, but never read:", *answer.unknown)
