/* The subsurface problem twice on one mesh: with Fathom's defaults, and under the prefix stock_ with PETSc's own types. */
#pragma once

#include <fathom.h>
#include "../tests/pointwise.h"

/* The fastest of the settings tried for Q2 diffusion. */
#define TUNED_HYPRE(prefix)                                                                                            \
  " -" prefix "pc_type hypre -" prefix "pc_hypre_boomeramg_coarsen_type HMIS -" prefix "pc_hypre_boomeramg_agg_nl 1"   \
  " -" prefix "pc_hypre_boomeramg_interp_type ext+i -" prefix "pc_hypre_boomeramg_P_max 4"                             \
  " -" prefix "pc_hypre_boomeramg_no_CF -" prefix "pc_hypre_boomeramg_relax_type_down l1-Gauss-Seidel"                 \
  " -" prefix "pc_hypre_boomeramg_relax_type_up backward-l1-Gauss-Seidel"

static const char defaultOptions[] =
#if PetscDefined(HAVE_HYPRE) && !PetscDefined(HAVE_DEVICE)
  TUNED_HYPRE("stock_state_") TUNED_HYPRE("stock_prior_")
#else
  "-stock_state_pc_type gamg -stock_prior_pc_type gamg"
#endif
    " -stock_prior_mass_pc_type jacobi -stock_tao_rsncg_accelerate 0 -stock_tao_rsncg_ksp_type cg"
    " -obs_file tutorials/data/cube_obs.csv";

typedef struct {
  const char *prefix;
  DM          state, parameter;
  FathomForm  form;
  FathomPDE   pde;
  FathomModel model;
  Tao         tao;
} Problem;

static inline PetscErrorCode Head(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[],
                                  PETSC_UNUSED PetscInt nComponents, PetscScalar u[], PETSC_UNUSED void *ctx)
{
  u[0] = x[dim - 1];
  return PETSC_SUCCESS;
}

/* PETSc's CSR type for the memory of a DM's vectors. */
static inline PetscErrorCode GetAIJType(DM dm, MatType *type)
{
  VecType   vectors;
  PetscBool kokkos;

  PetscFunctionBeginUser;
  PetscCall(DMGetVecType(dm, &vectors));
  PetscCall(PetscStrendswith(vectors, "kokkos", &kokkos));
  *type = kokkos ? MATAIJKOKKOS : MATAIJ;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemCreateForm(DM mesh, PetscBool stock, Problem *p)
{
  PetscInt dim;
  MatType  aij = NULL;

  PetscFunctionBeginUser;
  *p = (Problem){.prefix = stock ? "stock_" : NULL};
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &p->state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &p->parameter));
  PetscCall(FathomDMAddDirichlet(p->state, "Face Sets", 2, (PetscInt[]){1, dim == 2 ? 3 : 2}, 0, NULL, Head, NULL));
  PetscCall(GetAIJType(mesh, &aij));
  PetscCall(DMSetMatType(p->state, stock ? aij : MATELEMENT));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &p->form));
  PetscCall(FathomFormSetDMs(p->form, p->state, p->parameter));
  PetscCall(FathomFormSetDensity(p->form, FathomDensityDiffusion));
  PetscCall(FathomFormSetUp(p->form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemCreateModel(Problem *p)
{
  FathomPrior  prior;
  FathomMisfit misfit;
  MatType      aij = NULL;

  PetscFunctionBeginUser;
  PetscCall(FathomPriorCreate(PETSC_COMM_WORLD, &prior));
  if (p->prefix) PetscCall(FathomPriorSetOptionsPrefix(prior, "stock_prior_"));
  PetscCall(FathomPriorSetDM(prior, p->parameter));
  PetscCall(FathomPriorSetCoefficients(prior, 0.1, 0.5));
  PetscCall(FathomPriorSetRobin(prior, PETSC_TRUE));
  PetscCall(FathomPriorSetFromOptions(prior));
  PetscCall(FathomModelCreate(PETSC_COMM_WORLD, &p->model));
  PetscCall(PetscObjectSetOptionsPrefix((PetscObject)p->model, p->prefix));
  PetscCall(FathomModelSetPrior(p->model, prior));
  PetscCall(FathomPriorDestroy(&prior));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &p->pde));
  if (p->prefix) PetscCall(FathomPDESetOptionsPrefix(p->pde, "stock_state_"));
  PetscCall(FathomPDESetForm(p->pde, p->form));
  PetscCall(GetAIJType(p->state, &aij));
  if (p->prefix) PetscCall(FathomPDESetBlockMatType(p->pde, aij));
  PetscCall(FathomPDESetFromOptions(p->pde));
  PetscCall(FathomPDESetUp(p->pde));
  PetscCall(FathomMisfitCreate(PETSC_COMM_WORLD, &misfit));
  PetscCall(FathomMisfitSetPDE(misfit, p->pde));
  PetscCall(FathomMisfitSetNoise(misfit, 0.01));
  PetscCall(FathomMisfitSetFromOptions(misfit));
  PetscCall(FathomModelAddExperiment(p->model, p->pde, misfit));
  PetscCall(FathomMisfitDestroy(&misfit));
  PetscCall(FathomModelSetFromOptions(p->model));
  PetscCall(TaoCreate(PETSC_COMM_WORLD, &p->tao));
  PetscCall(TaoSetOptionsPrefix(p->tao, p->prefix));
  PetscCall(FathomModelSetUpTao(p->model, p->tao));
  PetscCall(TaoSetFromOptions(p->tao));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ProblemDestroy(Problem *p)
{
  PetscFunctionBeginUser;
  PetscCall(TaoDestroy(&p->tao));
  PetscCall(FathomModelDestroy(&p->model));
  PetscCall(FathomPDEDestroy(&p->pde));
  PetscCall(FathomFormDestroy(&p->form));
  PetscCall(DMDestroy(&p->state));
  PetscCall(DMDestroy(&p->parameter));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline void Conductivity(POINT_ARGUMENTS, PETSC_UNUSED PetscReal shift, PETSC_UNUSED const PetscReal x[],
                                CONSTANT_ARGUMENTS, PetscScalar g3[])
{
  const PetscScalar k = PetscExpScalar(aux[0]);

  for (PetscInt d = 0; d < dim; d++) g3[d * dim + d] = k;
}

/* A copy of the state's DM on which DMPlex assembles the same Jacobian from a pointwise function. */
static inline PetscErrorCode ProblemCreatePlex(const Problem *p, Vec m, DM *dm)
{
  PetscObject state;
  PetscFE     fe;
  PetscDS     ds;
  PetscInt    dim;
  PetscBool   simplex;
  DM          auxiliary;
  Vec         local;

  PetscFunctionBeginUser;
  PetscCall(DMClone(p->state, dm));
  PetscCall(DMCopyDisc(p->state, *dm));
  PetscCall(DMGetDS(*dm, &ds));
  PetscCall(PetscDSSetJacobian(ds, 0, 0, NULL, NULL, NULL, Conductivity));
  PetscCall(DMGetDimension(*dm, &dim));
  PetscCall(DMPlexIsSimplex(*dm, &simplex));
  PetscCall(DMGetField(*dm, 0, NULL, &state));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, 1, simplex, 1, PETSC_DETERMINE, &fe));
  PetscCall(PetscFECopyQuadrature((PetscFE)state, fe));
  PetscCall(DMClone(p->parameter, &auxiliary));
  PetscCall(DMSetField(auxiliary, 0, NULL, (PetscObject)fe));
  PetscCall(DMCreateDS(auxiliary));
  PetscCall(DMCreateLocalVector(auxiliary, &local));
  PetscCall(DMGlobalToLocal(auxiliary, m, INSERT_VALUES, local));
  PetscCall(DMSetAuxiliaryVec(*dm, NULL, 0, 0, local));
  PetscCall(VecDestroy(&local));
  PetscCall(DMDestroy(&auxiliary));
  PetscCall(PetscFEDestroy(&fe));
  PetscFunctionReturn(PETSC_SUCCESS);
}
