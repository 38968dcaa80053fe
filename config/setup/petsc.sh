# shellcheck shell=bash disable=SC2154
# Provides PETSc and its MPI: the user's, else conda-forge's, else one built from source.

petsc_conda_specs=('petsc=3.26.*=real*' muparser libgdal-core 'sqlite>=3.40') # an older sqlite overwrites GDAL's libsqlite
petsc_version=3.26.2
petsc_sha256=991dfb273ffa2c31d0730c5066ef1a733ffb6bd8c865474ca8bf107caf1d34ca
petsc_tarball=$deps/petsc-$petsc_version.tar.gz

conda_tool() { command -v micromamba || command -v mamba || command -v conda; }

# Sets petsc_route to user, conda or source, and PETSC_DIR and PETSC_ARCH to where that PETSc is or will be.
choose_petsc() {
  local record=$deps/petsc.choice found
  # After `. build/env.sh` the variables name the PETSc that an earlier run chose.
  if [[ ${PETSC_DIR:-} == "$deps"/* ]]; then PETSC_DIR=; fi
  if [[ ${FATHOM_PETSC:-} ]]; then
    [[ $FATHOM_PETSC =~ ^(conda|source)$ ]] || die "FATHOM_PETSC is \"$FATHOM_PETSC\"; it may be conda or source"
    petsc_route=$FATHOM_PETSC
  elif [[ ${PETSC_DIR:-} ]]; then
    petsc_route=user
  elif [[ -s $record ]]; then
    { read -r petsc_route && read -r PETSC_DIR && read -r PETSC_ARCH; } <"$record"
  elif found=$(pkg-config --modversion PETSc 2>/dev/null) && pkg-config --exists 'PETSc >= 3.24' 'PETSc < 3.27'; then
    petsc_route=user PETSC_DIR=$(pkg-config --variable prefix PETSc) PETSC_ARCH=
  else
    if [[ $found ]]; then say "Passing over the installed PETSc $found: Fathom needs 3.24 to 3.26"; fi
    if conda_tool >/dev/null; then petsc_route=conda; else petsc_route=source; fi
  fi
  case $petsc_route in
  conda) PETSC_DIR=$deps/conda PETSC_ARCH= ;;
  source) PETSC_DIR=$deps/petsc-$petsc_version PETSC_ARCH=arch-fathom ;;
  user)
    [[ -f $PETSC_DIR/${PETSC_ARCH:=}/include/petscconf.h ]] ||
      die "there is no configured PETSc at PETSC_DIR=$PETSC_DIR PETSC_ARCH=$PETSC_ARCH" \
        "Correct these variables, or set FATHOM_PETSC to conda or source to have a PETSc provided."
    PETSC_DIR=$(realpath "$PETSC_DIR")
    ;;
  esac
  export PETSC_DIR PETSC_ARCH
  printf '%s\n' "$petsc_route" "$PETSC_DIR" "$PETSC_ARCH" >"$record"
}

# Whether the user's PETSc defines a switch. Those that are provided have neither Kokkos nor complex scalars.
petsc_defines() {
  [[ $petsc_route == user ]] && grep -q "define PETSC_$1 " "$PETSC_DIR/$PETSC_ARCH/include/petscconf.h"
}

# Both provided PETScs have ScaLAPACK. For a user's that has none, Debian's serves if PETSc uses an MPI of Debian's.
need_scalapack() {
  local prefix=$PETSC_DIR/$PETSC_ARCH libraries
  [[ $petsc_route == user && ${CMAKE_ARGS:-} != *FATHOM_SCALAPACK_LIBRARIES* ]] && have apt-get || return 0
  if grep -q 'define PETSC_HAVE_SCALAPACK ' "$prefix/include/petscconf.h"; then return; fi
  libraries=$(ldd "$prefix/lib/libpetsc.so" 2>/dev/null) || return 0
  if grep -Eq '=> (/usr)?/lib/[^/]+/libmpich\.so' <<<"$libraries"; then
    need libscalapack-mpich-dev
  elif grep -Eq '=> (/usr)?/lib/[^/]+/libmpi\.so\.40' <<<"$libraries"; then
    need libscalapack-openmpi-dev
  fi
}

need_petsc_packages() {
  need_scalapack
  if [[ $petsc_route != user ]] && have apt-get; then need ca-certificates test -s /etc/ssl/certs/ca-certificates.crt; fi
  [[ $petsc_route == source ]] || return 0
  [[ $deps != *[[:space:]]* ]] || die "PETSc cannot be built in a path with spaces: $deps" "Set BUILD to another folder."
  need python3-pip python3 -m pip --version
  need gfortran have gfortran
  for package in mpich libmpich-dev libopenblas-dev libhdf5-mpich-dev libscalapack-mpich-dev; do need $package; done
}

# create_conda_environment PREFIX SPEC...
create_conda_environment() {
  local tool
  tool=$(conda_tool) || die "none of micromamba, mamba and conda is on PATH"
  rm -rf "$1"
  "$tool" create --yes --prefix "$1" --override-channels --channel conda-forge "${@:2}" mpich
}

download_petsc() {
  rm -rf "$deps/pip"
  python3 -m pip download --no-deps --no-binary petsc --dest "$deps/pip" "petsc==$petsc_version"
  check_sha256 "$deps/pip/${petsc_tarball##*/}" $petsc_sha256
  mv "$deps/pip/${petsc_tarball##*/}" "$petsc_tarball"
  rmdir "$deps/pip"
}

configure_petsc() {
  rm -rf "$PETSC_DIR" "$deps/done/petsc-build"
  tar -x -f "$petsc_tarball" -C "$deps"
  cd "$PETSC_DIR" || return
  python3 ./configure --with-make-np="$jobs" "$@"
}

build_petsc() {
  cd "$PETSC_DIR" || return
  # A killed assembler or linker leaves a file that make would take for finished.
  find "$PETSC_ARCH" \( -name '*.o' -empty -o -name 'libpetsc.so*' \) -delete
  make -f gmakefile -j "$jobs" libs
}

petsc_from_source() {
  local flags='-O2 -march=native' options
  options=(
    --with-cc=mpicc.mpich --with-cxx=mpicxx.mpich --with-fc=mpif90.mpich --with-mpiexec=mpiexec.mpich
    --with-debugging=0 "COPTFLAGS=$flags" "CXXOPTFLAGS=$flags" "FOPTFLAGS=$flags"
    --with-fortran-bindings=0 --with-x=0 --with-cuda=0 --with-hip=0
    --with-blaslapack-lib=-lopenblas --with-scalapack-lib=-lscalapack-mpich
    --with-hdf5-include=/usr/include/hdf5/mpich '--with-hdf5-lib=-lhdf5_mpich_hl -lhdf5_mpich'
  )
  # Debian's own build of hypre uses Open MPI.
  get_hypre_source
  if [[ $hypre_source ]]; then options+=("--download-hypre=$hypre_source"); fi
  [[ -f $petsc_tarball ]] || logged petsc-source "Fetching the source of PETSc $petsc_version with pip" download_petsc
  once petsc-configure "$PETSC_DIR ${options[*]}" "Configuring PETSc and compiling its hypre (several minutes)" \
    configure_petsc "${options[@]}"
  once petsc-build "$PETSC_DIR" "Compiling PETSc (several minutes)" build_petsc
}

get_petsc() {
  case $petsc_route in
  user) say "Using the PETSc in $PETSC_DIR${PETSC_ARCH:+/$PETSC_ARCH}" ;;
  conda)
    once petsc-conda "$PETSC_DIR ${petsc_conda_specs[*]}" "Installing PETSc, MPICH, muParser and GDAL from conda-forge" \
      create_conda_environment "$PETSC_DIR" "${petsc_conda_specs[@]}"
    ;;
  source) petsc_from_source ;;
  esac
}
