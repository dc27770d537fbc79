"""What `sync` costs on the second night, and how its memory grows with a site's size.

Run: python -m benchmarks.sync
The stand-in serves pages of 30,000 characters. Each sync runs in a new process, into a SQLite
table with no embeddings, so that the memory measured is the sync's and not a store's.
Last comes the CPU time to build LlamaIndex's in-memory index and to update a tenth of it.
"""

import json
import random
import resource
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from deepseek_search_core import DeepSeekSearchClient
from deepseek_search_core.components import Loader
from deepseek_search_core.components.sync import SyncTarget
from deepseek_search_core.testing import Reply, StandIn

PAGE_CHARS, CHUNK_CHARS = 30_000, 2000
TEXT = "".join(random.Random(0).choices("etaoinshrdlu   ", k=PAGE_CHARS))


class Table(SyncTarget):
    def __init__(self, path):
        self.db = sqlite3.connect(path)
        self.db.execute("CREATE TABLE IF NOT EXISTS chunks (id TEXT PRIMARY KEY, text TEXT)")

    def split(self, record):
        starts = range(0, len(record.text), CHUNK_CHARS)
        return {f"{record.id}-{at}": record.text[at : at + CHUNK_CHARS] for at in starts}

    def add(self, chunks):
        with self.db:
            self.db.executemany("INSERT INTO chunks VALUES (?, ?)", chunks.items())

    def find(self, ids):
        query = "SELECT id FROM chunks WHERE id IN (SELECT value FROM json_each(?))"
        return [id for (id,) in self.db.execute(query, [json.dumps(ids)])]

    def delete(self, copies):
        with self.db:
            ids = ([id] for copy in copies for id in copy.chunk_ids)
            self.db.executemany("DELETE FROM chunks WHERE id = ?", ids)


def job(folder, base_url, api_key, action):
    client = DeepSeekSearchClient(api_key, base_url=base_url, fetch_qps=2000)
    loader = Loader(url_file=f"{folder}/sitemap.xml", client=client)
    if action == "sync":
        outcome = loader.sync(Table(f"{folder}/chunks.db"), state=f"{folder}/state.db")
    else:
        outcome = f"{sum(1 for _ in loader.lazy_load())} loaded"
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(f"{peak:.0f} MB | {outcome}")


def night(label, folder, versions, action="sync"):
    def page(request):
        url = request.body["url"]
        return Reply(body={"title": "A page", "content": f"{url} {versions[url]} {TEXT}"})

    rows = (f"<url><loc>{url}</loc><lastmod>{it}</lastmod></url>" for url, it in versions.items())
    Path(folder, "sitemap.xml").write_text(f"<urlset>{''.join(rows)}</urlset>")
    with StandIn(override=page) as vendor:
        command = [sys.executable, "-m", "benchmarks.sync", folder, vendor.base_url, vendor.api_key]
        printed = subprocess.check_output([*command, action], text=True).strip()
        print(f"| {len(versions):,} | {label} | {len(vendor.requests):,} | {printed} |", flush=True)


def index_in_memory(size):
    from llama_index.core import MockEmbedding, VectorStoreIndex
    from llama_index.core.node_parser import TokenTextSplitter

    from llama_index_deepseek_search import DeepSeekSearchReader

    def page(request):
        url = request.body["url"]
        return Reply(body={"title": "A page", "content": f"{url} {versions[url]} {TEXT[:500]}"})

    versions = {f"https://docs.example.com/{number}": "2026-01-01" for number in range(size)}
    index = VectorStoreIndex(
        [], embed_model=MockEmbedding(8), transformations=[TokenTextSplitter()]
    )
    with StandIn(override=page) as vendor, tempfile.TemporaryDirectory() as folder:
        for label in ("Build in memory", "Update a tenth"):
            pages = {url: {"lastmod": it} for url, it in versions.items()}
            reader = DeepSeekSearchReader(pages, client=vendor.client(fetch_qps=2000))
            began = time.thread_time()  # requests and the stand-in have other threads
            report = reader.sync(index, state=f"{folder}/state.db")
            print(f"{label}: {time.thread_time() - began:.1f} s of CPU, {report}", flush=True)
            versions |= dict.fromkeys(list(versions)[::10], "2026-01-02")


def main():
    print("| Pages | Run | Requests | Peak memory | Report |\n|---|---|---|---|---|")
    for size in (1000, 3000, 10_000):
        versions = {f"https://docs.example.com/{number}": "2026-01-01" for number in range(size)}
        with tempfile.TemporaryDirectory() as folder:
            night("First night", folder, versions)
            versions |= dict.fromkeys(list(versions)[::50], "2026-01-02")
            night("Second night, 2% changed", folder, versions)
            if size == 1000:
                night("A plain reload", folder, versions, "load")
    index_in_memory(12_000)


if __name__ == "__main__":
    job(*sys.argv[1:]) if sys.argv[1:] else main()
