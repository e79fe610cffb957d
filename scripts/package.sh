#!/usr/bin/env bash
# ./dev package [--all] [--test]: the packages of this machine's platform, or of all, in build/packages.
set -euo pipefail
source scripts/setup.sh
source scripts/toolchains.sh

declare -A vscode_target=([linux-x86_64]=linux-x64 [linux-aarch64]=linux-arm64 [windows-x86_64]=win32-x64)
declare -A wheel_tag=([linux-x86_64]=manylinux_2_28_x86_64 [linux-aarch64]=manylinux_2_28_aarch64
  [windows-x86_64]=win_amd64)

package() {
  local staged program
  build_for "$1" warpsmith
  cpack --config "$(folder_of "$1")/CPackConfig.cmake" -B build/packages
  # What went into the archive, and so is stripped.
  staged=(build/packages/_CPack_Packages/*/*/warpsmith-*-"$1"/bin/warpsmith*)
  program=${staged[0]}
  package_extension "build/packages/$(basename "${program%/bin/*}").vsix" "$program" "${vscode_target[$1]}"
  scripts/wheel.sh "$program" "${wheel_tag[$1]}" build/packages
  rm -r build/packages/_CPack_Packages
}

wanted=("$own_platform")
try=false
for option; do
  case $option in
    --all) wanted=("${platforms[@]}") ;;
    --test) try=true ;;
    *) fail "package takes --all and --test, not '$option'" ;;
  esac
done

need_packages "${packaging_packages[@]}"
need_node_modules
rm -rf build/packages
for platform in "${wanted[@]}"; do package "$platform"; done
ls -sh1 build/packages/*

if $try; then
  need_packages "${test_packages[@]}" "${build_packages[@]}"
  need_neovim
  tests/install/packages.sh build/packages "$(folder_of "$own_platform")" "$(echo "$tools/$own_platform"/*-gnu/sysroot)"
fi
