# shellcheck shell=bash disable=SC2154
# Provides a Python environment with a petsc4py for the chosen PETSc, and with what the package and its notebooks need.

python_env=$build/python

# conda's libraries need its own C++ run-time library, which the system's Python would hide behind an older one.
choose_python() {
  base_python=python3
  if [[ $petsc_route == conda || (-d $PETSC_DIR/conda-meta && -x $PETSC_DIR/bin/python3) ]]; then
    base_python=$PETSC_DIR/bin/python3
  else
    need python3-venv python3 -c 'import ensurepip'
    need python3-dev python3 -c 'import os, sysconfig; os.stat(sysconfig.get_path("include") + "/Python.h")'
  fi
}

install_python_packages() {
  local packages
  [[ $petsc_route != conda || -x $base_python ]] ||
    "$(conda_tool)" install --yes --prefix "$PETSC_DIR" --override-channels --channel conda-forge --freeze-installed \
      python=3.12
  "$base_python" -m venv --clear "$python_env"
  mapfile -t packages < <("$base_python" -c 'import sys, tomllib
file = tomllib.load(open(sys.argv[1], "rb"))
names = file["build-system"]["requires"] + file["project"]["dependencies"]
names += file["project"]["optional-dependencies"]["notebooks"]
print(*(name for name in names if not name.startswith("petsc4py")), sep="\n")' "$root/pyproject.toml")
  "$python_env/bin/pip" install "${packages[@]}"
  echo "$build/lib/python" >"$("$python_env/bin/python" -c 'import site; print(site.getsitepackages()[0])')/fathom.pth"
}

# petsc4py only passes calls on, and takes several times as long to compile with optimization.
install_petsc4py() {
  local version package
  version=$(PKG_CONFIG_PATH=$PETSC_DIR/$PETSC_ARCH/lib/pkgconfig pkg-config --modversion PETSc)
  package="petsc4py==${version%.*}.*"
  # Between releases only PETSc's own copy fits. pip would write into the user's folder.
  if [[ -f $PETSC_DIR/src/binding/petsc4py/setup.py ]]; then
    package=$deps/petsc4py
    rm -rf "$package"
    cp -R "$PETSC_DIR/src/binding/petsc4py" "$package"
  fi
  MPICH_CC=${CC:-gcc} OMPI_CC=${CC:-gcc} CFLAGS='-O0 -g0' PATH=$PETSC_DIR/$PETSC_ARCH/bin:$PATH \
    "$python_env/bin/pip" install --no-cache-dir "$package"
}

get_python() {
  [[ -x $python_env/bin/python ]] || rm -f "$deps"/done/{python,petsc4py}
  local inputs
  inputs="$PETSC_DIR $PETSC_ARCH $(grep -E '^(requires|dependencies|notebooks) ' "$root/pyproject.toml")"
  once python "$inputs" "Installing Python's packages in ${python_env#"$PWD"/}" install_python_packages
  once petsc4py "$inputs" "Compiling petsc4py" install_petsc4py
}
