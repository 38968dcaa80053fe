static const char help[] = "Plants the fault of -fault, which -fathom_memory_guard must catch.\n\n";

#include "posterior/subsurface.h"

enum { NONE, HOST, KERNEL, UNSET, LEAK, FAULTS };

static PetscInt         fault;
static FathomDensity    diffusion;
static PetscReal       *hostArray;
static const PetscReal *kernelArray;

/* It runs where a kernel does. */
static PetscErrorCode Residual(const FathomDensityPoints *points)
{
  FathomDensityPoints changed = *points;

  kernelArray = points->u;
  if (fault == KERNEL) changed.m = hostArray;
  return fault == UNSET ? PETSC_SUCCESS : diffusion.kernels[0].residual(&changed);
}

static PetscErrorCode Planted(PetscInt dim, FathomDensity *density)
{
  PetscFunctionBeginUser;
  PetscCall(FathomDensityDiffusion(dim, &diffusion));
  *density                     = diffusion;
  density->kernels[0].residual = Residual;
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const faults[] = {"none", "host", "kernel", "unset", "leak"};
  FathomForm        form;
  DM                state, parameter;
  Vec               u, m, r;
  PetscReal         norm;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsSetValue(NULL, "-fathom_memory_guard", "1"));
  PetscCall(FathomRegisterAll());
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-fault", faults, FAULTS, &fault, NULL));
  PetscCall(PetscCalloc1(1 << 16, &hostArray));
  PetscCall(CreateForm(PETSC_COMM_WORLD, NULL, &form));
  PetscCall(FathomFormSetDensity(form, Planted));
  PetscCall(FathomFormGetDMs(form, &state, &parameter));
  PetscCall(DMCreateGlobalVector(state, &u));
  PetscCall(DMCreateGlobalVector(parameter, &m));
  PetscCall(VecDuplicate(u, &r));
  PetscCall(FathomFormComputeResidual(form, u, m, r));
  PetscCall(VecNorm(r, NORM_2, &norm));
  Check(norm > 0 && !PetscIsInfOrNanReal(norm), "The residual has the norm %g", (double)norm);
  if (fault == HOST) PetscCall(PetscPrintf(PETSC_COMM_SELF, "%g\n", (double)*kernelArray));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(VecDestroy(&r));
  if (fault != LEAK) PetscCall(FathomFormDestroy(&form));
  PetscCall(PetscFree(hostArray));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST none ranks=1,2 requires=guard
// TEST host requires=guard fails="the host touched kernel memory" : -fault host
// TEST kernel requires=guard fails="the kernel FathomDensity touched host memory" : -fault kernel
// TEST unset requires=guard fails="The residual has the norm -?nan" : -fault unset
// TEST leak requires=guard fails="bytes of kernel memory are left" : -fault leak
