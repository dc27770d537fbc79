"""A research agent that streams its answer, with live links to its sources.

Needs the `langchain` extra, `langchain` and `langchain-deepseek`.
Run: python examples/research_agent.py "Why are there two tides a day?"
"""

import sys

from langchain.agents import create_agent
from langchain_deepseek import ChatDeepSeek

from langchain_deepseek_search import CitationStream, DeepSeekFetchTool, DeepSeekSearchTool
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
stream = CitationStream()
for mode, event in agent.stream({"messages": question}, stream_mode=["values", "messages"]):
    if mode == "values":
        stream.add(event)
        if event["messages"][-1].type == "tool":  # Keep "Let me look." apart from the answer.
            print(stream.feed("\n\n"), end="")
    elif event[1]["langgraph_node"] == "model":
        print(stream.feed(event[0].text), end="", flush=True)
print(stream.close())
answer = stream.answer

print("\nSources:", answer.references, sep="\n\n", end="\n\n")
for claim in answer.claims:
    print(f"Claim: {answer.text[claim.start : claim.end]!r}")
    print(f"  Closest passage in {claim.citation.url}: {claim.quote!r}")
if answer.unknown:
    print("Cited, but never read:", *answer.unknown)
