"""When each request may leave."""
