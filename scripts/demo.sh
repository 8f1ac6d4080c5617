#!/bin/sh
# Compiles and runs an example for each target. The printed code is left in build/demo.
set -eu
cd "$(dirname "$0")/.."
mkdir -p build/demo

show() {
  printf '\n$ %s\n' "$*"
  "$@"
}

for route in arena:pto:cpp arena:ascendc:cpp scale_broadcast:pto:cpp softmax:triton:py; do
  example=${route%%:*} rest=${route#*:}
  target=${rest%:*} suffix=${rest#*:}
  show tilec compile --target="$target" "examples/$example.mlir" -o "build/demo/${example}_$target.$suffix"
  if [ "$target" != triton ] || [ "$(uname -s)" = Linux ]; then
    show tilec run --target="$target" "examples/$example.mlir"
  fi
done

show tilec check examples/softmax.mlir examples/arena.mlir examples/scale_broadcast.mlir
printf '\nThe printed kernels are in build/demo.\n'
