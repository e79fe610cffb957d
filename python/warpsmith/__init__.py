"""Report on, check and edit the machine code of NVIDIA GPUs. Each function runs the warpsmith program once.

An input is bytes, a path, or SASS text. A string is text if it holds a line break, and otherwise a path.
"""

from ._commands import assemble, check, extract, insert, optimize, report
from ._program import Input, program
from ._results import (
    Access,
    Diagnostic,
    Error,
    Finding,
    KernelReport,
    Line,
    Load,
    Loop,
    Optimized,
    Place,
    Report,
    WarpsmithWarning,
)

__all__ = [
    "Access",
    "Diagnostic",
    "Error",
    "Finding",
    "Input",
    "KernelReport",
    "Line",
    "Load",
    "Loop",
    "Optimized",
    "Place",
    "Report",
    "WarpsmithWarning",
    "assemble",
    "check",
    "extract",
    "insert",
    "optimize",
    "program",
    "report",
]
