"""A stand-in for the vendor on loopback, to test your own agents with no key and no cost.

Its text is made up and its limiter is an assumption: nothing it returns comes from DeepSeek.
"""

from ._rules import Reply
from ._server import Received, StandIn

__all__ = ["Received", "Reply", "StandIn"]
