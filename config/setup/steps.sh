# shellcheck shell=bash
# What the set-up and lint scripts share: folders, logged steps that run once, and system packages.
set -euo pipefail

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd -P)
mkdir -p "${BUILD:=$root/build}"/{deps/done,logs}
build=$(cd "$BUILD" && pwd -P)
deps=$build/deps
jobs=${JOBS:-$(env -u OMP_NUM_THREADS nproc)}
export CMAKE_BUILD_PARALLEL_LEVEL=$jobs

say() { printf '==> %s\n' "$*"; }
have() { command -v "$1" >/dev/null; }
cached() { sed -n "s/^$1:[A-Z]*=//p" "$build/CMakeCache.txt"; }

die() {
  printf 'error: %s\n' "$1" >&2
  shift
  if (($#)); then printf '  %s\n' "$@" >&2; fi
  exit 1
}

# Children inherit the lock, so a run also waits for the compilers that a killed one left behind.
lock_build() {
  exec 9>"$build/deps/lock"
  flock -n 9 || { say "Waiting for another run in $build" && flock 9; }
}

# logged NAME DESCRIPTION COMMAND...: runs the command with its output in logs/NAME.log, and shows the cause if it fails.
logged() {
  local log=$build/logs/$1.log description=$2 start=$SECONDS status first
  shift 2
  say "$description [${log#"$PWD"/}]"
  # Bash ignores `set -e` in anything left of || or inside `if`.
  set +e
  (set -e && "$@") >"$log" 2>&1 </dev/null
  status=$?
  set -e
  if ((status)); then
    first=$(grep -a -n -m 1 -E 'error:|Error |ERROR|^E: |UNABLE to|No space left' "$log" | cut -d : -f 1) || true
    if [[ $first ]]; then sed -n "$first,+14p" "$log"; else tail -n 15 "$log"; fi | cut -c -300 | sed 's/^/  | /' >&2
    die "this step failed: $description" "Its log is $log" "Run the same command again to go on from here."
  fi
  if ((SECONDS - start >= 10)); then printf '    took %d s\n' $((SECONDS - start)); fi
}

# once NAME INPUTS DESCRIPTION COMMAND...: as `logged`, unless the step has been completed with the same inputs.
# The command must cope with whatever an interrupted attempt has left.
once() {
  local name=$1 inputs=$2 stamp=$deps/done/$1
  shift 2
  [[ -f $stamp && $(<"$stamp") == "$inputs" ]] && return
  rm -f "$stamp"
  logged "$name" "$@"
  printf '%s\n' "$inputs" >"$stamp"
}

check_sha256() {
  [[ $(sha256sum <"$1") == "$2 "* ]] || die "$1 does not have the expected SHA-256 sum $2"
}

missing=()

# need PACKAGE [TEST...]: notes that a Debian package is missing, if the test fails. By default dpkg is asked.
need() {
  local package=$1
  shift
  if (($#)); then
    "$@" &>/dev/null && return
  else
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] && return
  fi
  missing+=("$package")
}

apt_install() {
  export DEBIAN_FRONTEND=noninteractive
  local apt=(apt-get -q -y -o DPkg::Lock::Timeout=300)
  if [[ -f $deps/installing ]]; then dpkg --configure -a || true; fi
  touch "$deps/installing"
  # An unrelated source that is out of reach makes the update fail, yet Debian's lists arrive.
  "${apt[@]}" update 2>&1 | sed 's/^E: /W: /' || true
  "${apt[@]}" install --fix-broken --no-install-recommends --no-remove "$@"
  rm "$deps/installing"
}

install_missing() {
  ((${#missing[@]})) || return 0
  have apt-get || die "these are missing, by their names in Debian: ${missing[*]}" \
    "Install their equivalents, or see docs/install.md for a build with plain CMake."
  ((EUID == 0)) || die "system packages are missing. Install them, then run the same command again:" \
    "sudo sh -c 'apt-get update; apt-get install --no-install-recommends ${missing[*]}'"
  logged packages "Installing system packages: ${missing[*]}" apt_install "${missing[@]}"
  missing=()
  hash -r
}
