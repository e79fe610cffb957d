#!/usr/bin/env python3
"""language_server.py [PART...]: typing, bursts of work, cancellation, memory and a dump of a million lines.

The kernels come from the corpus, and WARPSMITH_SEED chooses them. Times are by the clock.
"""

import itertools
import random
import re
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import real_kernels as real
from lsp_client import Server, about, lines_from, now, position
from measuring import output_of, percentile, print_heading, print_row

Keystroke = tuple[int, int, int, str]  # a line, a column, how much goes, and what comes


def register_places(text: str) -> list[tuple[int, int]]:
    """The ends of some registers, or of names."""
    found = (re.search(r" (R\d|[a-z]\w*)(?=,.*;)", line) for line in text.split("\n"))
    return [(number, match.end()) for number, match in enumerate(found) if match]


def keystrokes(text: str, changes: int = 25, new_lines: int = 2) -> Iterator[Keystroke]:
    """Changes registers all over the text and takes that back, and types new lines letter by letter."""
    places = random.Random(real.SEED).sample(register_places(text), changes + new_lines)
    for line, column in places[:changes]:
        yield line, column, 0, "2"
        yield line, column, 1, ""
    new_line = ("--:-:-:-:6 " if real.CONTROL.search(text) else "") + "FADD R4, R5, R6;"
    for line, _ in places[changes:]:
        yield line, 0, 0, "\n"
        yield from ((line, column, 0, letter) for column, letter in enumerate(new_line))


def time_to_open(path: Path) -> float:
    with Server() as server:
        server.open(path)
        return server.settled(path)


def type_into(path: Path, keys: Iterator[Keystroke]) -> list[float]:
    with Server() as server:
        server.open(path)
        server.settled(path)
        samples = []
        for key in keys:
            server.type(path, *key)
            samples.append(server.settled(path))
        return samples


def print_typing(path: Path, *titles: str, changes: int = 25, new_lines: int = 2) -> None:
    opening = statistics.median(time_to_open(path) for _ in range(3))
    samples = type_into(path, keystrokes(path.read_text(), changes, new_lines))
    # To take a change back, or to type within an unfinished line, can be far less work.
    change, slow = percentile(samples[: 2 * changes : 2], 0.5), percentile(samples, 0.95)
    times = (f"{value:.1f}" for value in (opening, change, percentile(samples, 0.5), slow, opening / change))
    print_row(*titles, *times)


def large_kernels(count: int) -> list[real.RealKernel]:
    return list(itertools.islice(real.kernels(22_000, 30_000), count))


def typing(folder: Path) -> None:
    path = folder / "typed.sass"
    print_heading("Kernel", "Form", "Opening, ms", "Change, median", "Any key, median", "95th percentile", "Ratio")
    for kernel in large_kernels(6):
        source = kernel.source()
        forms = {"extracted": source, "stripped": real.stripped(source), "with Perl": real.with_perl(source)}
        forms["in blocks"] = real.in_blocks(source)
        # Not every kernel can be named.
        if "auto : " in (named := kernel.source("--names")):
            forms["named"] = named
        for form, text in forms.items():
            path.write_text(text)
            print_typing(path, kernel.title, form)
    kernel, source = real.usual_source()
    for copies in 1, 10:
        for form, text in real.forms(source, real.longer, copies, folder).items():
            path.write_text(text)
            print_typing(path, f"{copies} × {kernel.title}", form, changes=10, new_lines=1)
    for form, text in real.forms(source, real.many, 44, folder).items():
        path.write_text(text)
        print_typing(path, "44 such kernels", form, changes=5, new_lines=0)


def first_edits(folder: Path) -> None:
    path = folder / "opened.sass"
    path.write_text(text := real.many(real.usual_source()[1], 44))
    samples = []
    for seed in range(5):
        with Server() as server:
            server.open(path)
            server.diagnosed(path)
            for line, column in random.Random(seed).sample(register_places(text), 4):
                server.type(path, line, column, 0, "2")
                samples.append(server.diagnosed(path))
    middle, slow = percentile(samples, 0.5), percentile(samples, 0.95)
    print(f"\nthe first edits after opening {text.count(chr(10)):,} lines: median {middle:.1f} ms, p95 {slow:.1f} ms")


def burst(folder: Path) -> None:
    path = folder / "burst.sass"
    path.write_text(text := real.stripped(large_kernels(1)[0].source()))
    places = register_places(text)
    line, column = places[len(places) // 2]
    with Server() as server:
        server.open(path)
        server.settled(path)
        before = server.megabytes()
        for count in range(20):
            server.type(path, line, column, count % 2, "" if count % 2 else "2")
            server.begin("textDocument/inlayHint", about(path, range=lines_from(line - 30, 60)))
        server.request("textDocument/completion", about(path, position=position(line, column)))
        print(f"\n20 keystrokes with inlay requests: completion after {server.elapsed:.1f} ms,", end=" ")
        time.sleep(1)
        print(f"peak memory from {before} to {server.megabytes()} MB")


def cancelling(folder: Path) -> None:
    """Each request is cancelled at several points of its work, in a kernel of 100,000 instructions."""
    source = real.usual_source()[1]
    small, path = folder / "small.sass", folder / "long.sass"
    small.write_text(source)
    everything = lines_from(0, 50_000)
    requests = {
        "textDocument/inlayHint": about(path, range=everything),
        "textDocument/codeLens": about(path),
        "textDocument/semanticTokens/full": about(path),
        "textDocument/formatting": about(path),
        "textDocument/codeAction": about(path, range=everything, context={"only": ["source.fixAll"]}),
        "warpsmith/preview": about(path),
        "warpsmith/picture": about(path),
        "workspace/executeCommand": {"command": "warpsmith.assemble", "arguments": [{"uri": path.as_uri()}]},
    }
    print_heading("Form", "Cancelled", "Slowest stop, ms", "In", "Idle after a close", "With no work to stop", "Another file's request")
    for form, text in real.forms(source, real.longer, 40, folder).items():
        path.write_text(text)
        stops, closes, hovers = [], [], []
        with Server() as server:
            server.open(small)
            server.open(path)
            whole = server.settled(path) / 1000
            for (method, params), delay in itertools.product(requests.items(), (0.01, whole / 3, whole)):
                number = server.begin(method, params)
                time.sleep(delay)
                server.send("$/cancelRequest", {"id": number})
                if server.reply(number).get("error", {}).get("code") == -32800:
                    stops.append((server.elapsed, method))
            for share in 0.1, 0.3, 0.5, 0.7, 0.9:
                server.close(path)
                server.open(path)
                for _ in range(20):
                    server.begin("textDocument/inlayHint", about(path, range=everything))
                time.sleep(whole * share)
                server.request("textDocument/documentHighlight", about(small, position=position(100, 24)))
                hovers.append(server.elapsed)
                server.close(path)
                closes.append(time_until_idle(server))
            # What it takes only to give the memory back.
            server.open(path)
            server.request("textDocument/inlayHint", about(path, range=everything))
            time_until_idle(server)
            server.close(path)
            freeing = time_until_idle(server)
        slowest, method = max(stops)
        print_row(form, len(stops), f"{slowest:.0f}", f"`{method}`", *(f"{own:.0f}" for own in (max(closes), freeing, max(hovers))))


def time_until_idle(server: Server) -> float:
    start = busy = now()
    while now() < busy + 40:
        before = server.cpu()
        time.sleep(0.004)
        if server.cpu() > before + 0.5:
            busy = now()
    return busy - start


def memory(folder: Path) -> None:
    paths = []
    for number, kernel in enumerate(large_kernels(6)):
        paths.append(folder / f"{number}.sass")
        paths[-1].write_text((real.stripped, real.with_perl, str)[number % 3](kernel.source()))

    def resident(server: Server) -> int:
        time.sleep(1.2)
        return server.megabytes("VmRSS")

    with Server() as server:
        opened, closed = [], []
        start = resident(server)
        for _ in range(3):
            for path in paths:
                server.open(path)
                server.settled(path)
            opened.append(resident(server))
            for path in paths:
                server.close(path)
            closed.append(resident(server))
    print(f"\nMB at the start: {start}; with {len(paths)} large kernels open: {opened}; after closing them: {closed}")


def dump(folder: Path) -> None:
    lines = 1_000_000
    # cuobjdump is slow, so a tenth of the dump is repeated.
    tenth = ""
    for cubin in sorted(real.CORPUS.glob("cublas/*.sm_90.cubin")):
        if tenth.count("\n") < lines // 10 and cubin.stat().st_size < 1 << 20:
            tenth += output_of("cuobjdump", "-sass", cubin)
    path = folder / "dump.sass"
    path.write_text(text := "".join((tenth * 10).splitlines(keepends=True)[:lines]))
    with Server() as server:
        server.open(path)
        start, first = server.sent, server.diagnosed(path)
        server.request("textDocument/hover", about(path, position=position(text.count("\n", 0, text.rindex(";")), 36)))
        hover = server.elapsed
        server.settled(path)
        print(f"\na dump of {len(text) >> 20} MB: first results {first:.0f} ms, all {server.arrived - start:.0f} ms,")
        print(f"a hover on its last kernel meanwhile {hover:.1f} ms, peak memory {server.megabytes()} MB")


def main() -> None:
    if not real.CORPUS.is_dir() or not shutil.which("cuobjdump"):
        return print("skipped: needs cuobjdump and WARPSMITH_CORPUS")
    with tempfile.TemporaryDirectory() as folder:
        for part in typing, first_edits, burst, cancelling, memory, dump:
            if part.__name__ in sys.argv[1:] or len(sys.argv) == 1:
                part(Path(folder))


if __name__ == "__main__":
    main()
