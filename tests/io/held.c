static const char help[] =
  "A part or a rigid motion that nothing holds is refused, by a SNES and by a FathomPDE alike.\n\n";

#include "blocks.h"

enum { LEFT = 1, RIGHT, BOTTOM, TOP, SECOND = 10, ALL = -1 };

typedef struct {
  int       dim;
  Block     second; /* the first block is the unit square or cube */
  PetscBool elastic;
  struct {
    PetscInt face, component;
  } supports[3];
  PetscInt    robin;    /* the face with such a term */
  PetscReal   mass;     /* a coefficient in the last block */
  PetscBool   declared; /* the constant is a null space */
  const char *fault;
} Problem;

#define APART                                                                                                          \
  {                                                                                                                    \
    {2, 0, 0}, {3, 1, 0}, 2                                                                                            \
  }
#define HINGED                                                                                                         \
  {                                                                                                                    \
    {1, 1, 0}, {2, 2, 0}, 2                                                                                            \
  }

/* The meshes start at (500000.5, 4500122.25, 0). */
static const Problem problems[] = {
  {2, .fault = "the constant in component 0 of the state in the mesh"},
  {2, .declared = PETSC_TRUE},
  {2, .robin = TOP},
  {2, .mass = 1e-8},
  {2, APART, .supports = {{LEFT, ALL}}, .fault = "from (500002.5, 4500122.25) to (500003.5, 4500123.25)"},
  {2, APART, .supports = {{LEFT, ALL}, {SECOND + TOP, ALL}}},
  {2, APART, .supports = {{LEFT, ALL}}, .robin = SECOND + TOP},
  {2, APART, .supports = {{LEFT, ALL}}, .robin = TOP, .fault = "from (500002.5,"},
  {2, APART, .supports = {{LEFT, ALL}}, .mass = 1},
  {2, APART, .declared = PETSC_TRUE, .fault = "2 free modes, but its null space only 1"},
  {2, HINGED, .supports = {{LEFT, ALL}}},
  {2, .elastic = PETSC_TRUE, .supports = {{LEFT, 0}, {BOTTOM, 1}}},
  {2, .elastic = PETSC_TRUE, .supports = {{LEFT, 0}}, .fault = "component 1 of the state, a translation"},
  {2, .elastic = PETSC_TRUE, .supports = {{RIGHT, 1}, {TOP, 0}}, .fault = "rotation about (500001.5, 4500123.25) in"},
  {2, .elastic = PETSC_TRUE, .supports = {{RIGHT, 1}, {TOP, 0}}, .mass = 1e-3},
  {2, HINGED, PETSC_TRUE, .supports = {{LEFT, ALL}}, .fault = "rotation about (500001.5, 4500123.25) in the part"},
  {2, HINGED, PETSC_TRUE, .supports = {{LEFT, ALL}, {SECOND + RIGHT, 0}}},
  {3, .elastic = PETSC_TRUE, .supports = {{LEFT, 0}, {BOTTOM, 1}, {5, 2}}},
  {3, .elastic = PETSC_TRUE, .supports = {{RIGHT, 1}, {TOP, 0}, {5, 2}},
   .fault = "(500001.5, 4500123.25, 0) with the axis (0, 0, "},
  {3,
   {{1, 1, 0}, {2, 2, 1}, 2},
   PETSC_TRUE,
   .supports = {{LEFT, ALL}},
   .fault    = "(500001.5, 4500123.25, 0) with the axis (0, 0, "},
};

static PetscErrorCode CreateForm(const Problem *problem, PetscBool simplex, FathomForm *form)
{
  const Blocks   blocks = {problem->dim, simplex, PETSC_TRUE, .origin = {500000.5, 4500122.25, 0},
                           .blocks = {{{0}, {1, 1, problem->dim == 3}, 2}, problem->second}};
  const PetscInt n = problem->elastic ? problem->dim : 1, last = problem->second.n ? 2 : 1;
  DM             mesh, state, parameter;

  PetscFunctionBeginUser;
  PetscCall(CreateBlocks(&blocks, "", &mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", n, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  for (int i = 0; i < 3 && problem->supports[i].face; i++)
    PetscCall(FathomDMAddDirichlet(state, "Face Sets", 1, &problem->supports[i].face,
                                   problem->supports[i].component != ALL, &problem->supports[i].component, NULL, NULL));
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, problem->elastic ? FathomDensityElasticity : FathomDensityDiffusion));
  if (problem->robin)
    PetscCall(FathomFormAddBoundaryDensity(*form, FathomDensityRobin, "Face Sets", 1, &problem->robin, 0, NULL));
  if (problem->mass > 0)
    PetscCall(FathomFormAddDensity(*form, FathomDensityMass(n), "Cell Sets", 1, &last, n,
                                   (PetscReal[]){problem->mass, problem->mass, problem->mass}));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Try(const Problem *problem, PetscBool simplex)
{
  FathomForm   form = NULL;
  FathomPDE    pde;
  SNES         snes;
  MatNullSpace constant;
  Mat          A, B;
  Vec          u, m;
  PetscBool    converged;

  PetscFunctionBeginUser;
  PetscCall(CreateForm(problem, simplex, &form));
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(FathomPDECreateVecs(pde, &u, &m));
  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(FathomFormSetUpSNES(form, m, snes));
  PetscCall(SNESGetJacobian(snes, &A, NULL, NULL, NULL));
  PetscCall(FathomPDEGetJacobian(pde, &B));
  PetscCall(MatNullSpaceCreate(PETSC_COMM_WORLD, PETSC_TRUE, 0, NULL, &constant));
  if (problem->declared) PetscCall(MatSetNullSpace(A, constant));
  if (problem->declared) PetscCall(MatSetNullSpace(B, constant));
  if (problem->fault) {
    PetscErrorCode (*jacobian)(SNES, Vec, Mat, Mat, void *);
    void *ctx;

    /* An error inside the SNES would leave its vectors locked. */
    PetscCall(SNESGetJacobian(snes, NULL, NULL, &jacobian, &ctx));
    CheckRefused(jacobian(snes, u, A, A, ctx), problem->fault);
    CheckRefused(FathomPDESolve(pde, m, u, &converged), problem->fault);
  } else {
    PetscCall(SNESComputeJacobian(snes, u, A, A));
    PetscCall(FathomPDESolve(pde, m, u, &converged));
    Check(converged, "The solve failed");
  }
  PetscCall(MatNullSpaceDestroy(&constant));
  PetscCall(SNESDestroy(&snes));
  PetscCall(VecDestroy(&u));
  PetscCall(VecDestroy(&m));
  PetscCall(FathomPDEDestroy(&pde));
  PetscCall(FathomFormDestroy(&form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool simplex = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-simplex", &simplex, NULL));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(problems); i++) PetscCall(Try(&problems[i], simplex));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST tensor ranks=1,3
// TEST simplex ranks=2 : -simplex -dm_refine 1
// TEST single : -simplex -dm_mat_type aijsingle
