/* FathomPDE with a form: the solver and the storage of the Jacobian that it takes where the user has chosen none. */
#include "mat/form/form.h"
#include "src/inverse/pde/pdeimpl.h"
#include "src/sys/kernels.h"
#include <fathom/fusedcg.h>
#include <fathom/mixed.h>
#include <fathom/multigrid.h>
#include <fathom/replicated.h>

/*
  Simplices of a low degree have fewer entries than numbers at their points, so a host multiplies faster by the entries.
  That does not repay assembling them for each time step.
*/
PetscErrorCode PDEPrefersEntries(FathomPDE pde, PetscBool *prefers)
{
  const FathomElement *element = &pde->form->fields[FATHOM_STATE].space->element;
  PetscBool            given[3];
  MatType              type;
  DM                   state;

  PetscFunctionBegin;
  PetscCall(PetscOptionsHasName(pde->hdr.options, NULL, "-dm_mat_type", &given[0]));
  PetscCall(PetscOptionsHasName(pde->hdr.options, pde->hdr.prefix, "-dm_mat_type", &given[1]));
  PetscCall(PetscOptionsHasName(pde->hdr.options, pde->hdr.prefix, "-mat_element_precision", &given[2]));
  PetscCall(FathomFormGetDMs(pde->form, &state, NULL));
  PetscCall(DMGetMatType(state, &type));
  *prefers = !given[0] && !given[1] && !given[2] && !strcmp(type, MATELEMENT) && FormIsSimple(pde->form) &&
             !element->tensor && element->degree <= 2 && element->nComponents == 1 && !pde->time &&
             !PetscMemTypeDevice(KernelMemType());
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PDEIsSymmetric(FathomPDE pde, PetscBool *symmetric)
{
  PetscBool known;

  PetscFunctionBegin;
  PetscCall(MatIsSymmetricKnown(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &known, symmetric));
  if (!known) *symmetric = PETSC_FALSE;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Many sources repay a sparse factorization, until its fill outgrows them. That is soon in space, and late in the plane, where
  linear elements repay it with one source. Time steps count as a few sources, whose solves the ranks cannot share. Any
  choice of the user's stands, and so does a device. Several fields and interior faces have no iteration that suits all
  physics, so a factorization that pivots takes them while it can; but PCMIXED is faster on flows and bodies.
*/
PetscErrorCode PDEChooseDirect(FathomPDE pde)
{
  const char *const choices[] = {"-pc_type", "-ksp_type", "-dm_mat_type"};
  const PetscInt    nSources  = PetscMax(pde->form->sources.n, pde->time ? 4 : 0),
                 most         = PetscDefined(HAVE_SUITESPARSE) ? 120 : 20;
  const FathomSpace space     = pde->form->fields[FATHOM_STATE].space;
  PetscBool         usual[2], given = PETSC_FALSE;
  KSP               ksp;
  PC                pc;

  PetscFunctionBegin;
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPFUSEDCG, &usual[0]));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPMG, &usual[1]));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(choices) && !given; i++)
    PetscCall(PetscOptionsHasName(pde->hdr.options, pde->hdr.prefix, choices[i], &given));
  if (given || !usual[0] || !usual[1] || (!pde->linear && FormIsSimple(pde->form)) ||
      PetscMemTypeDevice(KernelMemType()))
    PetscFunctionReturn(PETSC_SUCCESS);
  if (!FormIsSimple(pde->form))
    pde->direct = PetscDefined(HAVE_SUITESPARSE) && space->layout->N <= (space->element.dim == 2 ? 100000 : 5000) &&
                  (space->nFields == 1 || !FormHasDisplacement(pde->form) || nSources > 4);
  else if (space->element.dim == 2)
    pde->direct = (nSources > 1 || space->element.degree == 1) && space->layout->N <= 2000 * most;
  else pde->direct = nSources > 1 && space->layout->N <= PetscMin(3000 * nSources, 500 * most);
  if (pde->direct) PetscCall(KSPSetType(ksp, KSPPREONLY));
  if (pde->direct) PetscCall(PCSetType(pc, PCREPLICATED));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Replaces those defaults for one field that are still there. */
PetscErrorCode PDEChooseMixed(FathomPDE pde)
{
  PetscBool usual, given;
  KSP       ksp;
  PC        pc;

  PetscFunctionBegin;
  if (pde->form->fields[FATHOM_STATE].space->nFields == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(SNESSuitFields_Internal(pde->snes));
  PetscCall(SNESGetKSP(pde->snes, &ksp));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PetscObjectTypeCompare((PetscObject)pc, PCPMG, &usual));
  PetscCall(PetscOptionsHasName(pde->hdr.options, pde->hdr.prefix, "-pc_type", &given));
  if (usual && !given) PetscCall(PCSetType(pc, PCMIXED));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, KSPFUSEDCG, &usual));
  if (!usual || pde->keepKSPType) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(KSPSetType(ksp, KSPFGMRES));
  PetscCall(KSPGMRESSetRestart(ksp, 100));
  if (pde->fromOptions) PetscCall(KSPSetFromOptions(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A singular Jacobian goes back to the Krylov method. */
static PetscErrorCode CheckDirect(FathomPDE pde, KSP ksp)
{
  MatNullSpace nullSpace;
  PC           pc;

  PetscFunctionBegin;
  PetscCall(MatGetNullSpace(pde->blocks[FATHOM_BLOCK_JACOBIAN].matrix, &nullSpace));
  if (!nullSpace) PetscFunctionReturn(PETSC_SUCCESS);
  pde->direct = PETSC_FALSE;
  PetscCall(KSPSetType(ksp, KSPFUSEDCG));
  PetscCall(KSPGetPC(ksp, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(PDEChooseMixed(pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The choice is made for each Jacobian: one that has overflowed looks nonsymmetric, and a first one may look symmetric. */
PetscErrorCode PDEChooseKSPType(FathomPDE pde, KSP ksp)
{
  PetscBool symmetric, untouched;

  PetscFunctionBegin;
  PetscCall(PDEIsSymmetric(pde, &symmetric));
  if (pde->direct) PetscCall(CheckDirect(pde, ksp));
  PetscCall(PetscObjectTypeCompare((PetscObject)ksp, pde->replacedCG ? KSPFGMRES : KSPFUSEDCG, &untouched));
  if (pde->keepKSPType || !untouched || symmetric != pde->replacedCG) PetscFunctionReturn(PETSC_SUCCESS);
  pde->replacedCG = !symmetric;
  PetscCall(PetscInfo(pde, "The Jacobian is %s\n", symmetric ? "symmetric: CG" : "not symmetric: FGMRES"));
  /* Flexible, since a single-precision cycle is linear to seven digits only. */
  PetscCall(KSPSetType(ksp, symmetric ? KSPFUSEDCG : KSPFGMRES));
  if (pde->fromOptions) PetscCall(KSPSetFromOptions(ksp));
  PetscFunctionReturn(PETSC_SUCCESS);
}
