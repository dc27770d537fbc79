"""The search tool and the fetch tool."""
