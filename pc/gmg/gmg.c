/* Multigrid over meshes. */
#include "pc/cycle/cycle.h"
#include "src/fem/transfer.h"

static const char noHierarchy[] = "the DM has no coarser one (-dm_refine drops it, -dm_refine_hierarchy keeps it)";

static PetscErrorCode CoarsenPlex(FathomCycle *cycle, DM fine, const char *whyNot[])
{
  PetscInt  degree;
  PetscBool more = PETSC_TRUE, continuous;

  PetscFunctionBegin;
  PetscCall(PlexGetDegree(fine, &degree, &continuous, whyNot));
  if (!*whyNot && !continuous) *whyNot = "a field is not continuous";
  while (more && !*whyNot) {
    FathomRefinement refinement = {0};
    DM               mesh, coarse;
    Mat              P;

    PetscCall(DMGetCoarseDM(fine, &mesh));
    if (mesh) PetscCall(RefinementSetUp(mesh, fine, &refinement));
    if (!refinement.transform) {
      *whyNot = mesh ? "the mesh is not the regular refinement of its coarse DM" : noHierarchy;
      break;
    }
    PetscCall(PlexCreateSubspace(fine, &refinement, FATHOM_ALL_FIELDS, degree, &coarse));
    PetscCall(PlexCreateInterpolation(coarse, fine, &refinement, &P));
    PetscCall(RefinementReset(&refinement));
    PetscCall(CycleAddLevel(cycle, &P, &coarse, &more));
    fine = coarse;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CoarsenGrid(FathomCycle *cycle, DM da, const char *whyNot[])
{
  FathomGrid grid;
  PetscBool  more = PETSC_TRUE;

  PetscFunctionBegin;
  *whyNot = "the grid is too small to cut";
  PetscCall(GridSetUp(da, &grid));
  while (more) {
    Mat P;

    /* A larger cut leaves more to the smoother, which gets at least as many steps. */
    PetscCall(GridCoarsen(&grid, &P, &cycle->levels[cycle->nLevels - 1].leastSteps));
    PetscCall(CycleAddLevel(cycle, &P, NULL, &more));
  }
  PetscCall(GridReset(&grid));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Any other DM has to bring its coarser ones and their interpolations. */
static PetscErrorCode CoarsenOther(FathomCycle *cycle, DM fine, const char *whyNot[])
{
  PetscBool more = PETSC_TRUE;

  PetscFunctionBegin;
  *whyNot = "the DM has no coarser one";
  while (more) {
    DM  coarse;
    Mat P;

    PetscCall(DMGetCoarseDM(fine, &coarse));
    if (!coarse) break;
    PetscCall(PetscObjectReference((PetscObject)coarse));
    PetscCall(DMCreateInterpolation(coarse, fine, &P, NULL));
    PetscCall(CycleAddLevel(cycle, &P, &coarse, &more));
    fine = coarse;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Coarsen_GMG(FathomCycle *cycle, DM dm, const char *whyNot[])
{
  PetscBool plex, grid;

  PetscFunctionBegin;
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMPLEX, &plex));
  PetscCall(PetscObjectTypeCompare((PetscObject)dm, DMDA, &grid));
  PetscCall((plex ? CoarsenPlex : grid ? CoarsenGrid : CoarsenOther)(cycle, dm, whyNot));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*MC
  PCGMG - "gmg", geometric multigrid with Galerkin operators

  Options Database Keys:
+ -pc_gmg_precision (single|double)     - the precision of the cycle
. -pc_gmg_smoother (chebyshev|l1jacobi) - the smoother
. -pc_gmg_smoother_steps n              - its steps; by default they suit each level
. -pc_gmg_levels n                      - the most levels
- -gmg_coarse_pc_type type              - the solver of the last level

  Level: beginner

  Notes:
  The levels come from the meshes that a `DMPLEX` was refined from, from cuts of a `DMDA` by 2, 3 or 5, or from
  `PCMultigridSetInterpolations()`. The coarse meshes need no fields and no labels, and are not changed.

  By default a small last level is gathered and factored, and a large one goes to algebraic multigrid.

.seealso: `PCPMG`, `PCMultigridSetPrecision()`, `PCMultigridSetCoarseLimits()`, `PCMultigridGetCoarseSolver()`
M*/
PetscErrorCode PCCreate_GMG(PC pc)
{
  static const FathomCycleType type = {.name = PCGMG, .coarsen = Coarsen_GMG};

  return PCCreate_Multigrid(pc, &type);
}
