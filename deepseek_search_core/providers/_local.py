"""The provider that reads pages on this machine."""

import json
from importlib.util import find_spec

from .._base.errors import (
    DeadlineExceededError,
    DeepSeekSearchError,
    InvalidRequestError,
    PageUnavailableError,
    ServiceUnavailableError,
    missing_extra,
)
from .._base.models import Page
from .._base.urls import host_of, page_key, shown_url
from .._http.call import Answer, Call, Failure, Http
from .._http.network import Network
from .._request.options import allows_url, describe_domains
from .._request.plan import FetchPlan, Plan
from .._runtime.loop import text_work
from ._base import BaseProvider, checked_rate
from ._reading import page_unavailable, read_page

_LIBRARIES = ("html_to_markdown", "protego", "pypdfium2", "trafilatura", "w3lib")


class _OffLimitsError(InvalidRequestError):
    """A redirect left the domains of the tool that asked."""


class Local(BaseProvider):
    """Reads HTML, PDF and plain text on this machine, free. It needs the `local` extra."""

    name = "local"
    searches = can_be_down = False
    fetches = reads_private_hosts = True

    def __init__(
        self, *, requests_per_minute: float | None = None, host_requests_per_minute: float = 120
    ) -> None:
        """`host_requests_per_minute` is the most that one host gets. Raise it only for your own."""
        super().__init__(requests_per_minute=requests_per_minute)
        self._least_gap = 1 / checked_rate("host_requests_per_minute", host_requests_per_minute)
        self._given["host_requests_per_minute"] = host_requests_per_minute
        self._is_installed = all(map(find_spec, _LIBRARIES))

    def __repr__(self) -> str:
        return "Local()"

    def missing(self) -> str | None:
        return None if self._is_installed else missing_extra("local")

    def host_rate(self, host: str) -> float:
        from .._local.manners import manners

        return 1 / max(self._least_gap, manners().crawl_delay(host))

    def is_final(self, error: DeepSeekSearchError) -> bool:
        # The next provider would follow the redirect unseen.
        return isinstance(error, _OffLimitsError)

    def calls(self, plan: Plan) -> list[Call]:
        assert isinstance(plan, FetchPlan)
        # These decide where redirects may lead, so an answer is good only under the same ones.
        limits = [plan.limits.include_domains, plan.limits.exclude_domains, plan.private_hosts]
        return [Call(self, "fetch", plan.url, json.dumps([page_key(plan.url), *limits]), plan=plan)]

    async def send(self, call: Call, http: Http) -> Answer:
        from .._local.parsers import Unreadable

        assert isinstance(call.plan, FetchPlan)
        try:
            return Answer(page=await self._page(call.plan, http.network))
        except Unreadable as reason:
            raise Failure(page_unavailable(call.subject, reason)) from None
        # One site's trouble is that page's alone, with the status that a gateway would give.
        except DeadlineExceededError as error:
            raise Failure(PageUnavailableError(str(error), status=504)) from None
        except ServiceUnavailableError as error:
            status, wait = 429 if error.status == 429 else 502, getattr(error, "retry_after", 0)
            unavailable = PageUnavailableError(str(error), status=status)
            raise Failure(unavailable, retry=True, retry_after=wait) from None
        except DeepSeekSearchError as error:
            raise Failure(error) from None

    async def _page(self, plan: FetchPlan, network: Network) -> Page:
        from .._local.extraction import extract
        from .._local.manners import manners
        from .._local.reader import Reader

        reader, hosts = Reader(network, plan.private_hosts), set()

        async def check(url: str) -> None:
            if not allows_url(plan.limits, url):
                raise _OffLimitsError(
                    f"{shown_url(plan.url)} redirects outside this tool's domains. "
                    + describe_domains(plan.limits)
                )
            await manners().check(reader, url)
            # A page and its redirects within one host take one turn.
            if (host := host_of(url)) not in hosts:
                hosts.add(host)
                await manners().wait_turn(host, self._least_gap)

        title, text = await extract(await reader.read(plan.url, check=check))
        return await text_work(len(text), lambda: read_page(self.name, plan.url, title, text))
