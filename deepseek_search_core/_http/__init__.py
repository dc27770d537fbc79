"""Sending one request, and the values that pass between the engine and a provider."""
