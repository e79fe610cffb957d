#!/usr/bin/env bash
# ./dev package [--test]: an archive, a .deb and a .vsix in build/packages.
set -euo pipefail
source scripts/setup.sh

[[ $# == 0 || $* == --test ]] || fail "package takes only --test"
need_packages "${packaging_packages[@]}"
need_node_modules
build warpsmith
rm -rf build/packages
cpack --config build/CPackConfig.cmake -B build/packages
rm -r build/packages/_CPack_Packages
archive=(build/packages/*.tar.gz)
package_extension "${archive[0]%.tar.gz}.vsix"
ls -sh1 build/packages/*

if (($#)); then
  need_packages "${test_packages[@]}"
  need_neovim
  tests/install/packages.sh build/packages
fi
