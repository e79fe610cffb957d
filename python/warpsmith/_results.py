"""What the functions return and raise. The fields are those of the program's JSON; None means unknown."""

from __future__ import annotations

import dataclasses
import html
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, TypeVar

Severity = Literal["error", "warning", "hint"]
T = TypeVar("T")


def load(kind: type[T], item: Mapping[str, Any]) -> T:
    """A dataclass from a JSON object. Arrays become tuples, of the class that the field names as `of`."""

    def value(own: dataclasses.Field[Any]) -> Any:
        given = item.get(own.name)
        if not isinstance(given, list):
            return given
        return tuple(load(own.metadata["of"], each) if own.metadata else each for each in given)

    described: Any = kind
    return kind(**{own.name: value(own) for own in dataclasses.fields(described)})


@dataclass(frozen=True)
class Diagnostic:
    """A message of the checker. `line` and `column` count from 1, and `offset` is in bytes."""

    file: str
    kernel: str | None
    line: int | None
    column: int | None
    offset: int | None
    severity: Severity
    code: str
    message: str
    speedup: float | None

    def __str__(self) -> str:
        place = [self.file, *(str(number) for number in (self.line, self.column) if number)]
        if self.line is None and self.offset is not None:
            place.append(f"{self.kernel}+{self.offset:#x}")
        return f"{':'.join(place)}: {self.severity}: {self.message} [{self.code}]"


class Error(Exception):
    """The program refused. `diagnostics` is empty if the cause has no place in the code, as with a missing file."""

    __module__ = "warpsmith"  # for tracebacks

    def __init__(self, message: str, diagnostics: Iterable[Diagnostic] = ()) -> None:
        super().__init__(message)
        self.diagnostics = tuple(diagnostics)


class WarpsmithWarning(UserWarning):
    """The work was done, but with warnings or notes."""


@dataclass(frozen=True)
class Place:
    """`file` is the name in the line table, and `path` is where that file was found."""

    offset: int
    file: str | None
    path: str | None
    line: int | None


@dataclass(frozen=True)
class Finding(Place):
    """What costs time. `speedup` is the factor that mending it is estimated to gain."""

    code: str
    speedup: float
    message: str


@dataclass(frozen=True)
class Loop(Place):
    """`share` is of the kernel's time. `instructions` and `cycles` are for one iteration."""

    trips: float | None
    share: float
    instructions: int | None
    cycles: int | None


@dataclass(frozen=True)
class Line(Place):
    """A source line, with its share of the kernel's time."""

    share: float


@dataclass(frozen=True)
class Access:
    """`excess` is the number of passes or sectors over the least possible."""

    offset: int
    space: Literal["shared", "global"]
    excess: float | None


@dataclass(frozen=True)
class Load:
    """A part of the chip, and the share of the time for which it works."""

    name: str
    share: float


@dataclass(frozen=True)
class KernelReport:
    """What limits one kernel. `executed` and `microseconds` need the grid, the block and the arguments."""

    name: str
    demangled: str
    input: str
    arch: str
    gpu: str
    grid: tuple[int, int, int]
    block: tuple[int, int, int]
    assumptions: tuple[str, ...]
    instructions: int
    spills: int
    registers: int
    occupancy: float | None
    occupancy_limit: str | None
    executed: int | None
    microseconds: float | None
    limit: str | None
    loads: tuple[Load, ...] = field(metadata={"of": Load})
    findings: tuple[Finding, ...] = field(metadata={"of": Finding})
    accesses: tuple[Access, ...] = field(metadata={"of": Access})
    loops: tuple[Loop, ...] = field(metadata={"of": Loop})
    lines: tuple[Line, ...] = field(metadata={"of": Line})
    profile: Mapping[str, Any] | None


@dataclass(frozen=True, repr=False)
class Report:
    """It prints as `text`, and a notebook shows `html`, which is None if the kernels are too long for a page."""

    kernels: tuple[KernelReport, ...] = field(metadata={"of": KernelReport})
    text: str
    html: str | None

    def __repr__(self) -> str:
        return self.text.rstrip()

    def _repr_html_(self) -> str | None:
        if self.html is None:
            return None
        # A frame keeps the page's styles and script apart. Without a base, its links would lead to the notebook.
        page = self.html.replace("<head>", '<head><base href="about:srcdoc">', 1)
        return (
            f'<iframe title="warpsmith report" sandbox="allow-scripts" srcdoc="{html.escape(page)}"'
            ' style="width: 100%; height: 40em; border: 0; resize: vertical"></iframe>'
        )


@dataclass(frozen=True)
class Optimized:
    """The rewritten binary, and what the program says that it changed and measured."""

    binary: bytes = field(repr=False)
    summary: str
