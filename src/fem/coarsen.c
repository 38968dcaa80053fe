/* Coarse spaces that carry a problem of their own. Unlike the levels of a multigrid cycle, they need labels. */
#include "src/fem/coarsen.h"
#include "src/fem/dm.h"
#include "src/fem/ordering.h"
#include "src/fem/transfer.h"
#include <petscds.h>
#include <petscksp.h>

static PetscErrorCode Anywhere(DM dm, PetscBool *flag)
{
  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, flag, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningNeedLabel(FathomCoarsening *coarsening, DM coarse, const char name[], PetscInt nIds,
                                   const PetscInt ids[])
{
  PetscBool present;

  PetscFunctionBegin;
  if (coarsening->whyNot || !name) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMHasLabel(coarse, name, &present));
  PetscCall(Anywhere(coarse, &present));
  if (present) PetscCall(DMCreateLabel(coarse, name));
  for (PetscInt i = 0; i < nIds && present; i++) {
    PetscInt size;

    PetscCall(DMGetStratumSize(coarse, name, ids[i], &size));
    present = (PetscBool)(size > 0);
    PetscCall(Anywhere(coarse, &present));
  }
  if (!present) coarsening->whyNot = "the coarser mesh lacks a label of the finer one";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckConditions(FathomCoarsening *coarsening, DM fine, DM coarse)
{
  PetscSection           section;
  PetscDS                ds;
  PetscInt               nSystems, nConditions, size, unconstrained;
  PetscBool              constrained;
  const FathomRestraint *restraint;

  PetscFunctionBegin;
  PetscCall(DMGetNumDS(fine, &nSystems));
  if (nSystems != 1) {
    coarsening->whyNot = "a space does not have exactly one PetscDS";
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(DMGetDS(fine, &ds));
  PetscCall(PetscDSGetNumBoundary(ds, &nConditions));
  for (PetscInt i = 0; i < nConditions; i++) {
    const PetscInt *ids;
    const char     *name = NULL;
    DMLabel         label;
    PetscInt        nIds;

    PetscCall(PetscDSGetBoundary(ds, i, NULL, NULL, NULL, &label, &nIds, &ids, NULL, NULL, NULL, NULL, NULL, NULL));
    if (label) PetscCall(PetscObjectGetName((PetscObject)label, &name));
    PetscCall(CoarseningNeedLabel(coarsening, coarse, name, nIds, ids));
  }
  PetscCall(DMGetRestraint_Internal(fine, &restraint));
  if (restraint)
    PetscCall(
      CoarseningNeedLabel(coarsening, coarse, restraint->faces.label, restraint->faces.n, restraint->faces.ids));
  PetscCall(DMGetLocalSection(fine, &section));
  PetscCall(PetscSectionGetStorageSize(section, &size));
  PetscCall(PetscSectionGetConstrainedStorageSize(section, &unconstrained));
  constrained = (PetscBool)(unconstrained < size);
  PetscCall(Anywhere(fine, &constrained));
  if (constrained && !nConditions && !restraint) coarsening->whyNot = "the constraints of a space are not on labels";
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateDM(FathomCoarsening *coarsening, DM fine, DM *coarse)
{
  FathomRefinement       refinement = {0};
  const FathomRestraint *restraint;
  DM                     mesh, below;
  VecType                vecType;
  MatType                matType;
  const char            *name;

  PetscFunctionBegin;
  PetscCall(DMGetCoarseDM(fine, &mesh));
  if (mesh) PetscCall(RefinementSetUp(mesh, fine, &refinement));
  if (!refinement.transform) coarsening->whyNot = "the mesh is not the regular refinement of a coarser one";
  PetscCall(RefinementReset(&refinement));
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMClone(mesh, coarse));
  PetscCall(PlexUseOrdering(*coarse));
  PetscCall(DMGetCoarseDM(mesh, &below));
  PetscCall(DMSetCoarseDM(*coarse, below));
  PetscCall(PetscObjectGetName((PetscObject)fine, &name));
  PetscCall(PetscObjectSetName((PetscObject)*coarse, name));
  PetscCall(DMGetVecType(fine, &vecType));
  PetscCall(DMSetVecType(*coarse, vecType));
  PetscCall(DMGetMatType(fine, &matType));
  PetscCall(DMSetMatType(*coarse, matType));
  PetscCall(CheckConditions(coarsening, fine, *coarse));
  if (coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCopyDisc(fine, *coarse));
  PetscCall(DMGetRestraint_Internal(fine, &restraint));
  if (restraint && restraint->kind == FATHOM_RESTRAINT_FACES)
    PetscCall(DMKeepFaces_Internal(*coarse, &restraint->faces));
  else if (restraint)
    PetscCall(
      FathomDMSetSlip(*coarse, restraint->field, restraint->faces.label, restraint->faces.n, restraint->faces.ids));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode GetSpace(FathomCoarsening *coarsening, DM fine, FathomCoarseSpace **space)
{
  PetscInt i = 0;

  PetscFunctionBegin;
  *space = NULL;
  if (!fine || coarsening->whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  while (i < coarsening->n && coarsening->spaces[i].fine != fine) i++;
  if (i == coarsening->n) {
    PetscCall(PetscRealloc(++coarsening->n * sizeof(FathomCoarseSpace), &coarsening->spaces));
    coarsening->spaces[i] = (FathomCoarseSpace){.fine = fine};
    PetscCall(CreateDM(coarsening, fine, &coarsening->spaces[i].coarse));
  }
  if (!coarsening->whyNot) *space = &coarsening->spaces[i];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningGetDM(FathomCoarsening *coarsening, DM fine, DM *coarse)
{
  FathomCoarseSpace *space = NULL;

  PetscFunctionBegin;
  PetscCall(GetSpace(coarsening, fine, &space));
  *coarse = space ? space->coarse : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Each cell takes the value of its parent. */
static PetscErrorCode InterpolateCells(DM coarse, DM fine, PetscInt nChildren, Mat *T)
{
  FathomSpace from, to;

  PetscFunctionBegin;
  PetscCall(SpaceGet(coarse, &from));
  PetscCall(SpaceGet(fine, &to));
  PetscCall(MatCreateAIJ(to->comm, to->nOwned, from->nOwned, PETSC_DETERMINE, PETSC_DETERMINE, 1, NULL, 0, NULL, T));
  for (PetscInt cell = 0; cell < to->nCells; cell++)
    PetscCall(MatSetValue(*T, SpaceGlobalIndex(to, SpaceDof(to, cell, 0, 0)),
                          SpaceGlobalIndex(from, SpaceDof(from, cell / nChildren, 0, 0)), 1, INSERT_VALUES));
  PetscCall(MatAssemblyBegin(*T, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*T, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningGetInterpolation(FathomCoarsening *coarsening, DM fine, Mat *T)
{
  FathomCoarseSpace *space = NULL;

  PetscFunctionBegin;
  PetscCall(GetSpace(coarsening, fine, &space));
  if (space && !space->interpolation) {
    FathomRefinement refinement;
    DM               mesh;
    VecType          type;
    PetscBool        onCells;

    PetscCall(DMGetCoarseDM(fine, &mesh));
    PetscCall(RefinementSetUp(mesh, fine, &refinement));
    PetscCall(DMIsOnCells_Internal(fine, &onCells));
    if (onCells) PetscCall(InterpolateCells(space->coarse, fine, refinement.nChildren, &space->interpolation));
    else PetscCall(PlexCreateInterpolation(space->coarse, fine, &refinement, &space->interpolation));
    PetscCall(RefinementReset(&refinement));
    PetscCall(DMGetVecType(fine, &type));
    if (strstr(type, VECKOKKOS))
      PetscCall(MatConvert(space->interpolation, MATAIJKOKKOS, MAT_INPLACE_MATRIX, &space->interpolation));
    PetscCall(MatSetVecType(space->interpolation, type));
  }
  *T = space ? space->interpolation : NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode RestrictField(Mat T, Vec x, Vec y)
{
  KSP ksp;
  PC  pc;

  PetscFunctionBegin;
  PetscCall(KSPCreate(PetscObjectComm((PetscObject)T), &ksp));
  PetscCall(KSPSetType(ksp, KSPLSQR));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCNONE));
  PetscCall(KSPSetOperators(ksp, T, T));
  PetscCall(KSPSetTolerances(ksp, 1e-6, PETSC_CURRENT, PETSC_CURRENT, 100));
  PetscCall(KSPSolve(ksp, x, y));
  PetscCall(KSPDestroy(&ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningRestrict(FathomCoarsening *coarsening, DM fine, Vec x, Vec *restricted)
{
  DM  coarse = NULL;
  Mat T      = NULL;

  PetscFunctionBegin;
  *restricted = NULL;
  PetscCall(CoarseningGetDM(coarsening, fine, &coarse));
  if (!coarse) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(CoarseningGetInterpolation(coarsening, fine, &T));
  PetscCall(DMCreateGlobalVector(coarse, restricted));
  PetscCall(RestrictField(T, x, *restricted));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode CoarseningReset(FathomCoarsening *coarsening)
{
  PetscFunctionBegin;
  for (PetscInt i = 0; i < coarsening->n; i++) {
    PetscCall(DMDestroy(&coarsening->spaces[i].coarse));
    PetscCall(MatDestroy(&coarsening->spaces[i].interpolation));
  }
  PetscCall(PetscFree(coarsening->spaces));
  PetscCall(PetscObjectDestroy(&coarsening->parameter));
  *coarsening = (FathomCoarsening){0};
  PetscFunctionReturn(PETSC_SUCCESS);
}
