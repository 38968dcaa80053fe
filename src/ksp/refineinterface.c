/* The public functions of KSPREFINE. */
#include "src/ksp/refineimpl.h"

/* NULL for another type, whose setters do nothing, as PETSc's do. */
static PetscErrorCode Find_Private(KSP ksp, KSP_Refine **refine)
{
  PetscBool ours;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ksp, KSP_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPREFINE, &ours));
  *refine = ours ? ksp->data : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Get_Private(KSP ksp, KSP_Refine **refine)
{
  PetscFunctionBegin;
  PetscCall(Find_Private(ksp, refine));
  PetscCheck(*refine, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_WRONG, "The KSP is not of type refine");
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPRefineGetKSP - Gets the solver of the passes of `KSPREFINE`

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameter:
. inner - the solver, with the options prefix `refine_`

  Level: intermediate

  Note:
  Choose its type and its monitors. The outer solver sets its operators, tolerances and preconditioner.

.seealso: `KSPREFINE`
@*/
PetscErrorCode KSPRefineGetKSP(KSP ksp, KSP *inner)
{
  KSP_Refine *refine = NULL;

  PetscFunctionBegin;
  PetscCall(Get_Private(ksp, &refine));
  PetscAssertPointer(inner, 2);
  *inner = refine->inner;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPRefineSetPassTolerance - Sets the deepest reduction of the residual that `KSPREFINE` asks of one pass

  Logically Collective

  Input Parameters:
+ ksp  - the solver
- rtol - the reduction, in (0, 1); the default is 1e-6

  Options Database Key:
. -ksp_refine_pass_rtol rtol - the reduction

  Level: intermediate

.seealso: `KSPREFINE`
@*/
PetscErrorCode KSPRefineSetPassTolerance(KSP ksp, PetscReal rtol)
{
  KSP_Refine *refine = NULL;

  PetscFunctionBegin;
  PetscCall(Find_Private(ksp, &refine));
  PetscValidLogicalCollectiveReal(ksp, rtol, 2);
  PetscCheck(rtol > 0 && rtol < 1, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The tolerance of a pass must lie between 0 and 1, not be %g", rtol);
  if (refine) refine->passTolerance = rtol;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPRefineSetStallRatio - Sets the share of the residual that a pass of `KSPREFINE` may leave without having stalled

  Logically Collective

  Input Parameters:
+ ksp   - the solver
- ratio - the share, in (0, 1); the default is 0.5

  Options Database Key:
. -ksp_refine_stall_ratio ratio - the share

  Level: intermediate

.seealso: `KSPREFINE`
@*/
PetscErrorCode KSPRefineSetStallRatio(KSP ksp, PetscReal ratio)
{
  KSP_Refine *refine = NULL;

  PetscFunctionBegin;
  PetscCall(Find_Private(ksp, &refine));
  PetscValidLogicalCollectiveReal(ksp, ratio, 2);
  PetscCheck(ratio > 0 && ratio < 1, PetscObjectComm((PetscObject)ksp), PETSC_ERR_ARG_OUTOFRANGE,
             "The stall ratio must lie between 0 and 1, not be %g", ratio);
  if (refine) refine->stallRatio = ratio;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPRefineSetFallback - Sets whether `KSPREFINE` goes on in double precision after a stall

  Logically Collective

  Input Parameters:
+ ksp      - the solver
- fallback - `PETSC_TRUE`, the default, to go on with a warning; `PETSC_FALSE` to fail with a reason

  Options Database Key:
. -ksp_refine_fallback (true|false) - whether it does

  Level: intermediate

.seealso: `KSPREFINE`
@*/
PetscErrorCode KSPRefineSetFallback(KSP ksp, PetscBool fallback)
{
  KSP_Refine *refine = NULL;

  PetscFunctionBegin;
  PetscCall(Find_Private(ksp, &refine));
  PetscValidLogicalCollectiveBool(ksp, fallback, 2);
  if (refine) refine->fallback = fallback;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  KSPRefineGetPasses - Gets the number of passes in the last solve of `KSPREFINE`

  Not Collective

  Input Parameter:
. ksp - the solver

  Output Parameters:
+ regular  - the passes before any fallback, or `NULL`
- fallback - the passes in double precision after one, or `NULL`

  Level: intermediate

.seealso: `KSPREFINE`, `KSPRefineSetFallback()`
@*/
PetscErrorCode KSPRefineGetPasses(KSP ksp, PetscInt *regular, PetscInt *fallback)
{
  KSP_Refine *refine = NULL;

  PetscFunctionBegin;
  PetscCall(Get_Private(ksp, &refine));
  if (regular) *regular = refine->passes[FATHOM_PRECISION_SINGLE];
  if (fallback) *fallback = refine->passes[FATHOM_PRECISION_DOUBLE];
  PetscFunctionReturn(PETSC_SUCCESS);
}
