"""Scripted chat models and counting embeddings, to run real agents and indexes."""

from langchain_core.embeddings import DeterministicFakeEmbedding
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage
from llama_index.core import MockEmbedding
from llama_index.core.llms import ChatMessage, ChatResponse, LLMMetadata, MockLLM
from llama_index.core.llms.function_calling import FunctionCallingLLM
from llama_index.core.tools import ToolSelection


class ScriptedChatModel(GenericFakeChatModel):
    requests: list = []  # noqa: RUF012

    def bind_tools(self, tools, **options):
        return self

    def _generate(self, messages, *arguments, **options):
        self.requests.append(messages)
        return super()._generate(messages, *arguments, **options)


def langchain_model(*turns):
    """Each turn is a list of (tool, arguments) to call at once. Then it says "Done"."""
    messages = [
        AIMessage(
            "",
            tool_calls=[
                {"name": name, "args": arguments, "id": f"{turn}-{number}"}
                for number, (name, arguments) in enumerate(calls)
            ],
        )
        for turn, calls in enumerate(turns)
    ]
    return ScriptedChatModel(messages=iter([*messages, AIMessage("Done")]))


class ScriptedLLM(FunctionCallingLLM, MockLLM):
    """The same for LlamaIndex. `seen` is the history at its last turn."""

    turns: list = []  # noqa: RUF012
    seen: list = []  # noqa: RUF012

    def __init__(self, turns):
        MockLLM.__init__(self)
        self.turns = turns

    @property
    def metadata(self):
        return LLMMetadata(is_function_calling_model=True, is_chat_model=True)

    def _prepare_chat_with_tools(self, tools, user_msg=None, chat_history=None, **options):
        assert all(tool.metadata.to_openai_tool() for tool in tools)
        return {"messages": chat_history}

    async def achat(self, messages, **options):
        self.seen = list(messages)
        calls = self.turns.pop(0) if self.turns else []
        message = ChatMessage(role="assistant", content="" if calls else self.answer(messages))
        return ChatResponse(message=message, additional_kwargs={"calls": calls})

    async def astream_chat(self, messages, **options):
        whole = await self.achat(messages)

        async def pieces():
            text = whole.message.content
            for start in range(0, len(text) or 1, 3):
                yield whole.model_copy(update={"delta": text[start : start + 3]})

        return pieces()

    def answer(self, messages):
        return "Done"

    def get_tool_calls_from_response(self, response, **options):
        return [
            ToolSelection(tool_id=f"{len(self.turns)}-{n}", tool_name=name, tool_kwargs=arguments)
            for n, (name, arguments) in enumerate(response.additional_kwargs["calls"])
        ]


class CountingLlamaEmbedding(MockEmbedding):
    texts: list = []  # noqa: RUF012

    def _get_text_embedding(self, text):
        self.texts.append(text)
        return super()._get_text_embedding(text)


class CountingLangChainEmbedding(DeterministicFakeEmbedding):
    texts: list = []  # noqa: RUF012

    def embed_documents(self, texts):
        self.texts.extend(texts)
        return super().embed_documents(texts)
