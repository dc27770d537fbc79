"""From URLs, lists and queries to records."""
