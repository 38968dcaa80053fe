# shellcheck shell=bash disable=SC2154
# Fetches hypre's source. Fathom's CMake compiles it in single precision, and a PETSc built here in double.

hypre_version=2.32.0
hypre_sha256=2277b6f01de4a7d0b01cfe12615255d9640eaa02268565a7ce1a769beab25fa1
hypre_tarball=$deps/hypre-$hypre_version.tar.gz

# The mirror from which apt takes this system's own release; nothing unless the system is Debian.
debian_mirror() (
  # shellcheck source=/dev/null
  . /etc/os-release
  [[ $ID == debian ]] || return 0
  # shellcheck disable=SC2016
  apt-get indextargets --no-release-info --format '$(REPO_URI)' "Release: ${VERSION_CODENAME:-}" 'Component: main' |
    sed -n 1p
)

download_hypre() {
  local mirror part=$hypre_tarball.part
  mirror=$(debian_mirror)
  rm -f "$part"
  if [[ $mirror ]]; then
    # Debian 13's source package holds upstream's tarball. The helper follows apt's proxy settings.
    /usr/lib/apt/apt-helper -o APT::Sandbox::User="$(id -un)" download-file \
      "${mirror%/}/pool/main/h/hypre/hypre_$hypre_version.orig.tar.gz" "$part"
  else
    curl -fsSL -o "$part" "https://github.com/hypre-space/hypre/archive/refs/tags/v$hypre_version.tar.gz"
  fi || die "hypre's source is out of reach. Set FATHOM_HYPRE_SOURCE to a copy of it, or to \"none\"."
  check_sha256 "$part" $hypre_sha256
  mv "$part" "$hypre_tarball"
}

# Sets hypre_source to the user's folder or tarball, to the fetched tarball, or to nothing.
get_hypre_source() {
  case ${FATHOM_HYPRE_SOURCE:-} in
  none) hypre_source= ;;
  '')
    hypre_source=$hypre_tarball
    [[ -f $hypre_source ]] || logged hypre-source "Fetching the source of hypre $hypre_version" download_hypre
    ;;
  *) hypre_source=$(realpath -e "$FATHOM_HYPRE_SOURCE") || die "FATHOM_HYPRE_SOURCE names nothing that exists" ;;
  esac
}
