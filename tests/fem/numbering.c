static const char help[] =
  "Compares matrices and vectors that Fathom makes without a global section with those of DMPlex.\n";

#include <petsc/private/dmimpl.h>
#include <petsc/private/vecimpl.h>
#include "mesh.h"

static PetscErrorCode CreateMass(DM dm, PetscInt nComponents, MatType type, FathomForm *form, Mat *M)
{
  Vec zero;

  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, dm, NULL));
  PetscCall(FathomFormSetDensity(*form, FathomDensityMass(nComponents)));
  PetscCall(FathomFormCreateMatrix(*form, FATHOM_BLOCK_JACOBIAN, type, M));
  PetscCall(MatCreateVecs(*M, &zero, NULL));
  PetscCall(FathomFormComputeBlock(*form, FATHOM_BLOCK_JACOBIAN, zero, NULL, NULL, *M));
  PetscCall(VecDestroy(&zero));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* DMCreateMassMatrix() would count the cells of an overlap twice. All cells are affine. */
static PetscErrorCode AssembleByClosures(DM dm, Mat *M)
{
  const PetscReal *weights;
  PetscTabulation  T;
  PetscQuadrature  rule;
  PetscFE          fe;
  PetscInt         start, end;
  PetscReal       *values;
  const PetscInt  *numbers;
  IS               numbering;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, (PetscObject *)&fe));
  PetscCall(PetscFEGetCellTabulation(fe, 0, &T));
  PetscCall(PetscFEGetQuadrature(fe, &rule));
  PetscCall(PetscQuadratureGetData(rule, NULL, NULL, NULL, NULL, &weights));
  PetscCall(DMCreateMatrix(dm, M));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(DMPlexGetCellNumbering(dm, &numbering));
  PetscCall(ISGetIndices(numbering, &numbers));
  PetscCall(PetscMalloc1(T->Nb * T->Nb, &values));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscReal origin[3], jacobian[9], determinant;

    if (numbers[cell - start] < 0) continue;
    PetscCall(DMPlexComputeCellGeometryAffineFEM(dm, cell, origin, jacobian, NULL, &determinant));
    for (PetscInt k = 0; k < T->Nb * T->Nb; k++) {
      values[k] = 0;
      for (PetscInt q = 0; q < T->Np; q++) {
        const PetscReal *basis = &T->T[0][q * T->Nb * T->Nc];

        for (PetscInt c = 0; c < T->Nc; c++)
          values[k] +=
            PetscAbsReal(determinant) * weights[q] * basis[k / T->Nb * T->Nc + c] * basis[k % T->Nb * T->Nc + c];
      }
    }
    PetscCall(DMPlexMatSetClosure(dm, NULL, NULL, *M, cell, values, ADD_VALUES));
  }
  PetscCall(PetscFree(values));
  PetscCall(ISRestoreIndices(numbering, &numbers));
  PetscCall(MatAssemblyBegin(*M, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(*M, MAT_FINAL_ASSEMBLY));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CompareWithPlex(DM dm, Mat M)
{
  PetscReal size, error;
  Mat       expected;

  PetscFunctionBeginUser;
  PetscCall(AssembleByClosures(dm, &expected));
  PetscCall(MatNorm(expected, NORM_INFINITY, &size));
  PetscCall(MatAXPY(expected, -1, M, SUBSET_NONZERO_PATTERN));
  PetscCall(MatNorm(expected, NORM_INFINITY, &error));
  Check(size > 0, "The mass matrix is zero");
  CheckClose(error / size, 0, 1e-12);
  PetscCall(MatDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A vector that a caller gets must be one of the DM in every way. */
static PetscErrorCode CompareVecs(DM dm, Vec found, Mat M)
{
  Vec expected;
  DM  own;

  PetscFunctionBeginUser;
  Check(dm->globalSection && dm->map, "DMPlexPointGlobalRead() would crash on the vector");
  PetscCall(DMCreateGlobalVector(dm, &expected));
  PetscCall(VecGetDM(found, &own));
  Check(own == dm && found->ops->view == expected->ops->view && found->ops->load == expected->ops->load,
        "The vector is not viewed as one of its DM");
  CheckClose(found->map->rstart, expected->map->rstart, 0);
  CheckClose(found->map->n, expected->map->n, 0);
  CheckClose(found->map->bs, expected->map->bs, 0);
  PetscCall(VecDestroy(&expected));
  PetscCall(MatCreateVecs(M, &expected, NULL));
  CheckClose(found->map->bs, expected->map->bs, 0);
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The section is due once any rank has asked for the solver, on which it can set a monitor. */
static PetscErrorCode CheckSolver(DM dm, FathomPDE pde, Mat M)
{
  PetscBool converged, had = (PetscBool)(dm->globalSection != NULL);
  SNES      snes;
  Vec       u;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(M, &u, NULL));
  PetscCall(FathomPDESolve(pde, NULL, u, &converged));
  Check(had || !dm->globalSection, "A solve has made a global section");
  if (!PetscGlobalRank) PetscCall(FathomPDEGetSNES(pde, &snes));
  PetscCall(FathomPDESolve(pde, NULL, u, &converged));
  Check(dm->globalSection && dm->map, "DMPlexPointGlobalRead() would crash in a monitor");
  PetscCall(VecDestroy(&u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckSpace(DM dm, PetscInt nComponents, PetscBool paired)
{
  FathomForm form;
  FathomPDE  pde;
  Mat        M;
  Vec        u;

  PetscFunctionBeginUser;
  PetscCall(CreateMass(dm, nComponents, MATAIJ, &form, &M));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDESetUp(pde));
  Check(paired || !dm->globalSection, "The set-up has made a global section");
  if (nComponents > 1) PetscCall(CheckSolver(dm, pde, M));
  PetscCall(FathomPDECreateVecs(pde, &u, NULL));
  PetscCall(CompareVecs(dm, u, M));
  PetscCall(CompareWithPlex(dm, M));
  PetscCall(VecDestroy(&u));
  PetscCall(MatDestroy(&M));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The cycle keeps no columns of that pattern, so a further matrix has it built anew, under which the first must still be filled. */
static PetscErrorCode CheckLinearLevel(DM dm, PetscInt nComponents)
{
  FathomForm forms[2];
  Mat        M[2], galerkin;
  PC         pc, inner;
  KSP        coarse;
  DM         linear;
  PetscBool  equal;

  PetscFunctionBeginUser;
  PetscCall(CreateMass(dm, nComponents, MATELEMENT, &forms[0], &M[0]));
  PetscCall(PCCreate(PETSC_COMM_WORLD, &pc));
  PetscCall(PCSetType(pc, PCPMG));
  PetscCall(PCSetOperators(pc, M[0], M[0]));
  PetscCall(PCSetUp(pc));
  PetscCall(PCMultigridGetCoarseSolver(pc, &coarse));
  PetscCall(KSPGetPC(coarse, &inner));
  PetscCall(PCGetDM(inner, &linear));
  PetscCall(DMCreateDS(linear));
  PetscCall(CreateMass(linear, nComponents, MATAIJ, &forms[1], &M[1]));
  PetscCall(PetscObjectStateIncrease((PetscObject)M[0]));
  PetscCall(PCSetUp(pc));
  PetscCall(PCGetOperators(inner, NULL, &galerkin));
  PetscCall(MatMultEqual(galerkin, M[1], 2, &equal));
  Check(equal, "The linear level does not have the mass matrix of its space");
  PetscCall(PCDestroy(&pc));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatDestroy(&M[k]));
    PetscCall(FathomFormDestroy(&forms[k]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  /* The degree, the components, and how many of those are fixed on one side */
  const PetscInt spaces[][3] = {{1, 1, 0}, {2, 1, 1}, {1, 2, 2}, {2, 2, 1}};
  PetscInt       nPairings;
  PetscBool      marked;
  DM             mesh, dm;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(DMHasLabel(mesh, "sides", &marked));
  PetscCall(DMPlexGetIsoperiodicFaceSF(mesh, &nPairings, NULL));
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(spaces); k++) {
    PetscCall(FathomDMCreateLagrange(mesh, "u", spaces[k][1], spaces[k][0], &dm));
    if (marked && spaces[k][2])
      PetscCall(FathomDMAddDirichlet(dm, "sides", 1, (PetscInt[]){1}, spaces[k][2], (PetscInt[]){0, 1}, NULL, NULL));
    PetscCall(CheckSpace(dm, spaces[k][1], (PetscBool)(nPairings > 0)));
    if (spaces[k][0] > 1) PetscCall(CheckLinearLevel(dm, spaces[k][1]));
    PetscCall(DMDestroy(&dm));
  }
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

/* In the first three, the lanes of a batch take parts of the mesh, and most rows of a pattern are shifts of others. */
// TEST quadrilaterals ranks=1,2 : -turned 4 -dm_refine 4
// TEST hexahedra ranks=1,2 : -dm_plex_dim 3 -turned 2 -dm_refine 2
// TEST triangles : -turned 2 -simplex -dm_refine 4
// TEST overlap ranks=3 : -dm_plex_dim 3 -turned 2 -simplex -dm_refine 1 -dm_distribute_overlap 1
// TEST rank_without_cells ranks=5 : -turned 2
// TEST paired_faces ranks=1,2,3 : -dm_plex_shape zbox -dm_plex_box_faces 4,4 -dm_plex_box_bd periodic,none
// TEST paired_solid ranks=2 : -dm_plex_dim 3 -dm_plex_shape zbox -dm_plex_box_faces 4,3,4 -dm_plex_box_bd periodic,periodic,none
