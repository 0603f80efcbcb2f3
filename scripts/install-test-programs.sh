#!/usr/bin/env bash
# Installs the outside programs that `npm run test:full` drives, and links them into .tools/bin.
set -euo pipefail
cd "$(dirname "$0")/.."
tools="$PWD/.tools"
mkdir -p "$tools/bin"

# from_conda PROGRAM PACKAGE...: installs the packages from conda-forge, unless the program is already there.
from_conda() {
  local program=$1 prefix="$tools/conda/$1"
  shift
  [ -x "$tools/bin/$program" ] && return
  if ! command -v micromamba >/dev/null; then
    echo "Installing $program needs micromamba: https://mamba.readthedocs.io/en/latest/installation/micromamba-installation.html" >&2
    exit 1
  fi
  echo "Installing $program ..." >&2
  micromamba create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "$@"
  ln -sf "$prefix/bin/$program" "$tools/bin/$program"
}

# from_npm PROGRAM PACKAGE...: the same, from npm.
from_npm() {
  local program=$1 prefix="$tools/npm/$1"
  shift
  [ -x "$tools/bin/$program" ] && return
  echo "Installing $program ..." >&2
  mkdir -p "$prefix"
  npm install --silent --ignore-scripts --no-audit --no-fund --prefix "$prefix" "$@"
  ln -sf "$prefix/node_modules/.bin/$program" "$tools/bin/$program"
}

from_conda vault vault
from_conda postgres postgresql
command -v tmux >/dev/null || from_conda tmux tmux

from_npm typescript-language-server typescript-language-server@5 typescript@6
from_npm pyright-langserver pyright@1.1
from_conda pylsp python-lsp-server-base pyflakes
command -v go >/dev/null || from_conda go go-nocgo
from_conda gopls gopls
from_conda clangd clang-tools=19 clang-19

# conda-forge has no rust-analyzer. Debian's conflicts with rustup, so it is unpacked here and not installed.
rust_analyzer_from_debian() (
  prefix="$tools/debian/rust-analyzer"
  rm -rf "$prefix"
  mkdir -p "$prefix/apt/lists/partial" "$prefix/apt/archives/partial" "$prefix/bin"
  cd "$prefix/apt"
  state=(-o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD" -o "APT::Sandbox::User=$(id -un)")
  apt-get -qq "${state[@]}" update
  needs() { apt-cache "${state[@]}" depends "$1" | awk -v like="$2" '$1 == "Depends:" && $2 ~ like { print $2 }'; }
  std=$(needs rust-web-analyzer '^libstd-rust')
  llvm=$(needs "$std" '^libllvm')
  mapfile -t rest < <(needs "$llvm" '^lib(z3|edit|xml2)')
  apt-get -qq "${state[@]}" download rust-web-analyzer "$std" "$llvm" "${rest[@]}"
  for archive in *.deb; do dpkg -x "$archive" "$prefix"; done
  cd "$prefix"
  rm -r apt
  micromamba create --yes --quiet --prefix "$prefix/sources" --override-channels --channel conda-forge \
    "rust-src<=$(rustc --version | cut -d' ' -f2)"
  # With a lib beside its bin, the sandbox takes the whole folder for one installation.
  mkdir lib
  ln -s ../sources/lib/rustlib lib/rustlib
  cat >bin/rust-analyzer <<'SCRIPT'
#!/bin/sh
prefix=$(dirname "$(dirname "$(readlink -f "$0")")")
export LD_LIBRARY_PATH="$(echo "$prefix"/usr/lib/*-linux-gnu)"
exec "$prefix/usr/bin/rust-analyzer" "$@"
SCRIPT
  chmod +x bin/rust-analyzer
  ln -sf "$prefix/bin/rust-analyzer" "$tools/bin/rust-analyzer"
)

# rustup puts a rust-analyzer on PATH whether or not the component is behind it.
if [ ! -x "$tools/bin/rust-analyzer" ] && ! rust-analyzer --version >/dev/null 2>&1; then
  if ! command -v cargo >/dev/null || ! command -v apt-get >/dev/null; then
    echo "The Rust tests need rustup (https://rustup.rs), then: rustup component add rust-analyzer rust-src" >&2
    exit 1
  fi
  echo "Installing rust-analyzer ..." >&2
  rust_analyzer_from_debian
fi

if ! python3 -m pytest --version >/dev/null 2>&1; then
  echo "The tests of Python projects need pytest: python3 -m pip install pytest" >&2
  exit 1
fi

# What the specialists' checks run.
from_conda cargo-audit cargo-audit
from_conda cargo-llvm-cov cargo-llvm-cov
# Coverage files can be read only by the LLVM that rustc was built on.
from_conda llvm-cov "llvm-tools=$(rustc -vV | sed -nE 's/^LLVM version: ([0-9]+).*/\1/p')"
ln -sf "$tools/conda/llvm-cov/bin/llvm-profdata" "$tools/bin/"
from_conda ruff ruff
from_conda golangci-lint --no-deps golangci-lint
from_conda perf linux-perf
from_npm jscpd jscpd@5
from_npm oxlint oxlint@1
from_npm c8 c8@10
from_npm jest jest@30
command -v jq >/dev/null || from_conda jq jq
if [ ! -x "$tools/bin/lizard" ]; then
  python3 -m venv "$tools/python"
  "$tools/python/bin/pip" install --quiet pytest pytest-benchmark coverage pip-audit lizard
  ln -sf "$tools/python/bin/"{pip-audit,lizard} "$tools/bin/"
fi
[ -x "$tools/python/bin/mkdocs" ] || "$tools/python/bin/pip" install --quiet "mkdocs<2" sphinx
[ -x "$tools/bin/govulncheck" ] || GOBIN="$tools/bin" PATH="$PATH:$tools/bin" go install golang.org/x/vuln/cmd/govulncheck@latest
[ -x "$tools/bin/similarity-rs" ] || cargo install --quiet --debug --locked --root "$tools" similarity-rs
