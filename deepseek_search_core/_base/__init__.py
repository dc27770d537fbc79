"""What every layer uses: errors, models, URLs, settings and credentials."""
