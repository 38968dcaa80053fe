/* Which solves tolerate a preconditioner that rounds. Any that is not known to does not. */
#include "src/ksp/rounding.h"
#include "src/linalg/array.h"
#include <fathom/fusedcg.h>
#include <fathom/refine.h>
#include <fathom/rocg.h>
#include <float.h>
#include <petsc/private/kspimpl.h>

#define ALLOWED "FathomKSPAllowRounding_C"

/* A tolerance must lie this far above the noise. */
static const PetscReal clearance = 4;

/* The mark is any function. */
PetscErrorCode KSPAllowRounding_Internal(KSP ksp, PetscBool allow)
{
  PetscFunctionBegin;
  PetscCall(PetscObjectComposeFunction((PetscObject)ksp, ALLOWED, allow ? KSPAllowRounding_Internal : NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares the results for two multiples of one load. That of a rough solution is the one whose rounding matters most. */
static PetscErrorCode MeasureNoise(PC pc, KSP ksp, PetscReal *noise)
{
  const PetscReal factor = 0.7;
  FathomVecView   view;
  Mat             P;
  Vec             load, results[2];
  PetscInt        first, end;
  PetscReal       size, defect;

  PetscFunctionBegin;
  PetscCall(PCGetOperators(pc, NULL, &P));
  PetscCall(VecDuplicate(ksp->vec_rhs, &load));
  for (int i = 0; i < 2; i++) PetscCall(VecDuplicate(ksp->vec_sol, &results[i]));
  PetscCall(VecGetOwnershipRange(results[0], &first, &end));
  PetscCall(VecGetView_Internal(results[0], FATHOM_WRITE, &view));
  PetscCall(ArrayRandom(FATHOM_PRECISION_DOUBLE, end - first, first, NULL, view.values));
  PetscCall(VecRestoreView_Internal(&view));
  PetscCall(KSP_MatMult(ksp, P, results[0], load));
  PetscCall(KSP_PCApply(ksp, load, results[0]));
  PetscCall(VecScale(load, factor));
  PetscCall(KSP_PCApply(ksp, load, results[1]));
  PetscCall(VecNorm(results[1], NORM_2, &size));
  PetscCall(VecAXPY(results[1], -factor, results[0]));
  PetscCall(VecNorm(results[1], NORM_2, &defect));
  *noise = size > 0 && isfinite(size) ? defect / size + DBL_EPSILON : 1;
  PetscCall(PetscInfo(pc, "The preconditioner is linear to %g\n", *noise));
  PetscCall(VecDestroy(&load));
  for (int i = 0; i < 2; i++) PetscCall(VecDestroy(&results[i]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RoundingDecide(PC pc, KSP ksp, FathomRounding *rounding)
{
  KSP       method = ksp;
  PetscBool vouched, refines, flexible, gmres;

  PetscFunctionBegin;
  PetscCall(PetscObjectHasFunction((PetscObject)ksp, ALLOWED, &vouched));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPREFINE, &refines));
  if (refines) PetscCall(KSPRefineGetKSP(ksp, &method));
  /* These multiply the very vector that they add to the solution by the matrix, so their residual is the solution's. */
  PetscCall(PetscObjectTypeCompareAny((PetscObject)method, &flexible, KSPCG, KSPFCG, KSPFGMRES, KSPFUSEDCG, KSPGCR,
                                      KSPROCG, ""));
  rounding->allowed = vouched || flexible;

  /* On the left, GMRES measures the error, and is right down to the noise. On the right, the matrix would magnify that. */
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPGMRES, &gmres));
  if (vouched || !gmres || ksp->normtype != KSP_NORM_PRECONDITIONED || ksp->converged != KSPConvergedDefault ||
      !ksp->guess_zero || ksp->rtol < clearance * FLT_EPSILON)
    PetscFunctionReturn(PETSC_SUCCESS);
  rounding->allowed = PETSC_TRUE;
  if (!rounding->noise) PetscCall(MeasureNoise(pc, ksp, &rounding->noise));
  rounding->allowed = ksp->rtol >= clearance * rounding->noise;
  PetscFunctionReturn(PETSC_SUCCESS);
}
