"""Serve the stand-in until interrupted: `python -m deepseek_search_core.testing`."""

import argparse
import contextlib
import threading

from . import StandIn

parser = argparse.ArgumentParser(description="A stand-in for DeepSeek's Search and Fetch API.")
parser.add_argument("--port", type=int, default=0)

with StandIn(port=parser.parse_args().port) as stand_in, contextlib.suppress(KeyboardInterrupt):
    for name, value in stand_in.environment.items():
        print(f"export {name}={value}", flush=True)
    threading.Event().wait()
