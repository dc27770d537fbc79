"""A research agent whose answer links to its sources.

Needs the `langchain` extra, `langchain` and `langchain-deepseek`.
Run: python examples/research_agent.py "Why are there two tides a day?"
"""

import sys

from langchain.agents import create_agent
from langchain_deepseek import ChatDeepSeek

from langchain_deepseek_search import DeepSeekFetchTool, DeepSeekSearchTool, cite
from langchain_deepseek_search.middleware import SourcesMiddleware

# In thinking mode DeepSeek wants its reasoning sent back after each tool call.
model = ChatDeepSeek(model="deepseek-flash", extra_body={"thinking": {"type": "disabled"}})
agent = create_agent(
    model,
    tools=[DeepSeekSearchTool(), DeepSeekFetchTool()],
    middleware=[SourcesMiddleware()],
    system_prompt="Research the question on the web, and cite your sources.",
)

question = " ".join(sys.argv[1:]) or "Why are there two tides a day?"
messages = agent.invoke({"messages": question})["messages"]
answer = cite(messages[-1], messages)

print(answer.text, "Sources:", answer.references, sep="\n\n", end="\n\n")
for number, citation in enumerate(answer.citations, 1):
    print(f"Closest passage in {number}: {citation.quote!r}")
if answer.unknown:
    print("Cited, but never read:", *answer.unknown)
