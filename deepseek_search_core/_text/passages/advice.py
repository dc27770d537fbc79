"""What a model is told about asking for passages."""

from collections.abc import Sequence

from .dictionary import language_of

FOCUS_DESCRIPTION = (
    "Your question, plus 3 to 5 words that the answer is likely to use, in the page's language. "
    "Returns only the passages that match."
)


def miss_advice(question: str, texts: Sequence[str]) -> str:
    """Say that nothing in `texts` matches, and what to try. It quotes neither, so it is safe."""
    languages = {language_of(text) for text in texts if text.strip()}
    language = languages.pop() if len(languages) == 1 else ""
    if language and language != language_of(question):
        script = "Chinese" if language == "Chinese" else "English or another Latin-script language"
        return f"Nothing matches the focus. The text is in {script}: ask again in its language."
    return "Nothing matches the focus. Try other words that the text would use, in its language."
