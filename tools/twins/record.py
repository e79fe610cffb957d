#!/usr/bin/env python3
"""Records the twins with Nsight Compute, in three steps that may run on different machines.

compile   writes cubins and a plan into FOLDER; needs nvcc, nvdisasm and Triton
profile   adds ncu's reports; needs a Hopper GPU, ncu and NumPy
store     writes tests/fixtures/twins from them; needs ncu
"""

import argparse
import json
from pathlib import Path

from cases import FIXTURES, SUITES
from compiling import compile_suite
from profiling import profile
from storing import store


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("step", choices=("compile", "profile", "store"))
    parser.add_argument("folder", type=Path)
    parser.add_argument("--suite", choices=SUITES, action="append", help="by default all")
    options = parser.parse_args()
    for suite in options.suite or SUITES:
        folder = options.folder.resolve() / suite
        if options.step == "compile":
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "plan.json").write_text(json.dumps(compile_suite(suite, folder)))
        elif options.step == "profile":
            profile(folder)
        else:
            store(folder, FIXTURES / suite)


if __name__ == "__main__":
    main()
