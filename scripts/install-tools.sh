#!/bin/sh
# Installs the outside tools that the tests check tilec against. Where it cannot, it says so, and
# the tests that need the tool skip (in CI they fail).
set -eu
cd "$(dirname "$0")/.."

missing=""
command -v clang++-19 >/dev/null || missing="$missing clang-19"
command -v mlir-opt-19 >/dev/null || missing="$missing mlir-19-tools"
command -v FileCheck-19 >/dev/null || missing="$missing llvm-19-tools"
if [ -n "$missing" ]; then
  if [ "$(id -u)" = 0 ] && command -v apt-get >/dev/null; then
    apt-get update -qq
    # shellcheck disable=SC2086
    DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends $missing >/dev/null
  else
    echo "Some checks will be skipped. To run them: sudo apt-get install$missing"
  fi
fi

# pto-isa's CPU simulator has a real bf16 only with C++23's std::bfloat16_t, which takes g++ 13.
if [ -z "${TILEC_CXX:-}" ] && [ ! -x .cache/gxx/bin/g++ ]; then
  if command -v micromamba >/dev/null; then
    micromamba create -y -q -p "$PWD/.cache/gxx" -c conda-forge gxx=14 >/dev/null
  else
    echo "The bf16 checks of printed C++ need g++ 13 or later: set TILEC_CXX, or install micromamba."
  fi
fi
