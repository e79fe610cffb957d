"""Talks to `warpsmith lsp` as an editor does, and times its answers by the clock."""

import json
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

from measuring import PROGRAM

Message = dict[str, Any]

CAPABILITIES = {
    "textDocument": {
        "documentSymbol": {"hierarchicalDocumentSymbolSupport": True},
        "publishDiagnostics": {"relatedInformation": True},
        "inlayHint": {"resolveSupport": {"properties": ["tooltip"]}},
        "codeLens": {"resolveSupport": {"properties": ["command"]}},
        "codeAction": {"codeActionLiteralSupport": {}, "dataSupport": True, "resolveSupport": {"properties": ["edit"]}},
    }
}


def now() -> float:
    """In milliseconds."""
    return time.perf_counter() * 1e3


def position(line: int, column: int = 0) -> Message:
    return {"line": line, "character": column}


def lines_from(line: int, count: int) -> Message:
    return {"start": position(line), "end": position(line + count)}


class Server:
    def __init__(self) -> None:
        self.process = subprocess.Popen([PROGRAM, "lsp", "--trust"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.versions: dict[Path, int] = {}
        self.last_id = 0
        self.sent = self.arrived = now()
        self.request("initialize", {"capabilities": CAPABILITIES})

    def __enter__(self) -> "Server":  # noqa: PYI034 (Self needs Python 3.11)
        return self

    def __exit__(self, *_: object) -> None:
        self.process.communicate()

    def send(self, method: str, params: Message, **more: int) -> None:
        body = json.dumps({"jsonrpc": "2.0", "method": method, "params": params, **more}).encode()
        assert self.process.stdin
        self.sent = now()
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n%s" % (len(body), body))
        self.process.stdin.flush()

    def wait(self, wanted: Callable[[Message], bool]) -> Message:
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            body = self.process.stdout.read(2 + length)
            self.arrived = now()
            message: Message = json.loads(body)
            if wanted(message):
                return message

    @property
    def elapsed(self) -> float:
        """From the last message sent to the last that was waited for."""
        return self.arrived - self.sent

    def begin(self, method: str, params: Message) -> int:
        self.last_id += 1
        self.send(method, params, id=self.last_id)
        return self.last_id

    def reply(self, number: int) -> Message:
        return self.wait(lambda message: message.get("id") == number and "method" not in message)

    def request(self, method: str, params: Message) -> Message:
        return self.reply(self.begin(method, params))

    def wait_for(self, method: str, path: Path) -> float:
        """For that notification about the document's latest version."""
        about = {"uri": path.as_uri(), "version": self.versions[path]}
        self.wait(lambda message: message.get("method") == method and about.items() <= message["params"].items())
        return self.elapsed

    def diagnosed(self, path: Path) -> float:
        return self.wait_for("textDocument/publishDiagnostics", path)

    def settled(self, path: Path) -> float:
        """Until the last diagnostics of that version have come."""
        return self.wait_for("warpsmith/status", path)

    def open(self, path: Path) -> None:
        self.versions[path] = 1
        item = {"uri": path.as_uri(), "version": 1, "text": path.read_text()}
        self.send("textDocument/didOpen", {"textDocument": item})

    def close(self, path: Path) -> None:
        self.send("textDocument/didClose", about(path))

    def type(self, path: Path, line: int, column: int, removed: int, text: str) -> None:
        self.versions[path] += 1
        change = {"range": {"start": position(line, column), "end": position(line, column + removed)}, "text": text}
        document = {"uri": path.as_uri(), "version": self.versions[path]}
        self.send("textDocument/didChange", {"textDocument": document, "contentChanges": [change]})

    def megabytes(self, kind: str = "VmHWM") -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split(kind + ":")[1].split()[0]) // 1024

    def cpu(self) -> float:
        """The milliseconds that it has run for."""
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return sum(int(path.read_text().split()[0]) for path in threads) / 1e6


def about(path: Path, **more: object) -> Message:
    return {"textDocument": {"uri": path.as_uri()}, **more}
