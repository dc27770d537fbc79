"""The stand-in in a process of its own, serving every client the same text in its own shape."""

import json
import multiprocessing
import random
import ssl
from collections import Counter
from contextlib import contextmanager
from urllib.parse import urlsplit

from deepseek_search_core.testing import Reply, StandIn

KEY = "benchmark-key"

_random = random.Random(0)
_WORDS = [
    "".join(_random.choices("etaoinshrdlucmfw", k=_random.randint(2, 9))) for _ in range(3000)
]
# Word frequencies fall off with rank, as in real text.
_WEIGHTS = [1 / rank for rank in range(1, len(_WORDS) + 1)]


def question(number):
    return " ".join(random.Random(number).choices(_WORDS[:300], k=4)) + f" {number}"


def _text(chars, joint):
    paragraphs = []
    while sum(map(len, paragraphs)) < chars:
        sentences = (
            " ".join(_random.choices(_WORDS, _WEIGHTS, k=_random.randint(6, 24))).capitalize() + "."
            for _ in range(_random.randint(1, 4))
        )
        paragraphs.append(" ".join(sentences))
    return joint.join(paragraphs)[:chars]


def _bodies(short_summaries):
    """Ten hits of 300 to 4,700 characters, as the vendor's are, and a page of 30,000."""
    sizes = [3300, 1200, 4700, 2600, 300, 3900, 2100, 4400, 1700, 3000]
    sizes = [700] * 10 if short_summaries else sizes
    hits = [
        {
            "url": f"https://site{rank}.example.com/docs/PATH" + "#1" * (rank % 3 == 1),
            "title": _text(60, " "),
        }
        | {"text": _text(size, "\n...\n"), "snippet": _text(500, " ... ")}
        for rank, size in enumerate(sizes)
    ]
    page = {"url": "https://example.com/", "title": "A page"}
    text = _text(30_000, "\n\n")

    def results(row):
        return [{"url": hit["url"], "title": hit["title"]} | row(hit) for hit in hits]

    scores = {"rerank_score": 2.1, "authority": 3, "date": "2026-10-26T16:00:00+00:00"}
    bodies = {
        "/v1/tools/search": {
            "results": results(lambda h: {"summary": h["text"], "snippet": h["snippet"]} | scores)
        },
        "/search": {
            "results": results(lambda h: {"content": h["text"] + h["snippet"], "score": 1})
        },
        "/v1/search": {
            "search_id": "s",
            "session_id": "s",
            "results": results(lambda h: {"excerpts": [h["text"], h["snippet"]]}),
        },
        "/v1/tools/fetch": {"title": page["title"], "content": text},
        "/extract": {"results": [page | {"raw_content": text}], "failed_results": []},
        "/v1/extract": {
            "extract_id": "e",
            "session_id": "s",
            "errors": [],
            "results": [page | {"excerpts": [], "full_content": text}],
        },
    }
    return {path: json.dumps(body).encode() for path, body in bodies.items()}


def _serve(pipe, settings, certificate):
    tls = None
    if certificate:
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        tls.load_cert_chain(certificate)
    bodies = _bodies(settings.pop("short_summaries", False))
    served_first, outage_seconds = settings.pop("outage", (0, 0))

    def answer(request):
        if len(stand_in.requests) > served_first and (
            request.time < stand_in.requests[served_first].time + outage_seconds
        ):
            return Reply.error(503)
        if request.path.endswith("search"):
            limits, latency = {"search": stand_in.search_qps}, stand_in.search_latency
        else:
            host = urlsplit(request.body.get("url", "")).hostname or ""
            limits = {"fetch": stand_in.fetch_qps, host: stand_in.domain_qps.get(host)}
            latency = stand_in.fetch_latency
        # New URLs each time, so that no client gains from remembering them.
        body = bodies[request.path].replace(b"PATH", b"%d" % len(stand_in.requests))
        return stand_in._limiter.refusal(limits) or Reply(body=body, delay=latency)

    with StandIn(api_key=KEY, override=answer, tls=tls, **settings) as stand_in:
        pipe.send(stand_in.base_url)
        pipe.recv()
        pipe.send(stand_in.requests)


class Served:
    """`base_url` while the service runs, and `requests` once it has stopped."""

    def __init__(self, base_url):
        self.base_url, self.requests = base_url, []

    @property
    def refused(self):
        return Counter(request.status for request in self.requests)[429]

    @property
    def connections(self):
        return len({request.connection for request in self.requests})


@contextmanager
def service(certificate=None, **settings):
    context = multiprocessing.get_context("spawn")
    ours, theirs = context.Pipe()
    process = context.Process(target=_serve, args=(theirs, settings, certificate), daemon=True)
    process.start()
    served = Served(ours.recv())
    try:
        yield served
    finally:
        ours.send("stop")
        served.requests = ours.recv()
        process.join()
