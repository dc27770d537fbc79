"""Hermes's `security.website_blocklist`."""

import re
from urllib.parse import urlsplit

from tools.website_policy import WebsitePolicyError, load_website_blocklist

# Our limits drop a leading `www.`, so `*.www.a.com` would shut out all of a.com.
_DOMAIN = re.compile(r"(?!www\.)[a-z0-9][a-z0-9-]*(?:\.[a-z0-9-]+)*")


def patterns() -> list[str]:
    try:
        policy = load_website_blocklist()
    except WebsitePolicyError:  # Hermes warns of it, and blocks nothing
        return []
    return [rule["pattern"] for rule in policy["rules"]] if policy["enabled"] else []


def blocked_domains(url: str) -> list[str]:
    """The blocklist as a tool's limit, which also holds where `url` redirects."""
    domains = {pattern.removeprefix("*.") for pattern in patterns()}
    # Hermes's `*.a.com` allows a.com itself, and our limits cannot say that.
    host = (urlsplit(url).hostname or "").removesuffix(".")
    return sorted(filter(_DOMAIN.fullmatch, domains - {host}))
