"""What a manifest is made of: kernels, the ways to compile them, and their launches."""

import re
from dataclasses import dataclass, field
from pathlib import Path

SUITES = ("fit", "unseen", "micro")
FIXTURES = Path(__file__).resolve().parents[2] / "tests/fixtures/twins"


@dataclass
class Triton:
    """The types of the parameters, in order. One that ends in ":16" is known to be a multiple of 16."""

    types: str
    constants: dict[str, int] = field(default_factory=dict)
    warps: int = 4
    stages: int = 3


@dataclass
class Case:
    """`kernel` is as in the source, with template arguments. `launch` is "GRID BLOCK ARGUMENT...".

    Counts may end in K or M. Triton chooses its own block, so its launches have none.
    """

    kernel: str
    launch: str
    shared: int = 0
    triton: Triton | None = None
    label: str = ""  # tells launches of one kernel apart
    steered_by_data: bool = False  # loaded values decide a good part of what runs
    planted: list[tuple[str, int]] = field(default_factory=list)  # for a source without marks
    slow: bool = False
    twin: str = ""

    @property
    def id(self) -> str:
        return f"{self.kernel}/{self.label}" if self.label else self.kernel

    def words(self) -> list[str]:
        shifts = {"K": 10, "M": 20}
        return re.sub(r"(\d+)([KM])", lambda m: str(int(m[1]) << shifts[m[2]]), self.launch).split()


def twins(slow: Case, mended: Case) -> list[Case]:
    if slow.id == mended.id:
        slow.label, mended.label = "slow", "mended"
    slow.slow, slow.twin, mended.twin = True, mended.id, slow.id
    return [slow, mended]


def pair(slow: str, mended: str, launch: str, mended_launch: str = "") -> list[Case]:
    return twins(Case(slow, launch), Case(mended, mended_launch or launch))


def triton_pair(kernel: str, slow: Triton, mended: Triton, launch: str, mended_launch: str = "") -> list[Case]:
    return twins(Case(kernel, launch, triton=slow), Case(kernel, mended_launch or launch, triton=mended))
