"""The private event loop, and threads."""
