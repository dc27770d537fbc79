"""The ingestion example."""

import chromadb
from llama_index.core import MockEmbedding

from examples.ingest_pages import ingest

from .support import sent, urls

A, B = urls(2)


def test_the_ingestion_example_pays_only_for_what_changed(fast_vendor, tmp_path):
    for text in ("Low tide.", "High tide."):
        fast_vendor.requests.clear()
        fast_vendor.add_page(A, text)
        fast_vendor.add_page(B, "Slack water.")
        (table := tmp_path / "pages.csv").write_text(f"url,lastmod\n{A},{len(text)}\n{B},1\n")
        ingest(str(table), tmp_path, MockEmbedding(embed_dim=4))
    stored = chromadb.PersistentClient(tmp_path / "chroma").get_collection("site").get()
    assert sorted(stored["documents"]) == ["High tide.", "Slack water."]
    assert sent(fast_vendor, "url") == [A]
