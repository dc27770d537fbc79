"""Show the results of `dsearch search`."""

from deepseek_search_core import SearchResults
from deepseek_search_core.components import facts, one_line, search_records

from ._terminal import as_json, note, say


def show_results(results: SearchResults, *, json: bool) -> None:
    if json:
        hits = [hit.model_dump(mode="json") for hit in results]
        say(as_json({"query": results.query, "results": hits}))
        return
    if results.condensed:
        note(f"Condensed to: {results.query}")
    if not results:
        note(f"No results for: {results.query}")
    for hit, record in zip(results, search_records(results), strict=True):
        url, *details = facts(record.metadata)
        say(f"{record.metadata['position']}. {hit.title or '(untitled)'}", "bold")
        say(f"   {url}", "cyan")
        say(f"   {' | '.join(details)}", "dim")
        say(f"   {one_line(hit.snippet or hit.summary, 400)}\n")
        if hit.content:
            say(f"{hit.content}\n")
