"""Keep a vector store or an index in line with a loader's inputs. See `Loader.sync`."""

from ._sync_run import SyncReport
from ._sync_state import Copy
from ._sync_target import SyncTarget

__all__ = ["Copy", "SyncReport", "SyncTarget"]
