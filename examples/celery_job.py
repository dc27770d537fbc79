"""Load many pages on many machines, at one pace, with one cache and under one daily cap.

Needs the `redis` extra and `celery`. Everywhere, set DEEPSEEK_SEARCH_REDIS_URL and PAGES_FOLDER.
On each machine:  celery --app examples.celery_job worker --pool gevent    (or --pool prefork)
Then:             python -m examples.celery_job URL [URL ...]
"""

import os
import sys
from pathlib import Path

from celery import Celery, group

from deepseek_search_core import DeepSeekSearchClient
from deepseek_search_core.components import Loader

REDIS_URL = os.environ["DEEPSEEK_SEARCH_REDIS_URL"]
# A task fetches its pages together, so even a few processes keep the account's rate full.
PAGES_IN_A_TASK = 100

app = Celery("pages", broker=REDIS_URL, backend=REDIS_URL)
client = DeepSeekSearchClient(daily_spend_usd=5, cache_ttl=3600)


# If a worker dies, its task goes to another, which finds the finished pages in the cache.
@app.task(name="load_pages", acks_late=True, reject_on_worker_lost=True)
def load_pages(urls):
    loader = Loader(client=client, urls=urls, raise_on_error=False)
    for page in loader.lazy_load():
        # Or embed and store it. Its id is the same every time, so doing this twice is harmless.
        Path(os.environ["PAGES_FOLDER"], f"{page.id}.md").write_text(page.text, "utf-8")
    return {url: str(error) for url, error in loader.failures.items()}


if __name__ == "__main__":
    urls = sys.argv[1:]
    shares = [urls[at : at + PAGES_IN_A_TASK] for at in range(0, len(urls), PAGES_IN_A_TASK)]
    failures = [each for task in group(map(load_pages.s, shares))().get() for each in task.items()]
    for url, error in failures:
        print(f"Skipped {url}: {error}")
    print(f"{len(urls) - len(failures)} pages loaded, ${client.spent_today():.5f} spent today.")
