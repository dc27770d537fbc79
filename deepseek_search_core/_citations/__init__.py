"""From what a model cited to links and quotes."""
