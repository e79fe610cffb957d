#!/usr/bin/env bash
# False alarms and caught mutants in generated AMD kernels. It needs clang-19 and clang-22.
set -euo pipefail
[[ -d build/amd ]] || tools/amd/compile.sh build/amd 1000 200
tools/amd/score.py build/amd 5
