"""What several test files share."""

import contextlib
import socket
import subprocess
import sys
import textwrap
import time
from pathlib import Path

from deepseek_search_core.testing import Reply

ROOT = Path(__file__).parent.parent


def hit(url="https://example.com/a", **fields):
    usual = {
        "title": "A title",
        "snippet": "A snippet.",
        "summary": "A summary of the page.",
        "content": "",
        "rerank_score": 2.0,
        "authority": 3,
        "date": "2026-10-26T16:00:00+00:00",
        "site_name": "Example",
        "site_icon": None,
    }
    return {"url": url, **usual, **fields}


def results(*hits):
    return Reply(body={"results": list(hits)})


def page(content, title="A title"):
    return Reply(body={"content": content, "title": title})


def always(reply):
    return lambda _request: reply


def urls(count, hosts=1):
    return [f"https://site{number % hosts}.example.com/{number}" for number in range(count)]


def sent(vendor, field="query"):
    return [request.body[field] for request in vendor.requests if field in request.body]


def refusals(vendor):
    return sum(request.status == 429 for request in vendor.requests)


def call(tool, **arguments):
    """Call a LangChain tool as an agent does."""
    return tool.invoke({"type": "tool_call", "id": "1", "name": tool.name, "args": arguments})


def article(paragraphs, fact="", at=0):
    """Numbered paragraphs of filler, with a fact in place of one of them."""
    filler = "Paragraph {} describes routine upkeep of the harbour, and nothing else of note."
    return "\n\n".join(fact if fact and n == at else filler.format(n) for n in range(paragraphs))


def python_command(code, *arguments):
    return [sys.executable, "-W", "error::ResourceWarning", "-c", textwrap.dedent(code), *arguments]


def run_python(code, *arguments):
    """Run code in a new process, which must end well and quietly. Returns what it printed."""
    command = python_command(code, *map(str, arguments))
    done = subprocess.run(command, capture_output=True, text=True, timeout=120, cwd=ROOT)
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout.strip()


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.01)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port)):
        return True
    return False


class RedisServer:
    def __init__(self):
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        wait_until(lambda: is_listening(self.port))

    def client(self):
        import redis

        return redis.Redis.from_url(self.url)

    def stop(self):
        self.process.kill()
        self.process.wait()
