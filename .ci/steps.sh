# shellcheck shell=bash
# The steps of .ci/run, .ci/lint and .ci/full. Step NAME is the function step_NAME, and installs what it needs.
set -uo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
export PYTHONDONTWRITEBYTECODE=1 DEBIAN_FRONTEND=noninteractive

cache=${XDG_CACHE_HOME:-$HOME/.cache}/npuc
cxx_flags=(-std=c++20 -Iinclude -I. -Wall -Wextra -Wno-missing-field-initializers -Werror)
lint_steps=(format buildifier layers ruff mypy tidy)
model_flags=()
fuzz_cases=300

need_debian() {
  [ "$(dpkg-query -W -f '${db:Status-Status}\n' "$@" 2>/dev/null | grep -cx installed)" != $# ] || return 0
  apt-get update -qq
  apt-get install -qqy --no-install-recommends "$@"
}

# need_conda NAME VERSION: sets `prefix` to the folder that holds the package.
need_conda() {
  prefix=$cache/$1-$2
  [ ! -e "$prefix/complete" ] || return 0
  rm -rf "$prefix"
  micromamba create --quiet --yes --prefix "$prefix" --channel conda-forge "$1=$2"
  touch "$prefix/complete"
}

# The reference runtimes are pinned for Python 3.11.
need_python() {
  need_debian python3.11-venv
  PATH=$(bench/environment /usr/bin/python3.11 ../shared/tools/requirements.txt .ci/requirements.txt)/bin:$PATH
}

# Warnings become errors through user.bazelrc, so that every later ./run reuses the same objects.
strict_run() {
  grep -qsx 'build --config=strict' user.bazelrc || echo 'build --config=strict' >>user.bazelrc
  ./run "$@"
}

need_python_and_command() {
  need_python
  strict_run --help >/dev/null
}

# sources PATTERN...: the project's files, new ones too, each followed by a zero byte.
sources() { git ls-files -z --cached --others --exclude-standard -- "$@"; }

step_test() { strict_run test --keep_going; }

step_format() {
  need_debian clang-format-19
  sources '*.hpp' '*.cpp' '*.cc' | xargs -0 clang-format-19 --dry-run --Werror
}

step_buildifier() {
  need_conda buildifier 8.5.1
  sources BUILD '*/BUILD' '*.bzl' '*.bazel' WORKSPACE | xargs -0 "$prefix/bin/buildifier" -mode=check -lint=warn
}

step_layers() {
  need_python
  python .ci/check_layers.py
}

step_ruff() {
  need_python
  ruff check --no-cache
  ruff format --no-cache --diff
}

step_mypy() {
  need_python
  sources '*.py' | xargs -0 mypy --strict --cache-dir "$cache/mypy"
}

# joined PATTERN...: one translation unit that includes these sources, which must not define the same name twice.
joined() { sources "$@" | xargs -0 printf '#include "%s"  // NOLINT(bugprone-suspicious-include)\n#undef NPUC_UNIT\n'; }

# Nearly all the time goes on headers, so sources that share them are joined. Needs the libraries that ./run installs.
step_tidy() {
  need_debian clang-tidy-19
  units=$(mktemp -d)
  trap 'rm -r "$units"' EXIT
  joined 'tests/*_test.cpp' 'tests/parsers/*.cpp' ':!tests/targets' >"$units/tests.cpp"
  joined 'tests/targets/*_test.cpp' >"$units/target_tests.cpp"
  joined 'tools/*.cpp' >"$units/tools.cpp"
  local programs=('examples/*.cpp' 'bench/*.cpp' '*/run_raw.cpp' '*/bad_hal_policy.cpp')
  # These are joined as copies, in which each `main` has a name of its own.
  sources "${programs[@]}" 'examples/*.hpp' | xargs -0 cp --parents -t "$units"
  while read -r -d '' file; do
    sed -i "s/^int main(/extern int ${file//[^a-z]/_}(/" "$units/$file"
  done < <(sources "${programs[@]}")
  joined "${programs[@]}" >"$units/programs.cpp"
  {
    printf '%s\0' "$units"/{tests,tools,programs,target_tests}.cpp
    sources '*.cpp' ':!tests/*_test.cpp' ':!tests/parsers' ':!tools' "${programs[@]/#/:!}"
  } | xargs -0 -P2 -I{} clang-tidy-19 --quiet --config-file=.clang-tidy {} -- "${cxx_flags[@]}" 2>&1 |
    sed -u '/ warnings* generated\.$/d'
}

step_models() {
  need_python_and_command
  python .ci/check_models.py "${model_flags[@]}"
}

step_quantize() {
  need_python_and_command
  python .ci/check_quantize.py "${model_flags[@]}"
}

step_tensorflow() {
  local models=../shared/models
  strict_run --help >/dev/null
  bench/quantising --cycles --errors "$models"/float/*.tflite "$models"/generated/*_f32*.tflite \
    --digits "$models"/{float/tflm_mnist_lstm_float,recurrent/tflm_mnist_lstm_int8}.tflite
}

step_raw() {
  need_python_and_command
  python .ci/check_raw.py "${model_flags[@]}"
}

# The real ExecuTorch exports through the wheel, in a new environment that has no Vela.
step_executorch() {
  need_python
  local torch=$cache/executorch-1.5.1
  if [ ! -e "$torch/complete" ]; then
    rm -rf "$torch"
    micromamba create --quiet --yes --prefix "$torch" --channel conda-forge python=3.13 pytorch-cpu=2.14.1 pip
    "$torch/bin/pip" install --quiet 'executorch[ethos-u]==1.5.1'
    "$torch/bin/pip" uninstall --quiet --yes ethos-u-vela
    touch "$torch/complete"
  fi
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  "$torch/bin/python" -m venv --system-site-packages --without-pip "$work/env"
  "$work/env/bin/python" -m pip install --quiet --no-index "$(strict_run package | sed -n 's/^Written \(.*whl\)$/\1/p')"
  "$work/env/bin/python" tests/python/wheel_test.py
  "$work/env/bin/python" examples/executorch/export.py "$work/u55" ethos-u55-128 --verify
  "$work/env/bin/python" examples/executorch/export.py "$work/u85" ethos-u85-256 --separate-io-regions --cop-format=COP2
  "$work/env/bin/python" ../shared/models/tosa/record.py "$work"/u?5/*/out.tosa
  python .ci/check_raw.py --exported "$work"
}

# use_command TEST...: runs these tests of tests/command.
use_command() {
  need_python_and_command
  python -m unittest --verbose "${@/#/tests.command.}"
}

step_command() {
  need_debian gcc-arm-none-eabi libnewlib-dev graphviz
  use_command vela_test c_source_test formats_test
}

step_report() {
  need_debian chromium
  use_command report_test
}

# The programs that no test builds.
step_programs() {
  strict_run --help >/dev/null
  /usr/bin/bazel-4 build --config=offline //bench/weights //tests/targets/ethosu/sim:run_raw
  bazel-bin/tests/targets/ethosu/sim/run_raw ../shared/golden/raw-conv-u55 ethos-u55-128
}

# Android's published vectors, and two real models rebuilt as NNAPI models.
step_nnapi() {
  strict_run --help >/dev/null
  /usr/bin/bazel-4 build --config=offline //tests/nnapi:nnapi_test
  NPUC_NNAPI_VECTORS=../shared/golden-nnapi NPUC_MLPERF_MODELS=../shared/models/feedforward \
    bazel-bin/tests/nnapi/nnapi_test --no-skip --test-suite=published
}

step_fuzz() {
  need_python_and_command
  python -m tests.fuzz --cases "$fuzz_cases"
}

# The TOSA reference model needs an environment of its own. A tenth of the cases also run on the second simulator.
step_tosa() {
  need_python_and_command
  local reference crosschecked=$((fuzz_cases / 10))
  reference=$(bench/environment /usr/bin/python3.11 tests/tosa/requirements.txt)/bin/python
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  "$reference" -m tests.tosa.fuzz --cases $crosschecked --keep "$work"
  python .ci/check_raw.py --drawn "$work"
  "$reference" -m tests.tosa.fuzz --seed $crosschecked --cases $((fuzz_cases / 2))
}

# The published runs were of an older Vela's streams.
step_estimate() {
  need_python_and_command
  python .ci/check_estimate.py bazel-bin/tools/npuc "$(bench/environment /usr/bin/python3.11 .ci/requirements-fvp.txt)/bin/vela"
}

# Each header compiles alone, and two units that include the whole library link. Needs the libraries that ./run installs.
step_headers() {
  sources '*.hpp' ':!tests/*_cases.hpp' | xargs -0 -P2 -I{} g++ "${cxx_flags[@]}" -fsyntax-only -include {} -x c++ /dev/null
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  joined 'include/*.hpp' 'passes/*.hpp' 'targets/*.hpp' | g++ "${cxx_flags[@]}" -c -x c++ - -o "$work/all.o"
  g++ -r "$work/all.o" "$work/all.o" -o "$work/twice.o"
}

# same_outputs NPUC NPUC: whether two builds of the command write the same files for the real models.
same_outputs() {
  local build model npu
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  for build in 1 2; do
    for model in ../shared/models/{feedforward,recurrent}/*.tflite ../shared/models/tosa/*.tosa; do
      for npu in ethos-u{55-128,65-512,85-256}; do
        "${!build}" "$model" --accelerator-config $npu --output-dir "$work/$build/$npu/${model##*.}" >/dev/null
      done
    done
  done
  diff --recursive --brief "$work"/{1,2}
}

step_clang() {
  need_debian clang-19
  strict_run test --keep_going --config=clang
  /usr/bin/bazel-4 build --config=offline --config=clang //tools:npuc
  strict_run --help >/dev/null
  same_outputs bazel-bin/tools/npuc bazel-out/*clang/bin/tools/npuc
}

# Needs the libraries that ./run installs.
step_order() {
  need_debian clang-tools-19
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  { echo '#include <npuc/nnapi.hpp>' && joined 'tools/*.cpp'; } >"$work/all.cpp"
  clang-query-19 -f .ci/argument_order.query "$work/all.cpp" -- "${cxx_flags[@]}" 2>&1 | tee "$work/found"
  [ "$(cat "$work/found")" = '0 matches.' ]
}

step_sanitizers() { strict_run test --keep_going --config=sanitizers; }

# Needs the libraries that ./run installs.
step_threads() {
  /usr/bin/bazel-4 test --config=offline --config=threads //tests/passes:passes_test --test_arg=--test-case='*threads*'
}

# libFuzzer on each parser, for NPUC_PARSER_SECONDS. What it finds stays in output/parsers.
step_parsers() {
  need_debian clang-19 libclang-rt-19-dev
  strict_run --help >/dev/null
  local fuzzer flags=(--config=offline --config=clang --config=sanitizers --platform_suffix=parsers --copt=-fsanitize=fuzzer-no-link)
  /usr/bin/bazel-4 build "${flags[@]}" //tests/parsers:fuzzer
  fuzzer=$(/usr/bin/bazel-4 info "${flags[@]}" bazel-bin)/tests/parsers/fuzzer
  work=$(mktemp -d)
  trap 'rm -r "$work"' EXIT
  mkdir -p output/parsers
  export NPUC_PARSER
  for NPUC_PARSER in tflite tosa nnapi text npy stream weights; do
    NPUC_SEEDS=$work/$NPUC_PARSER "$fuzzer"
    "$fuzzer" -max_total_time="${NPUC_PARSER_SECONDS:-60}" -max_len=16384 -len_control=0 -timeout=120 -rss_limit_mb=4096 \
      -verbosity=0 -print_final_stats=1 -artifact_prefix="output/parsers/$NPUC_PARSER-" "$work/$NPUC_PARSER"
  done
}

# bazel_7 COMMAND ARGUMENT...: builds from MODULE.bazel, in a copy that is free of the other Bazel's links.
bazel_7() {
  need_debian unzip
  need_conda bazel 7.7.1
  local bazel=$prefix/bin/bazel-real copy=$cache/module/npuc registry=$cache/module/registry
  rm -rf "$copy" "$registry"
  mkdir -p "$copy"
  sources | xargs -0 cp -a --parents -t "$copy"
  bazel/local_registry.sh "$registry" "$bazel"
  cd "$copy" || return
  # This Bazel's helper programs find their libraries only from an output root inside its prefix.
  JAVA_HOME=$prefix/lib/jvm "$bazel" --batch --output_user_root="$prefix/share/bazel" "$1" --config=offline \
    --config=strict --registry="file://$registry" --lockfile_mode=off --experimental_convenience_symlinks=ignore "${@:2}"
}

# Needs the libraries that ./run installs.
step_module() { bazel_7 test //...; }

# use_packages TEST...: makes the packages, and runs these tests of tests/packaging on them.
use_packages() {
  need_debian python3 git ninja-build gcc-arm-none-eabi libstdc++-arm-none-eabi-dev
  strict_run package
  /usr/bin/python3 -m unittest --verbose "${@/#/tests.packaging.}"
}

step_packages() { use_packages cmake_test.WithBuiltCommand; }

# Other projects build npuc from source, with CMake and with both Bazels.
step_downstream() {
  need_debian unzip
  need_conda bazel 7.7.1
  NPUC_BAZEL_7=$prefix use_packages cmake_test.FromSource bazel_test
}

# run_steps NAME...: runs them all, whatever fails. A step counts as one test, unless it ends with counts of its own.
run_steps() {
  local name log status start counts passed=0 failed=0 broken=()
  for name; do
    declare -F "step_$name" >/dev/null && continue
    echo "no step '$name'; the steps are: $(compgen -A function step_ | cut -c6- | xargs)" >&2
    return 2
  done
  log=$(mktemp)
  for name; do
    echo "== $name"
    start=$SECONDS
    (
      set -e
      "step_$name"
    ) </dev/null 2>&1 | tee "$log"
    status=$?
    counts=(1 0)
    [[ $(tail -n 1 "$log") =~ ^([0-9]+)\ passed,\ ([0-9]+)\ failed ]] && counts=("${BASH_REMATCH[@]:1}")
    if [ $status != 0 ]; then
      broken+=("$name")
      [ "${counts[1]}" != 0 ] || counts=(0 1)
    fi
    passed=$((passed + counts[0])) failed=$((failed + counts[1]))
    echo "== $name took $((SECONDS - start)) s"
  done
  rm "$log"
  [ ${#broken[@]} = 0 ] || echo "Failed steps: ${broken[*]}"
  echo "$passed passed, $failed failed"
  [ $failed = 0 ]
}
