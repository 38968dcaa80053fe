/* Multigrid over the degree of Lagrange elements. */
#include "pc/cycle/cycle.h"
#include "src/fem/transfer.h"

/* Halves the degree down to 1. Below discontinuous elements the continuous ones of their degree come first. */
static PetscErrorCode Coarsen_PMG(FathomCycle *cycle, DM fine, const char *whyNot[])
{
  PetscInt  degree;
  PetscBool more, continuous;

  PetscFunctionBegin;
  *whyNot = "the DM is not a DMPlex, so there is no lower degree";
  PetscCall(PetscObjectTypeCompare((PetscObject)fine, DMPLEX, &more));
  if (more) PetscCall(PlexGetDegree(fine, &degree, &continuous, whyNot));
  if (!more || *whyNot) PetscFunctionReturn(PETSC_SUCCESS);
  if (!continuous) degree *= 2;
  if (degree == 1) *whyNot = "the elements are linear, so there is no lower degree";
  while (more && (degree /= 2)) {
    DM coarse;

    PetscCall(PlexCreateSubspace(fine, NULL, FATHOM_ALL_FIELDS, degree, &coarse));
    PetscCall(CycleAddDegree(cycle, &coarse, &more));
    fine = coarse;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCPMG - "pmg", multigrid over the degree of Lagrange elements, down to linear ones

  Options Database Keys:
+ -pc_pmg_precision (single|double)     - the precision of the cycle
. -pc_pmg_smoother (chebyshev|l1jacobi) - the smoother
. -pc_pmg_smoother_steps n              - its steps; by default they suit each level
- -pmg_coarse_pc_type type              - the solver of the linear level

  Level: beginner

  Notes:
  The levels come from a `DMPLEX` with continuous Lagrange fields, or from `PCMultigridSetInterpolations()`. Their
  operators are Galerkin products. Those under a matrix of type "element" share its coefficients, and only the last is
  assembled.

  The default coarse solver is `PCGMG` if the mesh has a coarser one, else algebraic multigrid. For an elastic body that
  is `PCGAMG` with the rigid motions, or a factorization where one is cheaper.

.seealso: `PCGMG`, `PCMultigridSetPrecision()`, `PCMultigridSetSmoother()`, `PCMultigridGetCoarseSolver()`
M*/
PetscErrorCode PCCreate_PMG(PC pc)
{
  static const FathomCycleType type = {.name = PCPMG, .coarsen = Coarsen_PMG, .overDegrees = PETSC_TRUE};

  return PCCreate_Multigrid(pc, &type);
}
