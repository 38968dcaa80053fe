#!/usr/bin/env bash
# lint.sh [--format] [FILE...]: checks, or formats, the files named; by default all that git does not ignore.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "${BASH_SOURCE[0]}")/steps.sh"
cd "$root"
unset MAKEFLAGS MFLAGS MAKELEVEL

python_tools=(ruff==0.14.0 mypy==1.18.2 'numpy==2.3.*')
venv=$deps/lint

format=
if [[ ${1:-} == --format ]]; then format=1 && shift; fi
files=("$@")
if ((!$#)); then
  need git have git
  install_missing
  listed=$(git ls-files --cached --others --exclude-standard) || die "outside a git checkout, name the files in FILES"
  while read -r file; do
    if [[ -f $file ]]; then files+=("$file"); fi
  done <<<"$listed"
fi

c=() library=() units=() shell=() python=() typed=()
for file in "${files[@]}"; do
  [[ -f $file ]] || die "there is no file $file"
  case $file in
  *.cxx) c+=("$file") units=("$file" "${units[@]}") ;; # the slow ones first
  *.c) c+=("$file") units+=("$file") ;;
  *.h | *.hpp) c+=("$file") ;;
  *.sh | .ci/run | config/draw-report | config/compile-density.in) shell+=("$file") ;;
  tests/*.py | *.ipynb) python+=("$file") ;;
  *.py) python+=("$file") typed+=("$file") ;;
  esac
  if [[ $file =~ ^(include|src|mat|pc|tao)/ ]]; then library+=("$file"); fi
done

install_python_tools() {
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install "${python_tools[@]}"
}

# Other versions lay out a few lines differently.
clang_tool() { command -v "$1-14" || command -v "$1"; }

((${#c[@]} == 0)) || need clang-format clang_tool clang-format
((${#python[@]} == 0)) || need python3-venv python3 -c 'import ensurepip'
if [[ ! $format ]]; then
  ((${#units[@]} == 0)) || need clang-tidy clang_tool clang-tidy
  ((${#shell[@]} == 0)) || need shellcheck have shellcheck
fi
install_missing
if ((${#python[@]})); then
  once lint-tools "$venv ${python_tools[*]}" "Installing ${python_tools[*]}" install_python_tools
fi
export RUFF_CACHE_DIR=$venv/cache/ruff MYPY_CACHE_DIR=$venv/cache/mypy

if [[ $format ]]; then
  ((${#c[@]} == 0)) || "$(clang_tool clang-format)" -i "${c[@]}"
  ((${#python[@]} == 0)) || "$venv/bin/ruff" format "${python[@]}"
  exit
fi

failed=()
# check NAME COUNT COMMAND...: runs one tool, if it has files, and goes on after findings.
check() {
  (($2)) || return 0
  say "$1: $2 files"
  "${@:3}" || failed+=("$1")
}

# clang-tidy also reports clang's own -Wall -Wextra, as errors. Headers are checked through the files that include them.
# CMake names no C++ standard where the compiler's default will do, and clang's default may be older.
tidy() {
  local file
  for file; do
    if [[ $file == *.c ]]; then printf '%s\0' -std=gnu11 "$file"; else printf '%s\0' -std=gnu++17 "$file"; fi
  done | xargs -0 -n 2 -P "$jobs" "$(clang_tool clang-tidy)" -p "$build" --quiet --extra-arg-before 2>&1 |
    sed -E '/^[0-9]+ warnings? generated\.$/d'
}

refresh_build() {
  cmake "$build"
  cmake --build "$build" --target fathom_hypre
}

if ((${#units[@]})); then
  if [[ -f $build/compile_commands.json ]]; then
    logged lint-configure "Listing the compile commands" refresh_build
  else
    config/setup/setup.sh
  fi
fi
check clang-format ${#c[@]} "$(clang_tool clang-format)" --dry-run --Werror "${c[@]}"
check layers ${#library[@]} awk -f config/setup/layers.awk config/layers.txt "${library[@]}"
check shellcheck ${#shell[@]} shellcheck --external-sources "${shell[@]}"
check "ruff check" ${#python[@]} "$venv/bin/ruff" check --quiet "${python[@]}"
check "ruff format" ${#python[@]} "$venv/bin/ruff" format --quiet --diff "${python[@]}"
check mypy ${#typed[@]} "$venv/bin/mypy" --no-error-summary "${typed[@]}"
check clang-tidy ${#units[@]} tidy "${units[@]}"
((${#failed[@]} == 0)) || die "findings of: ${failed[*]}"
say "No findings"
