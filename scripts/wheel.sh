#!/usr/bin/env bash
# wheel.sh PROGRAM PLATFORM_TAG OUTPUT_FOLDER: wraps a built program into a wheel, and prints the wheel's path.
# The tag is such as manylinux_2_28_x86_64, manylinux_2_28_aarch64 or win_amd64. The program goes in as it is.
set -euo pipefail
if (($# != 3)); then
  echo "Usage: scripts/wheel.sh PROGRAM PLATFORM_TAG OUTPUT_FOLDER" >&2
  exit 2
fi
program=$(realpath -e "$1")
output=$(realpath -m "$3")
cd "$(dirname "$0")/.."
source scripts/setup.sh

need_packages python3-hatchling >&2
wheel=$(WARPSMITH_PROGRAM=$program WARPSMITH_PLATFORM=$2 hatchling build --target wheel --directory "$output" | tail -n 1)
# Debian's hatchling leaves it readable by its owner alone.
chmod a+r "$wheel"
echo "$wheel"
