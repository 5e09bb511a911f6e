#!/usr/bin/env bash
# clang-format and clang-tidy, version 19, on all C and C++ or on the files named.
set -euo pipefail
cd "$(dirname "$0")/.."

if (($# > 0)); then files=("$@"); else mapfile -t files < <(git ls-files -co --exclude-standard '*.c' '*.cpp' '*.h'); fi
clang-format-19 --dry-run --Werror "${files[@]}"

includes=(-Inative -isystem node_modules/node-addon-api -isystem "$(dirname "$(readlink -f "$(command -v node)")")/../include/node")
includes+=(-isystem "$(node scripts/nvtx-headers.js)")
# A test gives these to test/install/newer-library.cpp when it compiles that.
includes+=('-DSTATE_PATH=""' '-DSCRIPT=""')
# The stand-in NVML is built on the real header, which this fetches.
mapfile -t -O "${#includes[@]}" includes < <(node -e "import('./test/support/nvml.js').then((nvml) => console.log(nvml.standInFlags().join('\n')))")
printf '%s\n' "${files[@]}" | { grep '\.cpp$' || true; } |
  xargs -r -P "$(nproc)" -I{} clang-tidy-19 --quiet {} -- -std=c++20 -DNAPI_CPP_EXCEPTIONS "${includes[@]}" 2>&1 |
  { grep -v 'warnings\? generated' || true; }
