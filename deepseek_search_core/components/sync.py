"""Keep a vector store or an index in line with a loader's inputs. See `Loader.sync`."""

from .._sync.run import SyncReport
from .._sync.state import Copy
from .._sync.target import SyncTarget

__all__ = ["Copy", "SyncReport", "SyncTarget"]
