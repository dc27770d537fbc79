"""Show the results of `dsearch search`."""

from deepseek_search_core.components import ToolReply, facts, one_line

from ._terminal import as_json, note, say


def show_results(reply: ToolReply, *, focused: bool, json: bool) -> None:
    shown = list(zip(reply.hits, reply.sources, strict=False))
    for line in reply.notes:
        note(line)
    if left_out := len(reply.hits) - len(shown):
        note(f"{left_out} more left out for lack of room. Raise --max-chars to see them.")
    if json:
        rows = [hit.result.model_dump(mode="json") for hit, _ in shown]
        for row, source in zip(rows, reply.sources if focused else (), strict=False):
            row["passages"] = source.text
        say(as_json({"query": " | ".join(it.query for it in reply.answers), "results": rows}))
        return
    for results in reply.answers:
        if results.condensed:
            note(f"Condensed to: {results.query}")
        if not results:
            note(f"No results for: {results.query}")
    for number, (hit, source) in enumerate(shown, 1):
        url, *details = facts(source.metadata)
        say(f"{number}. {hit.title or '(untitled)'}", "bold")
        say(f"   {url}", "cyan")
        say(f"   {' | '.join(details)}", "dim")
        say(f"   {one_line(hit.result.snippet or hit.result.summary, 400)}\n")
        if text := source.text if focused else hit.result.content:
            say(f"{text}\n")
