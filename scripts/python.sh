#!/usr/bin/env bash
# ./dev python: installs the Python package into fresh environments outside the checkout, and tests it there.
set -euo pipefail
source scripts/setup.sh

need_packages "${python_packages[@]}" "${test_packages[@]}"
need_conda triton bin/hatchling python=3.13 triton=3.6 cuda-version=12.9 numpy hatchling pip
[[ -n ${WARPSMITH_PROGRAM:-} ]] || build warpsmith
program=$(realpath "${WARPSMITH_PROGRAM:-build/warpsmith}")
unset WARPSMITH_PROGRAM
checkout=$PWD
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export PYTHONPATH=$checkout/tests/python PYTHONPYCACHEPREFIX=$scratch/bytecode PIP_DISABLE_PIP_VERSION_CHECK=1

echo "== The wheel, with nothing else, in a folder with a blank and an accent"
wheel=$("$checkout/scripts/wheel.sh" "$program" "linux_$(uname -m)" .)
/usr/bin/python3 -m venv "my tööls"
"my tööls/bin/pip" install --quiet --no-index "$wheel"
"my tööls/bin/python" -m unittest test_functions

echo "== The last commit, from the repository's git URL, beside Triton"
"$tools/triton/bin/python" -m venv --system-site-packages --without-pip from-git
WARPSMITH_PROGRAM=$program from-git/bin/python -m pip install --quiet --no-index --no-cache-dir --no-build-isolation \
  "git+file://$checkout@$(git -C "$checkout" rev-parse HEAD)"
TRITON_PTXAS_PATH=$tools/triton/bin/ptxas from-git/bin/python -m unittest test_functions test_triton
