"""How a load or a sync is going: its bar, and its failures."""

from typing import Any

from .._base.errors import DeepSeekSearchError, logger
from .._base.urls import shown_url
from .options import LoaderOptions


class Progress:
    def __init__(self, options: LoaderOptions) -> None:
        self.failures: dict[str, DeepSeekSearchError] = {}
        self._options = options
        self._bar: Any = None

    def expect(self, pages: int) -> None:
        if self._options.show_progress:
            from tqdm import tqdm

            total = None if self._options.queries else pages
            self._bar = tqdm(total=total, desc="Loading", unit="page")

    def count(self, name: str, outcome: object) -> None:
        if self._bar is not None:
            self._bar.update()
        if isinstance(outcome, DeepSeekSearchError):
            self.fail(name, outcome)

    def fail(self, name: str, error: DeepSeekSearchError) -> None:
        self.failures[name] = error
        if not self._options.raise_on_error:
            logger.warning("Skipped %s: %s", shown_url(name), error)

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
