#!/usr/bin/env bash
# ./dev lint [LINTER...]: runs every linter, or those named, and fails at the end if any did.
set -euo pipefail
source scripts/setup.sh

# Runs a command on the files that match the patterns before `--`, if there are any.
on_files() {
  local patterns=()
  while [[ $1 != -- ]]; do
    patterns+=("$1")
    shift
  done
  git ls-files -z --cached --others --exclude-standard "${patterns[@]}" | xargs -0 --no-run-if-empty "${@:2}"
}

lint_format() {
  on_files '*.cpp' '*.hpp' -- clang-format-19 --dry-run --Werror
}

# Version 22 skips the library headers, which makes it twice as fast as 19.
lint_tidy() {
  need_packages "${build_packages[@]}"
  # Without the precompiled headers of ./build, which would hide a missing #include.
  cmake -S . -B "$scratch/tidy" -G Ninja --log-level=WARNING >/dev/null
  on_files '*.cpp' ':!*/windows/*' -- -P "$jobs" -n 1 clang-tidy-22 -p "$scratch/tidy" --quiet --extra-arg=-fno-caret-diagnostics
}

lint_grammar() {
  need_neovim
  need_node
  cp -r grammar "$scratch"
  cd "$scratch/grammar"
  ./generate
  diff -rq . "$OLDPWD/grammar" || fail "a grammar's src is stale: run grammar/generate"
  XDG_CACHE_HOME=$scratch tree-sitter test --overview-only
  cd amdgpu
  XDG_CACHE_HOME=$scratch tree-sitter test --overview-only
}

lint_typescript() {
  need_node_modules
  npm --prefix editors/vscode run --silent lint
}

lint_lua() {
  need_neovim
  need_conda_linters
  on_files '*.lua' -- luacheck --quiet --config editors/neovim/.luacheckrc
  VIMRUNTIME=$tools/nvim/share/nvim/runtime lua-language-server --check editors/neovim --checklevel Warning \
    --logpath "$scratch/log" --metapath "$scratch/meta"
}

lint_shell() {
  on_files '*.sh' dev .ci/run -- shellcheck --external-sources
}

lint_python() {
  need_conda_linters
  on_files '*.py' -- ruff check --quiet --no-cache
  local mypy=(mypy --strict --ignore-missing-imports --no-error-summary --cache-dir "$scratch/mypy")
  "${mypy[@]}" --python-version 3.9 --no-site-packages python
  # One at a time, since scripts in different folders may share a name.
  on_files '*.py' ':!python' ':!tests/python' -- -n 1 "${mypy[@]}"
}

need_packages "${lint_packages[@]}"
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
(($#)) || set -- format shell python lua typescript grammar tidy
failed=()
for linter; do
  declare -F "lint_$linter" >/dev/null || fail "there is no linter named '$linter'"
  echo "== lint $linter"
  # In the background, because a function that is called as a condition ignores `set -e`.
  "lint_$linter" &
  wait $! || failed+=("$linter")
done
((${#failed[@]} == 0)) || fail "these linters failed: ${failed[*]}"
