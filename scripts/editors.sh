#!/usr/bin/env bash
# ./dev editors [neovim|vscode|helix|emacs]: drives the plugins in real editors. Screenshots go to build/screenshots.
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

# documented LANGUAGE: the setup that the manual gives in a code block of that language.
documented() {
  sed -n "/^\`\`\`$1\$/,/^\`\`\`\$/{/^\`\`\`/!p}" docs/editors.md
}

editor_helix() {
  need_packages tmux
  need_conda helix bin/hx helix=25
  PATH=$PWD/build:$tools/helix/bin:$PATH tests/editors/helix.sh "$(documented toml)"
}

editor_emacs() {
  need_conda emacs bin/emacs emacs=30
  PATH=$PWD/build:$PATH "$tools/emacs/bin/emacs" -Q --batch --eval "(progn $(documented elisp))" \
    -l tests/editors/emacs.el -f ert-run-tests-batch-and-exit
}

build warpsmith
# To show a .cu file's SASS.
need_cuda12
# To assemble and compile for AMD GPUs.
need_packages clang-19 lld-19
(($#)) || set -- neovim vscode
for editor; do
  declare -F "editor_$editor" >/dev/null || fail "the editors are neovim, vscode, helix and emacs, not '$editor'"
  "editor_$editor"
done
