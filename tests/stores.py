"""Real vector stores, each behind the same few methods in both frameworks."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path

import pytest
from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_text_splitters import CharacterTextSplitter
from llama_index.core import MockEmbedding, QueryBundle, VectorStoreIndex
from llama_index.core.node_parser import TextSplitter

from langchain_deepseek_search import DeepSeekSearchLoader
from llama_index_deepseek_search import DeepSeekSearchReader

from .support import free_port

SIZE = 4
EMBEDDING = DeterministicFakeEmbedding(size=SIZE)


def lacking(what):
    report = pytest.fail if os.environ.get("REQUIRE_STORES") else pytest.skip
    report(f"{what} is not installed; scripts/check-stores installs it and runs this test")


def need(module):
    try:
        return import_module(module)
    except ModuleNotFoundError:
        lacking(module)


@contextmanager
def postgres_server():
    if not (programs := os.environ.get("POSTGRES_BIN")):
        lacking("Postgres with pgvector")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()
    with tempfile.TemporaryDirectory() as folder:

        def run(program, *arguments):
            command = [Path(programs, program), "-D", f"{folder}/data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        if user:
            shutil.chown(folder, user)
        run("initdb", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-locale", "--no-sync")
        run("pg_ctl", "-l", "log", "-o", f"-F -h 127.0.0.1 -p {port} -k {folder}", "start")
        try:
            yield port
        finally:
            run("pg_ctl", "-m", "immediate", "stop")


def qdrant(folder):
    return need("qdrant_client").QdrantClient(path=str(folder))


class LangChainStore:
    loader = DeepSeekSearchLoader

    def __init__(self, kind, folder, port=None):
        name = folder.name
        if kind == "chroma":
            self.store = need("langchain_chroma").Chroma(name, EMBEDDING, str(folder))
        elif kind == "qdrant":
            client = qdrant(folder)
            vectors = need("qdrant_client.models").VectorParams(size=SIZE, distance="Cosine")
            client.create_collection(name, vectors)
            self.store = need("langchain_qdrant").QdrantVectorStore(client, name, EMBEDDING)
        elif kind == "lancedb":
            self.store = need("langchain_community.vectorstores.lancedb").LanceDB(
                embedding=EMBEDDING, uri=str(folder), mode="append"
            )
        elif kind == "milvus":
            connection = {"uri": f"{folder}.db"}
            self.store = need("langchain_milvus").Milvus(EMBEDDING, connection_args=connection)
            # With pymilvus 2.6, the integration uses a connection that it never opens.
            need("pymilvus").connections.connect(self.store.alias, **connection)
        else:
            self.store = need("langchain_postgres").PGVector(
                EMBEDDING,
                collection_name=name,
                connection=f"postgresql+psycopg://postgres@127.0.0.1:{port}/postgres",
            )

    def sync(self, loader, state):
        splitter = CharacterTextSplitter(" ", chunk_size=2, chunk_overlap=0)
        return loader.sync(self.store, state=state, splitter=splitter)

    def add(self, loader):
        documents = loader.load()
        self.store.add_documents(documents, ids=[each.id for each in documents])

    def chunks(self):
        found = self.store.similarity_search("a", k=50)
        return sorted(((it.page_content, it.metadata) for it in found), key=lambda it: it[0])


class Words(TextSplitter):
    def split_text(self, text):
        return text.split()


class LlamaIndexStore:
    loader = DeepSeekSearchReader

    def __init__(self, kind, folder, port=None):
        module, name = need(f"llama_index.vector_stores.{kind}"), folder.name
        if kind == "chroma":
            collection = need("chromadb").PersistentClient(folder).create_collection(name)
            store = module.ChromaVectorStore(collection)
        elif kind == "qdrant":
            store = module.QdrantVectorStore(name, qdrant(folder))
        elif kind == "lancedb":
            store = module.LanceDBVectorStore(str(folder))
        elif kind == "milvus":
            store = module.MilvusVectorStore(f"{folder}.db", dim=SIZE)
        else:
            store = module.PGVectorStore.from_params(
                "127.0.0.1", str(port), "postgres", "postgres", "", table_name=name, embed_dim=SIZE
            )
        self.index = VectorStoreIndex.from_vector_store(
            store, MockEmbedding(SIZE), transformations=[Words()]
        )

    def sync(self, loader, state):
        return loader.sync(self.index, state=state)

    def add(self, loader):
        self.index.insert_nodes(loader.load_data())

    def chunks(self):
        # Not `retrieve`, which in some versions hides chunks that are alike.
        found = self.index.as_retriever(similarity_top_k=50)._retrieve(QueryBundle("a"))
        return sorted(((it.node.get_content(), it.metadata) for it in found), key=lambda it: it[0])
