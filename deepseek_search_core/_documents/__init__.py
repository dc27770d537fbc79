"""What the tools, the retriever, the loader and citations share."""
