# Short commands over config/setup/ and CMake; see docs/install.md.
# Set these on the command line: conda puts a BUILD of another meaning in the environment.
BUILD := build
TESTS :=
FILES :=
DIR := $(BUILD)/demo
export BUILD
setup := config/setup/setup.sh
# A PETSc for GPUs would abort unless its MPI can read their memory. The user's own options come later, and win.
options := PETSC_OPTIONS="-use_gpu_aware_mpi 0 $${PETSC_OPTIONS:-}"

.PHONY: all demo python docs report gpu-report check guard sanitize complex lint format package clean distclean
.NOTPARALLEL:

all:
	@$(setup) all

demo:
	@$(setup) fathom_program
	@echo "==> Solving the subsurface problem on 2 ranks in $(BUILD)/demo; \`make report\` then draws the results"
	@. "$(abspath $(BUILD))/env.sh" && $(options) mpiexec -n 2 fathom tutorials/problems/subsurface.yaml -output_dir "$(BUILD)/demo"

python:
	@$(setup) fathom_program fathom_python
	@echo "==> After \`. $(BUILD)/env.sh\`, the command \`python\` can import fathom"

docs:
	@config/setup/docs.sh

report:
	@config/setup/report.sh "$(DIR)"

gpu-report: all
	@config/gpu/report.sh "$(BUILD)"

check: all
	@echo "==> Running the tests"
	@$(options) ctest --test-dir "$(BUILD)" --output-on-failure --no-tests=error \
	  -j "$${JOBS:-$$(env -u OMP_NUM_THREADS nproc)}" $(if $(TESTS),-R '$(TESTS)')

# By default the cases of the tests' own programs on one or two ranks, without the long inversions, samplings and sweeps.
guard: all
	@echo "==> Running the tests with the memory of a device"
	@PETSC_OPTIONS="-fathom_memory_guard $${PETSC_OPTIONS:-}" ctest --test-dir "$(BUILD)" --output-on-failure \
	  --no-tests=error -j "$${JOBS:-$$(env -u OMP_NUM_THREADS nproc)}" $(if $(TESTS),-R '$(TESTS)',-R '^test_.*\.n[12]$$' \
	  -E '^test_(convergence|continuation|history|ensemble|stop|precise|laplace.*|prior(variance|memory)|py_.*)\.|_large\.|^test_loose\.(square|cube|slow)|^test_transient\.(checkpoints|order|few).*n2$$')

sanitize:
	@$(setup)
	@config/setup/sanitize.sh '$(TESTS)'

complex:
	@config/setup/complex.sh

lint:
	@config/setup/lint.sh $(FILES)

format:
	@config/setup/lint.sh --format $(FILES)

package:
	@$(setup)
	@config/setup/package.sh

clean:
	if [ -f "$(BUILD)/build.ninja" ]; then cmake --build "$(BUILD)" --target clean; fi

# Only a folder that the set-up made is removed, whatever BUILD says.
distclean:
	if [ -d "$(BUILD)/deps/done" ]; then rm -rf "$(BUILD)"; fi
