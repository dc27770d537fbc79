"""`dsearch search`: find the hits as the search tool does, and show them to a person."""

import asyncio

from deepseek_search_core import SearchResults
from deepseek_search_core.components import SearchTool, facts, one_line, search_records

from ._terminal import as_json, note, say


def search_and_show(
    tool: SearchTool, queries: list[str], focus: str, *, refresh: bool, json: bool
) -> None:
    found = asyncio.run(tool.afind(queries, focus=focus, refresh=refresh))
    sources = asyncio.run(tool.areply(found, focus=focus)).sources if focus else []
    passages = {place: source.text for place, source in enumerate(sources)}
    for line in found.notes:
        note(line)
    hits = SearchResults(hit.result for hit in found.hits)
    if json:
        rows = [hit.model_dump(mode="json") for hit in hits]
        for place, row in enumerate(rows if focus else []):
            row["passages"] = passages.get(place, "")
        say(as_json({"query": " | ".join(it.query for it in found.answers), "results": rows}))
        return
    for answer in found.answers:
        if answer.condensed:
            note(f"Condensed to: {answer.query}")
        if not answer:
            note(f"No results for: {answer.query}")
    for place, (hit, record) in enumerate(zip(hits, search_records(hits), strict=True)):
        url, *details = facts(record.metadata)
        say(f"{place + 1}. {found.hits[place].title or '(untitled)'}", "bold")
        say(f"   {url}", "cyan")
        say(f"   {' | '.join(details)}", "dim")
        say(f"   {one_line(hit.snippet or hit.summary, 400)}\n")
        if text := passages.get(place) if focus else hit.content:
            say(f"{text}\n")
