#!/usr/bin/env bash
# The native core's tests, under the address and thread sanitizers.
set -euo pipefail
cd "$(dirname "$0")/.."

out=$(mktemp -d)
trap 'rm -rf "$out"' EXIT
for sanitizer in address,undefined thread; do
  "${CXX:-clang++-19}" -std=c++20 -g -O1 -Inative -pthread "-fsanitize=$sanitizer" -fno-sanitize-recover=all \
    native/test/*.cpp native/sampler/*.cpp native/readers/file_reader.cpp native/simulator/chip.cpp -o "$out/test"
  echo "Native tests with -fsanitize=$sanitizer"
  "$out/test"
done
