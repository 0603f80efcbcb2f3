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

from_conda vault vault
