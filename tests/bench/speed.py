#!/usr/bin/env python3
"""speed.py [WORD...]: every subcommand, request and Python function, at a usual size and at ten times that.

The code is a kernel of the corpus that WARPSMITH_SEED chooses. Ten times as much is one kernel ten times as long, and
for the subcommands also ten kernels. Only the rows that hold all the words are measured. The last table has the rows
that grow most.
"""

import csv
import io
import os
import re
import shutil
import sys
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import real_kernels as real
from lsp_client import Message, Server, about, lines_from, position
from measuring import PROGRAM, measure, output_of, print_heading, print_row

Figures = tuple[float, int]  # milliseconds, and megabytes or 0
CUDA_KERNEL = """__global__ void k{0}(float* to, const float* from, int n) {{
  for (int i = threadIdx.x; i < n; i += blockDim.x) to[i * {0} + i] = sinf(from[i]) / n;
}}
"""


@dataclass
class Row:
    work: str
    form: str
    usual: Figures
    large: Figures

    @property
    def growth(self) -> float:
        return self.large[0] / self.usual[0]

    def print(self) -> None:
        memory = [self.large[1], f"{self.large[1] / self.usual[1]:.1f}"] if self.large[1] else ["", ""]
        print_row(self.work, self.form, f"{self.usual[0]:.1f}", f"{self.large[0]:.1f}", f"{self.growth:.1f}", *memory)


def is_wanted(*titles: str) -> bool:
    return all(word in " ".join(titles) for word in sys.argv[1:])


def profile_of(source: str) -> str:
    """As Nsight Compute would write it for the kernel `k0`."""
    text = io.StringIO()
    table = csv.writer(text, quoting=csv.QUOTE_ALL)
    table.writerows([["Kernel Name", "k0"], ["Address", "Source", "# Samples", "Instructions Executed"]])
    for index, line in enumerate(re.findall(r"(?m)^\S{10} +(.*?);", source)):
        table.writerow([hex(0x7F0000000000 + 16 * index), line, index % 7, 32])
    return text.getvalue()


class Inputs:
    """The files of one size."""

    def __init__(self, folder: Path, source: str, scale: real.Scale, copies: int) -> None:
        folder.mkdir()
        self.sources = {}
        for form, text in real.forms(source, scale, copies, folder).items():
            self.sources[form] = folder / f"{form}.sass"
            self.sources[form].write_text(text)
        self.cubin, self.other, self.output = folder / "in.cubin", folder / "other.cubin", folder / "output"
        output_of(PROGRAM, "assemble", self.sources["extracted"], "-o", self.cubin, "--force")
        output_of(PROGRAM, "assemble", self.sources["in blocks"], "-o", self.other, "--force")
        self.listing, self.profile, self.cuda = folder / "listing.sass", folder / "profile.csv", folder / "kernels.cu"
        self.listing.write_text(output_of("cuobjdump", "-sass", self.cubin))
        self.profile.write_text(profile_of(output_of(PROGRAM, "extract", self.cubin, "--plain", "-k", "k0")))
        self.cuda.write_text("".join(map(CUDA_KERNEL.format, range(2 * copies))))

    def commands(self) -> Iterator[tuple[str, str, list[object]]]:
        out = ["-o", self.output]
        for words in "list", "list --json", "extract", "extract --names", "check", "test", "report --json":
            yield words, "cubin", [*words.split(), self.cubin]
        yield "report", "cubin", ["report", self.cubin, *out]
        yield "report --profile", "cubin", ["report", self.cubin, "--text", "--profile", self.profile]
        yield "diff", "cubin", ["diff", self.cubin, self.other]
        yield "diff --summary", "cubin", ["diff", self.cubin, self.other, "--summary"]
        yield "optimize", "cubin", ["optimize", self.cubin, *out]
        for word in "check", "test", "assemble":
            yield word, "listing", [word, self.listing, *([*out, "--force"] if word == "assemble" else [])]
        for form, path in self.sources.items():
            yield "check", form, ["check", path]
            yield "assemble", form, ["assemble", path, *out, "--force"]
            yield "insert", form, ["insert", path, self.other, *out, "--force"]
            yield "report --text", form, ["report", path, "--text"]
            for word in "pre", "fix", "fmt":
                yield word, form, [word, path, *out]
        if shutil.which("nvcc"):
            yield "check", "CUDA, with nvcc", ["check", self.cuda, "--arch", "sm_90"]


def run(*words: object) -> Figures:
    cost = measure(PROGRAM, *words, runs=3)
    if cost.status not in (0, 1) or cost.message.startswith("warpsmith: error"):
        sys.exit(f"{words}: {cost.message}")
    return cost.seconds * 1000, cost.megabytes


def subcommands(usual: Inputs, larger: dict[str, Inputs]) -> Iterator[Row]:
    """By CPU time."""
    for scale, large in larger.items():
        for (work, form, small), (_, _, big) in zip(usual.commands(), large.commands()):
            if is_wanted(work, form, scale):
                yield Row(f"`{work}`", f"{form}, {scale}", run(*small), run(*big))
    for work, one, ten in ("forms", "FADD", "IMAD"), ("completion", "bash", "zsh"):
        if is_wanted(work):
            yield Row(f"`{work}`", f"{one}, then {ten}", run(work, one), run(work, ten))
    driver = Path(PROGRAM).with_name("mock_cuda")
    if driver.is_dir() and is_wanted("run"):
        os.environ["LD_LIBRARY_PATH"] = str(driver)
        launch = ["run", "docs/examples/vector_add.sass", "--block", 256]
        few, more = (run(*launch, *[f"f32x{count}=random"] * 3, f"u32={count}") for count in (100_000, 1_000_000))
        yield Row("`run`", "buffers, with the tests' driver", few, more)
        del os.environ["LD_LIBRARY_PATH"]


def python_functions(usual: Inputs, large: Inputs) -> Iterator[Row]:
    """By the clock."""
    os.environ["WARPSMITH_PROGRAM"] = PROGRAM
    sys.path.insert(0, "python")
    import warpsmith

    warnings.simplefilter("ignore")
    calls: dict[str, Callable[[str, bytes], object]] = {
        "check": lambda text, _: warpsmith.check(text),
        "extract": lambda _, cubin: warpsmith.extract(cubin),
        "assemble": lambda text, _: warpsmith.assemble(text, force=True),
        "insert": lambda text, cubin: warpsmith.insert(text, cubin, force=True),
        "report": lambda _, cubin: warpsmith.report(cubin),
        "optimize": lambda _, cubin: warpsmith.optimize(cubin),
    }

    def timed(name: str, inputs: Inputs) -> Figures:
        text, cubin = inputs.sources["stripped"].read_text(), inputs.cubin.read_bytes()
        start = time.perf_counter()
        calls[name](text, cubin)
        return (time.perf_counter() - start) * 1000, 0

    for name in calls:
        if is_wanted(name, "Python"):
            yield Row(f"`warpsmith.{name}`", "Python", *(min(timed(name, own) for _ in range(3)) for own in (usual, large)))


class Editor:
    """A server with one document, and the cursor in its middle."""

    def __init__(self, server: Server, path: Path) -> None:
        self.server, self.path = server, path
        server.open(path)
        self.opening = server.settled(path)
        lines = path.read_text().split("\n")
        found = (re.search(r"\b(FFMA|FMUL|FADD|IADD3|IMAD)\S* \w+, \w+", line) for line in lines)
        places = [(number, match) for number, match in enumerate(found) if match]
        self.line, match = places[len(places) // 20 * 10 + len(places) // 20]
        self.column = match.end()
        labels = [number for number, line in enumerate(lines) if real.LABEL.match(line)]
        self.label = labels[len(labels) // 2]

    def visible(self) -> dict[str, Message]:
        at = about(self.path, position=position(self.line, self.column))
        screen = about(self.path, range=lines_from(self.line - 30, 60))
        requests = dict.fromkeys(["hover", "completion", "signatureHelp", "documentHighlight", "definition"], at)
        requests |= dict.fromkeys(["semanticTokens/range", "inlayHint", "rangeFormatting"], screen)
        requests["codeAction"] = about(self.path, range=lines_from(self.line, 0))
        requests = {f"textDocument/{method}": params for method, params in requests.items()}
        return requests | {"warpsmith/sourceLine": at, "inlayHint/resolve": at | {"data": self.path.as_uri()}}

    def whole(self) -> dict[str, Message]:
        label = about(self.path, position=position(self.label), newName="renamed")
        methods = ["semanticTokens/full", "codeLens", "documentSymbol", "foldingRange", "formatting"]
        requests = {f"textDocument/{method}": about(self.path) for method in methods}
        requests |= {f"textDocument/{method}": label for method in ("references", "prepareRename", "rename")}
        requests |= {f"warpsmith/{method}": about(self.path) for method in ("preview", "picture", "architectures")}
        return requests | {
            "codeLens/resolve": {"range": lines_from(self.line, 0), "data": self.path.as_uri()},
            "workspace/symbol": {"query": "k0"},
        }

    def edit(self) -> None:
        self.server.type(self.path, self.line, self.column, 0, " ")

    def ask(self, method: str, params: Message) -> float:
        reply = self.server.request(method, params)
        if "error" in reply or (method == "workspace/executeCommand" and not reply["result"]["ok"]):
            print(f"{method} on {self.path.name}: {str(reply)[:200]}", file=sys.stderr)
        return self.server.elapsed

    def ask_after_edit(self, method: str, params: Message, runs: int) -> float:
        """Once the diagnostics have come, and with nothing remembered of the same request."""
        times = []
        for _ in range(runs):
            self.edit()
            self.server.settled(self.path)
            times.append(self.ask(method, params))
        return min(times)


def command(name: str, **arguments: object) -> tuple[str, Message]:
    return "workspace/executeCommand", {"command": f"warpsmith.{name}", "arguments": [arguments]}


def request_times(inputs: Inputs, form: str) -> dict[str, Figures]:
    times = {}
    with Server() as server:
        editor = Editor(server, path := inputs.sources[form])
        times["`textDocument/didOpen`"] = editor.opening, server.megabytes()
        for method, params in editor.visible().items():
            if is_wanted(method, form, "visible"):
                times[f"`{method}`, visible"] = editor.ask_after_edit(method, params, 3), 0
        for method, params in editor.whole().items():
            if is_wanted(method, form):
                times[f"`{method}`"] = editor.ask_after_edit(method, params, 2), 0
        uri, output = path.as_uri(), str(inputs.output)
        others = {
            "warpsmith.assemble": command("assemble", uri=uri, output=output, force=True),
            "warpsmith.insert": command("insert", uri=uri, cubin=str(inputs.other), output=output, force=True),
        }
        if form == "extracted":
            binary, cuda = {"uri": inputs.cubin.as_uri()}, inputs.cuda.as_uri()
            others |= {f"warpsmith/{name}": (f"warpsmith/{name}", binary) for name in ("kernels", "extract")}
            others["warpsmith.profile"] = command("profile", uri=uri, profile=str(inputs.profile))
            if shutil.which("nvcc"):
                others["warpsmith.compile"] = command("compile", uri=cuda, arch="sm_90")
                lines = about(inputs.cuda, position=position(1))
                others["warpsmith/instructionLines"] = "warpsmith/instructionLines", lines
        for name, (method, params) in others.items():
            if is_wanted(name, form):
                times[f"`{name}`"] = min(editor.ask(method, params) for _ in range(2)), 0
    return times


def requests(usual: Inputs, large: Inputs) -> Iterator[Row]:
    """By the clock."""
    for form in usual.sources:
        few, more = request_times(usual, form), request_times(large, form)
        yield from (Row(work, form, few[work], more[work]) for work in few if is_wanted(work, form))


def main() -> None:
    if not real.CORPUS.is_dir() or not shutil.which("cuobjdump"):
        return print("skipped: needs cuobjdump and WARPSMITH_CORPUS")
    kernel, source = real.usual_source()
    print(f"a kernel of {kernel.title} instructions")
    columns = "Work", "Input", "Usual, ms", "Ten times, ms", "Times as much", "MB", "Times as much"
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        usual = Inputs(Path(folder, "usual"), source, real.longer, 1)
        long = Inputs(Path(folder, "long"), source, real.longer, 10)
        many = Inputs(Path(folder, "many"), source, real.many, 10)
        print_heading(*columns)
        parts = subcommands(usual, {"longer": long, "more": many}), python_functions(usual, long), requests(usual, long)
        for part in parts:
            for row in part:
                row.print()
                rows.append(row)
    print_heading(*columns)
    for row in sorted(rows, key=lambda row: -row.growth)[:8]:
        row.print()


if __name__ == "__main__":
    main()
