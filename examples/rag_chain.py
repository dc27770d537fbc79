"""A RAG chain with dated citations.

Needs the `langchain` extra and `langchain-deepseek`.
Run: python examples/rag_chain.py "What is new in Python?"
"""

import sys

from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.runnables import RunnableParallel, RunnablePassthrough
from langchain_deepseek import ChatDeepSeek

from langchain_deepseek_search import DeepSeekSearchRetriever, cite, format_documents

prompt = ChatPromptTemplate.from_template(
    "Answer from these sources, citing each by number and date: [1, 2026-10-27].\n\n"
    "{context}\n\nQuestion: {question}"
)
chain = (
    RunnableParallel(
        documents=DeepSeekSearchRetriever(k=5, mode="passages"), question=RunnablePassthrough()
    )
    .assign(context=lambda inputs: format_documents(inputs["documents"]))
    .assign(answer=prompt | ChatDeepSeek(model="deepseek-flash") | StrOutputParser())
)

result = chain.invoke(" ".join(sys.argv[1:]) or "What is new in Python?")
answer = cite(result["answer"], result["documents"])
print(answer.text, answer.references, sep="\n\n")
