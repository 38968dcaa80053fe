/* Finite-element operators on a box, from the easy to those on which Jacobi smoothing fails. Benchmarks and tests share them. */
#pragma once

#include <petscdmplex.h>
#include <petscds.h>
#include <fathom/options.h>

/* The conductivity, or the stiffness, of a cell, from its centre in the unit box. */
typedef enum { UNIFORM, SMOOTH, CHECKERBOARD, INCLUSIONS, ROUGH, CHANNELS } Medium;

static const char *const media[] = {"uniform", "smooth", "checkerboard", "inclusions", "rough", "channels", "Medium",
                                    "",        NULL};

typedef struct {
  const char *name;
  PetscInt    dim, degree, cells, refinements; /* `cells` a side on the coarsest mesh */
  PetscBool   simplex, elastic, neumann;       /* unless neumann, the bottom and the top are held */
  Medium      medium;
  PetscReal   contrast;   /* of the medium */
  PetscReal   stretch;    /* of the box along x, less 1 */
  PetscReal   anisotropy; /* of the conductivity along x, less 1 */
  PetscReal   peclet;     /* of a flow along the diagonal; with one, all sides are held */
  PetscReal   mass;
  PetscReal   flatness; /* of the box along its last axis, less 1; with one, only the ends in x are held */
} Operator;

static const Operator operators[] = {
  {"poisson", .dim = 3, .degree = 2, .cells = 2, .refinements = 3},
  {"smooth", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .medium = SMOOTH, .contrast = 400},
  {"tetrahedra", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .simplex = PETSC_TRUE},
  {"cubic", .dim = 3, .degree = 3, .cells = 3, .refinements = 2},
  {"stretched", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .stretch = 9},
  {"anisotropic", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .anisotropy = 99},
  {"checkerboard", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .medium = CHECKERBOARD, .contrast = 1e8},
  {"inclusions", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .medium = INCLUSIONS, .contrast = 1e8},
  {"channels", .dim = 3, .degree = 1, .cells = 2, .refinements = 4, .medium = CHANNELS, .contrast = 3000},
  {"layer", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .flatness = 999},
  {"fibres", .dim = 3, .degree = 1, .cells = 2, .refinements = 4, .anisotropy = 9999},
  {"elasticity", .dim = 3, .degree = 2, .cells = 3, .refinements = 2, .elastic = PETSC_TRUE},
  {"advection", .dim = 3, .degree = 2, .cells = 2, .refinements = 3, .peclet = 30},
};

/* The operator that -operator names, or else the usual one, as the other options change it. */
static inline PetscErrorCode OperatorFromOptions(const char usual[], Operator *op)
{
  char      name[64];
  PetscBool found = PETSC_FALSE;

  PetscFunctionBeginUser;
  PetscCall(PetscStrncpy(name, usual, sizeof(name)));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-operator", name, sizeof(name), NULL));
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(operators) && !found; i++) {
    *op = operators[i];
    PetscCall(PetscStrcmp(name, op->name, &found));
  }
  PetscCheck(found, PETSC_COMM_WORLD, PETSC_ERR_ARG_UNKNOWN_TYPE, "There is no operator named %s", name);
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-dim", &op->dim, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &op->degree, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-cells", &op->cells, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-refinements", &op->refinements, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-simplex", &op->simplex, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-neumann", &op->neumann, NULL));
  PetscCall(PetscOptionsGetEnum(NULL, NULL, "-medium", media, (PetscEnum *)&op->medium, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-contrast", &op->contrast, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-stretch", &op->stretch, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-anisotropy", &op->anisotropy, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-peclet", &op->peclet, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-flatness", &op->flatness, NULL));
  PetscCall(PetscOptionsGetReal(NULL, NULL, "-mass", &op->mass, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscErrorCode ReplaceMesh(DM *dm, DM next)
{
  PetscFunctionBeginUser;
  if (next) {
    PetscCall(DMDestroy(dm));
    *dm = next;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Kuhn's triangulation, which needs no mesh generator: a simplex for each path along the axes across each cube. */
static inline PetscErrorCode CreateSimplexBox(MPI_Comm comm, PetscInt dim, PetscInt n, const PetscReal upper[], DM *dm)
{
  /* Corners of the cube, a bit an axis, in the order that gives each simplex a positive volume. */
  const PetscInt triangles[][4]  = {{0, 1, 3}, {0, 3, 2}};
  const PetscInt tetrahedra[][4] = {{0, 3, 1, 7}, {0, 1, 5, 7}, {0, 2, 3, 7}, {0, 6, 2, 7}, {0, 5, 4, 7}, {0, 4, 6, 7}};
  const PetscInt perCube         = dim == 2 ? 2 : 6;
  PetscInt       nCells, nVertices, *cells;
  PetscReal     *coordinates;
  PetscMPIInt    rank;

  PetscFunctionBeginUser;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  nCells    = rank ? 0 : perCube * PetscPowInt(n, dim);
  nVertices = rank ? 0 : PetscPowInt(n + 1, dim);
  PetscCall(PetscCalloc2(nCells * (dim + 1), &cells, nVertices * dim, &coordinates));
  for (PetscInt d = 0; d < dim; d++) {
    const PetscInt stride = PetscPowInt(n + 1, d);

    for (PetscInt v = 0; v < nVertices; v++) coordinates[v * dim + d] = upper[d] * (v / stride % (n + 1)) / n;
    for (PetscInt k = 0; k < nCells * (dim + 1); k++) {
      const PetscInt cell = k / (dim + 1), corner = (dim == 2 ? triangles : tetrahedra)[cell % perCube][k % (dim + 1)];

      cells[k] += stride * (cell / perCube / PetscPowInt(n, d) % n + (corner >> d & 1));
    }
  }
  PetscCall(
    DMPlexCreateFromCellListPetsc(comm, dim, nCells, nVertices, dim + 1, PETSC_TRUE, cells, dim, coordinates, dm));
  PetscCall(PetscFree2(cells, coordinates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A distributed box that knows the meshes it was refined from. */
static inline PetscErrorCode OperatorCreateMesh(MPI_Comm comm, const Operator *op, DM *dm)
{
  const PetscInt   faces[] = {op->cells, op->cells, op->cells};
  const PetscReal  upper[] = {1 + op->stretch, op->dim == 2 ? 1 / (1 + op->flatness) : 1, 1 / (1 + op->flatness)};
  PetscPartitioner partitioner;
  DM               next;

  PetscFunctionBeginUser;
  if (op->simplex) PetscCall(CreateSimplexBox(comm, op->dim, op->cells, upper, dm));
  else
    PetscCall(DMPlexCreateBoxMesh(comm, op->dim, PETSC_FALSE, faces, NULL, upper, NULL, PETSC_TRUE, 0, PETSC_TRUE, dm));
  PetscCall(DMPlexGetPartitioner(*dm, &partitioner));
  PetscCall(PetscPartitionerSetType(partitioner, PETSCPARTITIONERSIMPLE));
  PetscCall(DMPlexDistribute(*dm, 0, NULL, &next));
  PetscCall(ReplaceMesh(dm, next));
  for (PetscInt r = 0; r < op->refinements; r++) {
    PetscCall(DMRefine(*dm, comm, &next));
    PetscCall(DMSetCoarseDM(next, *dm));
    PetscCall(ReplaceMesh(dm, next));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Only the finest mesh gets the field and the label of its boundary condition. */
static inline PetscErrorCode OperatorCreateDM(MPI_Comm comm, const Operator *op, DM *dm)
{
  const PetscInt one = 1;
  PetscFE        fe;
  DMLabel        held;
  PetscInt       start, end;
  char           type[64];
  PetscBool      given;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateMesh(comm, op, dm));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_mat_type", type, sizeof(type), &given));
  if (given) PetscCall(DMSetMatType(*dm, type));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-dm_vec_type", type, sizeof(type), &given));
  if (given) PetscCall(DMSetVecType(*dm, type));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, op->dim, op->elastic ? op->dim : 1, op->simplex, op->degree,
                                  PETSC_DETERMINE, &fe));
  PetscCall(DMSetField(*dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(*dm));
  PetscCall(DMViewFromOptions(*dm, NULL, "-dm_view"));
  PetscCall(DMGetCoordinatesLocalSetUp(*dm));
  if (op->neumann) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMCreateLabel(*dm, "held"));
  PetscCall(DMGetLabel(*dm, "held", &held));
  PetscCall(DMPlexGetHeightStratum(*dm, 1, &start, &end));
  for (PetscInt face = start; face < end; face++) {
    PetscReal centre[3];
    PetscInt  nCells;

    PetscCall(DMPlexGetSupportSize(*dm, face, &nCells));
    if (nCells != 1) continue;
    PetscCall(DMPlexComputeCellGeometryFVM(*dm, face, NULL, centre, NULL));
    centre[0] /= 1 + op->stretch;
    for (PetscInt d = op->peclet != 0 || op->flatness != 0 ? 0 : op->dim - 1; d < (op->flatness != 0 ? 1 : op->dim);
         d++) {
      if (PetscAbsReal(centre[d] - 0.5) > 0.5 - 1e-10) PetscCall(DMLabelSetValue(held, face, one));
    }
  }
  PetscCall(DMAddBoundary(*dm, DM_BC_ESSENTIAL, "held", held, 1, &one, 0, 0, NULL, NULL, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static inline PetscReal OperatorCoefficient(const Operator *op, const PetscReal x[3])
{
  PetscReal wave = 0, distance = 0, noise = 1e4 * PetscSinReal(127.1 * x[0] + 311.7 * x[1] + 74.7 * x[2]);
  PetscInt  square = 0;

  for (PetscInt d = 0; d < op->dim; d++) {
    wave += PetscSinReal((5 + 2 * d) * x[d] + 3 * x[(d + 1) % 3] + d) / op->dim;
    square += (PetscInt)(4 * x[d]);
    distance += PetscSqr(PetscFmodReal(3 * x[d], 1) - 0.5);
  }
  switch (op->medium) {
  case SMOOTH:
    return PetscPowReal(op->contrast, wave / 2);
  case CHECKERBOARD: /* 4 squares a side */
    return square % 2 ? op->contrast : 1;
  case INCLUSIONS: /* 3 balls a side, which the coarser meshes do not resolve */
    return distance < PetscSqr(0.3) ? op->contrast : 1;
  case ROUGH: /* log-uniform, cell by cell */
    return PetscPowReal(op->contrast, noise - PetscFloorReal(noise));
  case CHANNELS: /* 5 sheets that wind from side to side */
    return PetscFmodReal(5 * x[op->dim - 1] + 0.5 * PetscSinReal(9 * x[0] + 4 * x[op->dim - 2]) + 1, 1) < 0.35
             ? op->contrast
             : 1;
  default:
    return 1;
  }
}

/* The factor of derivative a of test component c and derivative b of trial component e. Derivative 0 is the value. */
static inline PetscReal OperatorForm(const Operator *op, PetscReal k, PetscInt c, PetscInt a, PetscInt e, PetscInt b)
{
  const PetscReal lambda = 1.5, mu = 1; /* Poisson's ratio is 0.3 */

  if (!a) return (c == e) * (b ? op->peclet / PetscSqrtReal(op->dim) : op->mass);
  if (!op->elastic) return k * (a == b) * (a == 1 ? 1 + op->anisotropy : 1);
  return k * (lambda * (a == c + 1 && b == e + 1) + mu * ((c == e && a == b) + (a == e + 1 && b == c + 1)));
}

/* integrals[a][b][i][j]: derivative a of basis function i times derivative b of j, over the reference cell. */
static inline PetscErrorCode OperatorIntegrate(PetscFE fe, PetscReal *integrals[])
{
  PetscTabulation  t;
  PetscQuadrature  rule;
  const PetscReal *weights;
  PetscReal       *sum;

  PetscFunctionBeginUser;
  PetscCall(PetscFEGetCellTabulation(fe, 1, &t));
  PetscCall(PetscFEGetQuadrature(fe, &rule));
  PetscCall(PetscQuadratureGetData(rule, NULL, NULL, NULL, NULL, &weights));
  PetscCall(PetscCalloc1(PetscSqr((t->cdim + 1) * t->Nb), integrals));
  sum = *integrals;
  for (PetscInt ab = 0; ab < PetscSqr(t->cdim + 1); ab++) {
    for (PetscInt ij = 0; ij < PetscSqr(t->Nb); ij++, sum++) {
      const PetscInt derivative[] = {ab / (t->cdim + 1), ab % (t->cdim + 1)}, basis[] = {ij / t->Nb, ij % t->Nb};

      for (PetscInt q = 0; q < t->Np; q++) {
        PetscReal product = weights[q];

        for (PetscInt k = 0; k < 2; k++) {
          const PetscInt at = (q * t->Nb + basis[k]) * t->Nc + basis[k] % t->Nc;

          product *= derivative[k] ? t->T[1][at * t->cdim + derivative[k] - 1] : t->T[0][at];
        }
        *sum += product;
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Cells are affine and coefficients constant on them, so a cell's matrix is a combination of reference integrals. */
static inline PetscErrorCode OperatorAssemble(const Operator *op, DM dm, Mat A)
{
  const PetscInt dim = op->dim, nc = op->elastic ? dim : 1, nd = dim + 1;
  PetscObject    fe;
  PetscReal     *integrals;
  PetscScalar   *matrix;
  PetscInt       n, start, end;

  PetscFunctionBeginUser;
  PetscCall(DMGetField(dm, 0, NULL, &fe));
  PetscCall(PetscFEGetDimension((PetscFE)fe, &n));
  PetscCall(OperatorIntegrate((PetscFE)fe, &integrals));
  PetscCall(PetscMalloc1(n * n, &matrix));
  PetscCall(MatZeroEntries(A));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  for (PetscInt cell = start; cell < end; cell++) {
    PetscReal v0[3], J[9], inverse[9], volume, x[3] = {0}, chain[4][4] = {{1}}, k;

    PetscCall(DMPlexComputeCellGeometryAffineFEM(dm, cell, v0, J, inverse, &volume));
    for (PetscInt d = 0; d < dim; d++) {
      x[d] = v0[d];
      for (PetscInt r = 0; r < dim; r++) {
        x[d] += J[d * dim + r] * (op->simplex ? 2.0 / nd : 1);
        chain[r + 1][d + 1] = inverse[r * dim + d];
      }
    }
    x[0] /= 1 + op->stretch;
    x[dim - 1] *= 1 + op->flatness;
    k = OperatorCoefficient(op, x);
    PetscCall(PetscArrayzero(matrix, n * n));
    for (PetscInt ce = 0; ce < nc * nc; ce++) {
      for (PetscInt rs = 0; rs < nd * nd; rs++) {
        PetscReal factor = 0;

        for (PetscInt a = 0; a < nd; a++) {
          for (PetscInt b = 0; b < nd; b++)
            factor += volume * chain[rs / nd][a] * OperatorForm(op, k, ce / nc, a, ce % nc, b) * chain[rs % nd][b];
        }
        for (PetscInt i = ce / nc; i < n && factor != 0; i += nc) {
          for (PetscInt j = ce % nc; j < n; j += nc) matrix[i * n + j] += factor * integrals[(rs * n + i) * n + j];
        }
      }
    }
    PetscCall(DMPlexMatSetClosure(dm, NULL, NULL, A, cell, matrix, ADD_VALUES));
  }
  PetscCall(MatAssemblyBegin(A, MAT_FINAL_ASSEMBLY));
  PetscCall(MatAssemblyEnd(A, MAT_FINAL_ASSEMBLY));
  PetscCall(PetscFree(matrix));
  PetscCall(PetscFree(integrals));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The assembled operator, which knows its DM and, in elasticity, the rigid motions. */
static inline PetscErrorCode OperatorCreateMatrix(MPI_Comm comm, const Operator *op, Mat *A)
{
  DM dm;

  PetscFunctionBeginUser;
  PetscCall(OperatorCreateDM(comm, op, &dm));
  PetscCall(DMCreateMatrix(dm, A));
  PetscCall(OperatorAssemble(op, dm, *A));
  if (op->elastic) {
    MatNullSpace motions;

    PetscCall(DMPlexCreateRigidBody(dm, 0, &motions));
    PetscCall(MatSetNearNullSpace(*A, motions));
    PetscCall(MatNullSpaceDestroy(&motions));
  }
  PetscCall(DMDestroy(&dm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The options of each solver start with its name. Without any, there is one solver without a prefix. */
static inline PetscErrorCode CheckOptions(PetscInt n, char *const solvers[])
{
  char        text[32][64] = {""};
  const char *prefixes[32] = {""};

  PetscFunctionBeginUser;
  for (PetscInt s = 0; s < n; s++) {
    PetscCall(PetscSNPrintf(text[s], sizeof(text[s]), "%s_", solvers[s]));
    prefixes[s] = text[s];
  }
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, PetscMax(n, 1), prefixes, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}
