# shellcheck shell=bash disable=SC2034
# What `dev`, the scripts here and .ci/run share: installing tools, and building.
# Source it from the repository's root.

tools=$(realpath -m "${WARPSMITH_TOOLS:-${XDG_CACHE_HOME:-$HOME/.cache}/warpsmith}")
corpus=$(realpath -m "${WARPSMITH_CORPUS:-$tools/corpus}")
jobs=${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}

build_packages=(g++ cmake ninja-build libtree-sitter-dev libboost-dev nlohmann-json3-dev libcli11-dev
  libfmt-dev libzstd-dev liblz4-dev libseccomp-dev doctest-dev)
test_packages=(perl git)
sanitizer_packages=(clang-19 libclang-rt-19-dev llvm-19)
lint_packages=(clang-format-19 clang-tidy-22 lua-check shellcheck mypy git)
python_packages=(python3-venv python3-hatchling)
browser_packages=(chromium fonts-dejavu-core)
packaging_packages=(dpkg-dev unzip)

fail() {
  echo "dev: $*" >&2
  exit 1
}

# Prints a command as a person would type it, then runs it.
show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    echo "dev: this is not Debian, so make sure yourself that these are installed: $*" >&2
    return
  fi
  local package missing=() apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o DPkg::Lock::Timeout=600)
  for package; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  if ((EUID != 0)); then
    command -v sudo >/dev/null || fail "run this as root first: apt-get install ${missing[*]}"
    apt=(sudo "${apt[@]}")
  fi
  echo "Installing ${missing[*]}"
  # One unreachable source fails the update, though the others may have all that we need.
  "${apt[@]}" update || true
  "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null
}

# need_conda FOLDER FILE PACKAGE...: installs the packages into $tools/FOLDER, unless FILE is there.
need_conda() {
  local prefix=$tools/$1 file=$2
  shift 2
  [[ -e $prefix/$file ]] && return
  command -v micromamba >/dev/null || fail "this needs micromamba on PATH, to install $* from conda-forge"
  echo "Installing $* into $prefix"
  micromamba create --quiet --yes --prefix "$prefix" --override-channels --channel conda-forge "$@"
}

need_cuda12() {
  need_conda cuda12 bin/nvdisasm cuda-version=12.9 cuda-nvcc-tools cuda-nvvm-tools cuda-nvcc-impl \
    cuda-cudart-dev cuda-nvdisasm cuda-cuobjdump
  PATH=$tools/cuda12/bin:$PATH
}

need_neovim() {
  need_conda nvim bin/nvim nvim=0.12 tree-sitter-cli=0.26
  PATH=$tools/nvim/bin:$PATH
}

need_code_server() {
  need_conda code bin/code-server code-server=4.114
}

need_conda_linters() {
  need_conda lint bin/lua-language-server lua-language-server=3.17 ruff
  PATH=$PATH:$tools/lint/bin
}

# Debian 12 has Node 18, and the extension's tools need 20.
need_node() {
  if ! command -v npm >/dev/null || ! node -e 'process.exit(parseInt(process.versions.node) < 20 ? 1 : 0)'; then
    need_conda node bin/node nodejs=22
    PATH=$tools/node/bin:$PATH
  fi
}

need_node_modules() {
  need_node
  [[ editors/vscode/node_modules/.package-lock.json -nt editors/vscode/package-lock.json ]] ||
    npm --prefix editors/vscode ci --ignore-scripts --no-audit --no-fund
}

configure() {
  need_packages "${build_packages[@]}"
  [[ -f build/compile_commands.json ]] ||
    cmake -S . -B build -G Ninja --log-level=WARNING -DCMAKE_PROJECT_INCLUDE="$PWD/cmake/precompile.cmake"
}

build() {
  configure
  cmake --build build --parallel "$jobs" --target "$@"
}

# build_sanitized FOLDER SANITIZERS TARGET...
build_sanitized() {
  need_packages "${build_packages[@]}" "${test_packages[@]}" "${sanitizer_packages[@]}"
  cmake -S . -B "$1" -G Ninja --log-level=WARNING -DCMAKE_C_COMPILER=clang-19 -DCMAKE_CXX_COMPILER=clang++-19 \
    -DCMAKE_BUILD_TYPE=Sanitize -DCMAKE_PROJECT_INCLUDE="$PWD/cmake/sanitizers.cmake" -DWARPSMITH_SANITIZERS="$2"
  cmake --build "$1" --parallel "$jobs" --target "${@:3}"
}

# package_extension OUTPUT [PROGRAM TARGET]: a .vsix with the program inside; by default build/warpsmith, for this machine.
package_extension() {
  local output
  output=$(realpath -m "$1")
  rm -f editors/vscode/dist/warpsmith{,.exe}
  if (($# == 1)); then
    install -D --strip -t editors/vscode/dist build/warpsmith
  else
    install -D -t editors/vscode/dist "$2"
  fi
  cp LICENSE editors/vscode/dist/LICENSE
  npm --prefix editors/vscode run --silent package -- --out "$output" --target "${3:-linux-$(node -p process.arch)}"
}
