"""Index a site in Chroma. Run it every night: it pays only for pages that have changed.

Kill it and run it again, and it carries on where it was.

Needs the `llamaindex` and `local` extras, `llama-index-vector-stores-chroma` and
`llama-index-embeddings-huggingface`.
Run: python examples/ingest_pages.py docs.example.com/guide
 or: python examples/ingest_pages.py urls.csv
"""

import sys
from pathlib import Path

import chromadb
from llama_index.core import VectorStoreIndex
from llama_index.core.node_parser import SentenceSplitter
from llama_index.vector_stores.chroma import ChromaVectorStore

from deepseek_search_core import DeepSeekSearchClient
from llama_index_deepseek_search import DeepSeekSearchReader


def ingest(site_or_file, folder, embed_model):
    collection = chromadb.PersistentClient(folder / "chroma").get_or_create_collection("site")
    index = VectorStoreIndex.from_vector_store(
        ChromaVectorStore(chroma_collection=collection),
        embed_model,
        transformations=[SentenceSplitter(chunk_size=256, chunk_overlap=20)],
    )
    client = DeepSeekSearchClient(fallbacks=["local"])  # for PDFs, which DeepSeek cannot read
    if Path(site_or_file).is_file():
        reader = DeepSeekSearchReader(url_file=site_or_file, client=client)
    else:
        reader = DeepSeekSearchReader(site=site_or_file, client=client)

    report = reader.sync(index, state=folder / "site.sync")

    print(f"{report}. ${report.cost_usd:.5f} spent.")
    for url, error in report.failures.items():
        print(f"Will try again next time: {url}: {error}")
    return index


if __name__ == "__main__":
    from llama_index.embeddings.huggingface import HuggingFaceEmbedding

    model = HuggingFaceEmbedding("sentence-transformers/all-MiniLM-L6-v2")
    ingest(sys.argv[1], Path("ingestion"), model)
