"""Runs calls: provider chain, cache, retries, rate limit, spend cap and HTTP, in that order."""
