#!/usr/bin/env python3
"""Keystroke to diagnostics, hover during an analysis, and opening a dump of a million lines.

Talks to `warpsmith lsp` as an editor does. The code is cuBLAS's for sm_90. Each time is given by the clock, and
as the server's CPU time, which a busy machine does not inflate. An argument names a folder to keep the inputs in.
"""

import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

PROGRAM = os.environ.get("WARPSMITH", "build/warpsmith")
KEYSTROKES = 100
DUMP_LINES = 1_000_000

Message = dict[str, Any]
Times = tuple[float, float]  # milliseconds by the clock, and of CPU


class Server:
    def __init__(self, path: Path) -> None:
        self.process = subprocess.Popen([PROGRAM, "lsp"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        self.document = {"uri": path.as_uri(), "version": 1}
        self.text = path.read_text()
        self.send("initialize", {}, 0)
        self.wait(lambda message: message.get("id") == 0)

    def send(self, method: str, params: Message, number: int | None = None) -> None:
        message: Message = {"jsonrpc": "2.0", "method": method, "params": params}
        if number is not None:
            message["id"] = number
        body = json.dumps(message).encode()
        self.start = self.now()
        assert self.process.stdin
        self.process.stdin.write(b"Content-Length: %d\r\n\r\n" % len(body))
        self.process.stdin.write(body)
        self.process.stdin.flush()

    def now(self) -> Times:
        threads = Path(f"/proc/{self.process.pid}/task").glob("*/schedstat")
        return time.perf_counter() * 1e3, sum(int(path.read_text().split()[0]) for path in threads) / 1e6

    def wait(self, wanted: Callable[[Message], bool]) -> Times:
        """The time from the last message sent until the wanted one has arrived."""
        assert self.process.stdout
        while True:
            length = int(self.process.stdout.readline().split(b":")[1])
            body = self.process.stdout.read(2 + length)
            clock, cpu = self.now()
            if wanted(json.loads(body)):
                return clock - self.start[0], cpu - self.start[1]

    def wait_for(self, method: str) -> Times:
        return self.wait(lambda message: message.get("method") == method)

    def open(self) -> None:
        self.send("textDocument/didOpen", {"textDocument": {**self.document, "text": self.text}})

    def type(self, line: int, column: int, removed: int, text: str) -> Times:
        self.document["version"] = int(str(self.document["version"])) + 1
        ends = {"start": {"line": line, "character": column}, "end": {"line": line, "character": column + removed}}
        change = {"range": ends, "text": text}
        self.send("textDocument/didChange", {"textDocument": self.document, "contentChanges": [change]})
        times = self.wait_for("textDocument/publishDiagnostics")
        self.wait_for("warpsmith/status")
        return times

    def peak_megabytes(self) -> int:
        return int(Path(f"/proc/{self.process.pid}/status").read_text().split("VmHWM:")[1].split()[0]) // 1024

    def close(self) -> None:
        self.process.communicate()


def output_of(*command: str) -> str:
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def kernel_of_2000(cubins: list[Path]) -> tuple[str, str]:
    for cubin in cubins:
        for kernel in json.loads(output_of(PROGRAM, "list", "--json", str(cubin))):
            if 2000 <= kernel["instructions"] <= 2100:
                return str(cubin), kernel["name"]
    raise SystemExit("no kernel has about 2,000 instructions")


def make_inputs(folder: Path, cubins: list[Path]) -> None:
    cubin, name = kernel_of_2000(cubins)
    source = output_of(PROGRAM, "extract", cubin, "-k", name)
    (folder / "kernel.sass").write_text(source)
    (folder / "listing.sass").write_text(output_of("cuobjdump", "-sass", "-fun", name, cubin))
    # cuobjdump is slow, so a tenth of the dump is repeated.
    tenth = ""
    for path in cubins:
        if tenth.count("\n") < DUMP_LINES // 10:
            tenth += output_of("cuobjdump", "-sass", str(path))
    lines = (tenth * 10).splitlines(keepends=True)[:DUMP_LINES]
    (folder / "dump.sass").write_text("".join(lines))
    header, kernel = source.split("\n.kernel ", 1)
    for size in (11_000, 110_000):
        copies = "".join(f"\n.kernel k{i}{kernel}" for i in range(round(size / kernel.count("\n"))))
        (folder / f"{size}.sass").write_text(header + copies)


def percentile(samples: list[Times], share: float) -> Times:
    clock, cpu = (sorted(column)[int(share * (len(samples) - 1))] for column in zip(*samples))
    return clock, cpu


def show(times: Times) -> str:
    return f"{times[0]:.1f} ms ({times[1]:.1f} CPU)"


def keystrokes(path: Path) -> tuple[Times, Times]:
    """Types and deletes a digit of a register, all over the file. Returns the p95, and the time of a fresh open."""
    server = Server(path)
    server.open()
    fresh = server.wait_for("warpsmith/status")
    lines = server.text.split("\n")
    places = [(number, found.end()) for number, line in enumerate(lines) if (found := re.search(r" R\d(?=,)", line))]
    samples = []
    for line, column in places[:: len(places) // (KEYSTROKES // 2)][: KEYSTROKES // 2]:
        samples += [server.type(line, column, 0, "2"), server.type(line, column, 1, "")]
    server.close()
    p95 = percentile(samples, 0.95)
    print(f"{path.name}, {len(lines)} lines: p50 {show(percentile(samples, 0.5))}, p95 {show(p95)}, open {show(fresh)}")
    return p95, fresh


def open_dump(path: Path) -> None:
    server = Server(path)
    server.open()
    start = server.start
    first = server.wait_for("textDocument/publishDiagnostics")
    line = server.text.count("\n", 0, server.text.rindex(";"))
    server.send("textDocument/hover", {"textDocument": server.document, "position": {"line": line, "character": 36}}, 1)
    hover = server.wait(lambda message: message.get("id") == 1)
    server.start = start
    whole = server.wait_for("warpsmith/status")
    print(f"{path.name}, {len(server.text) >> 20} MB: first results {show(first)}, all {show(whole)}")
    print(f"  hover on its last kernel meanwhile {hover[0]:.1f} ms; peak memory {server.peak_megabytes()} MB")
    for method in ("documentSymbol", "codeLens", "inlayHint", "semanticTokens/full"):
        server.send(f"textDocument/{method}", {"textDocument": server.document}, 2)
        print(f"  {method} {show(server.wait(lambda message: message.get('id') == 2))}", end=";")
    print(f" peak memory {server.peak_megabytes()} MB")
    server.close()


def measure(folder: Path) -> None:
    if not (folder / "dump.sass").exists():
        cubins = sorted(Path(os.environ.get("WARPSMITH_CORPUS", "/nonexistent")).glob("*cublas/*.sm_90.cubin"))
        cubins = [path for path in cubins if path.stat().st_size < 1 << 20]
        if not cubins or not shutil.which("cuobjdump"):
            print("skipped: needs cuobjdump, and cuBLAS's cubins in WARPSMITH_CORPUS")
            return
        make_inputs(folder, cubins)
    keystrokes(folder / "kernel.sass")
    keystrokes(folder / "listing.sass")
    small, _ = keystrokes(folder / "11000.sass")
    large, fresh = keystrokes(folder / "110000.sass")
    print(f"  p95 over that of the smaller file: {large[0] / small[0]:.2f} ({large[1] / small[1]:.2f} CPU)")
    print(f"  a fresh open over p95: {fresh[0] / large[0]:.0f} ({fresh[1] / large[1]:.0f} CPU)")
    open_dump(folder / "dump.sass")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        measure(Path(sys.argv[1] if len(sys.argv) > 1 else scratch).resolve())
