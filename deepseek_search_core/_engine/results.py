"""Make a call's result from one provider's answers."""

from .._base.models import DEEPSEEK, Page, SearchResults
from .._http.call import Answer, Call
from .._request.options import clears_floors, passes
from .._request.plan import SearchPlan, merge_duplicates


def search_results(plan: SearchPlan, calls: list[Call], answers: list[Answer]) -> SearchResults:
    hits = [hit for answer in answers for hit in answer.hits]
    if len(answers) > 1:
        hits = list(merge_duplicates(sorted(hits, key=lambda hit: -(hit.rerank_score or 0))))
    hits = [hit for hit in hits if passes(plan.options, hit)]
    kept = [hit for hit in hits if clears_floors(plan.options, hit)]
    if plan.options.sort == "date":
        kept.sort(key=lambda hit: (not hit.date, -hit.date.timestamp() if hit.date else 0))
    is_deepseek = calls[0].provider.name == DEEPSEEK
    return SearchResults(
        kept[: plan.max_results],
        query=" | ".join(call.subject for call in calls),
        question=plan.question,
        condensed=plan.condensed if is_deepseek else len(calls[0].subject) < len(plan.question),
        below_limits=len(hits) - len(kept),
    )


def pages(calls: list[Call], answers: list[Answer]) -> list[Page]:
    # The cached page may have been fetched under another spelling of its address.
    return [
        answer.page.model_copy(update={"url": call.subject})
        for call, answer in zip(calls, answers, strict=True)
        if answer.page
    ]
