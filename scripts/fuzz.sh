#!/usr/bin/env bash
# `npm run fuzz [-- SECONDS [TARGET...]]`: libFuzzer on each native parser, and fast-check on each reader in
# test/fuzz/targets. SEED chooses other cases. What they find is left in build/fuzz.
set -euo pipefail
cd "$(dirname "$0")/.."

declare -A sources=(
  [integers]="native/readers/file_reader.cpp"
  [elf]="native/functions/elf_symbols.cpp native/functions/names.cpp"
  [names]="native/functions/names.cpp"
  [script]="native/simulator/chip.cpp"
  [ranges]="native/ranges/reader.cpp"
)
mapfile -t readers < <(basename -s .js test/fuzz/targets/*.js)
seed=${SEED:-1}
seconds=${1:-180}
if (($# > 1)); then targets=("${@:2}"); else targets=("${!sources[@]}" "${readers[@]}"); fi

mkdir -p build/fuzz/{integers,elf,names,script,ranges}
echo '12 0 18446744073709551615' >build/fuzz/integers/seed
echo 'static int f(void) { return 1; } int g(void) { return f(); }' | cc -x c -shared -nostdlib -Wl,-N - -o build/fuzz/elf/seed 2>/dev/null
echo -n 'void a::b<c<(1>2)>>::operator()(int) const::{lambda()#1} [abi:cxx11]' >build/fuzz/names/seed
echo -n '_ZNKSt6vectorIiSaIiEE4sizeEv' >build/fuzz/names/mangled
echo 'sweep 1 chip M 1 s 5 lost 1 0 1 port 0 5 16 2 1 1 traffic 1 9 1 0 1 errors 3 9 1 0 1 link 3 8 1 0 1' >build/fuzz/script/seed

for target in "${targets[@]}"; do
  echo "$target:"
  if [[ ! -v "sources[$target]" ]]; then
    # A reader that waits for ever is a fault too.
    timeout --foreground --verbose $((seconds + 60)) node test/fuzz/run.js "$target" "$seconds" "$seed"
    continue
  fi
  # shellcheck disable=SC2086
  "${CXX:-clang++-19}" -std=c++20 -g -O1 -Inative -D_GLIBCXX_ASSERTIONS -fsanitize=fuzzer,address,undefined \
    -fno-sanitize-recover=all "native/fuzz/$target.cpp" ${sources[$target]} -o "build/fuzz/$target-fuzzer"
  "build/fuzz/$target-fuzzer" -max_total_time="$seconds" -max_len=8192 -timeout=10 -verbosity=0 -print_funcs=0 -print_final_stats=1 \
    -seed="$seed" -artifact_prefix="build/fuzz/$target-" "build/fuzz/$target"
done
