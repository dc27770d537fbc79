"""Choosing the parts of pages that answer a question."""
