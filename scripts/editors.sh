#!/usr/bin/env bash
# ./dev editors [neovim|vscode]: drives the plugins in real editors. Screenshots go to build/screenshots.
set -euo pipefail
source scripts/setup.sh

editor_neovim() {
  need_neovim
  tests/editors/neovim.sh "vim.opt.runtimepath:prepend([[$PWD]])"
}

editor_vscode() {
  need_packages "${browser_packages[@]}"
  need_code_server
  need_node_modules
  package_extension build/warpsmith.vsix
  # code-server's launcher takes the first node on PATH, and needs its own.
  PATH=$tools/code/bin:$PATH VSIX=$PWD/build/warpsmith.vsix SCREENSHOTS=$PWD/build/screenshots \
    node --disable-warning=MODULE_TYPELESS_PACKAGE_JSON --test --test-reporter=spec --test-concurrency=1 tests/editors/vscode/*.test.mjs
}

build warpsmith
# To show a .cu file's SASS.
need_cuda12
(($#)) || set -- neovim vscode
for editor; do
  declare -F "editor_$editor" >/dev/null || fail "the editors are neovim and vscode, not '$editor'"
  "editor_$editor"
done
