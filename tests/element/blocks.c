static const char help[] =
  "Compares a form's residual and blocks, in every storage, with DMPlex's assembly of derivatives by hand.\n";

#include <petscsnes.h>
#include "mesh.h"
#include "pointwise.h"

FathomDensityFn ScalarDensity, PairDensity;

enum { U, M, P, MOST = 8 }; /* the fields of the reference DM; the most entries that a field has at a point */

/* The constants of the density in blocks.kokkos.cxx. */
static int       nComponents[3], nEntries[3];
static PetscReal constants[MOST * MOST + 3 * MOST], *K, *a, *b, *c;

typedef struct {
  PetscReal z[3][MOST], Kz[MOST], alpha, beta, weight;
} Point;

static Point Evaluate(PetscInt dim, const PetscInt offsets[], const PetscScalar u[], const PetscScalar u_x[],
                      const PetscReal x[])
{
  Point p = {.weight = 1 + x[0]};

  for (int f = U; f <= P; f++) {
    for (int k = 0; k < nEntries[f]; k++)
      p.z[f][k] = k < nComponents[f] ? u[offsets[f] + k] : u_x[offsets[f] * dim + k - nComponents[f]];
  }
  for (int k = 0; k < nEntries[M]; k++) p.beta += b[k] * p.z[M][k];
  for (int i = 0; i < nEntries[U]; i++) {
    p.alpha += a[i] * p.z[U][i];
    for (int j = 0; j < nEntries[U]; j++) p.Kz[i] += K[i * nEntries[U] + j] * p.z[U][j];
  }
  return p;
}

static PetscReal Residual(const Point *p, int i)
{
  return PetscExpReal(p->beta) * p->Kz[i] + p->weight * p->beta * PetscSinReal(p->alpha) * c[i];
}

/* The second derivative of r . p in entry i of field f and entry j of field g. */
static PetscReal Derivative(const Point *p, int f, int g, int i, int j)
{
  const PetscReal e = PetscExpReal(p->beta), sine = p->weight * PetscSinReal(p->alpha),
                  cosine = p->weight * PetscCosReal(p->alpha);
  PetscReal cp = 0, pKz = 0, pK = 0;

  if (f == P)
    return g == U ? e * K[i * nEntries[U] + j] + c[i] * p->beta * cosine * a[j] : (e * p->Kz[i] + c[i] * sine) * b[j];
  for (int k = 0; k < nEntries[U]; k++) {
    cp += c[k] * p->z[P][k];
    pKz += p->z[P][k] * p->Kz[k];
    if (f == U) pK += p->z[P][k] * K[k * nEntries[U] + i];
  }
  if (f == M) return e * pKz * b[i] * b[j];
  return g == U ? -cp * p->beta * sine * a[i] * a[j] : (e * pK + cp * cosine * a[i]) * b[j];
}

/* PetscDS's g0 to g3, for part 0 to 3. */
static void Slice(const Point *p, int dim, int f, int g, int part, PetscScalar out[])
{
  const int rowAxes = part & 2 ? dim : 1, columnAxes = part & 1 ? dim : 1;

  for (int r = 0; r < nComponents[f]; r++) {
    for (int s = 0; s < nComponents[g]; s++) {
      for (int k = 0; k < rowAxes * columnAxes; k++)
        *out++ = Derivative(p, f, g, part & 2 ? nComponents[f] + r * dim + k / columnAxes : r,
                            part & 1 ? nComponents[g] + s * dim + k % columnAxes : s);
    }
  }
}

#define RESIDUAL(name, first, end)                                                                                     \
  static void name(POINT_ARGUMENTS, const PetscReal x[], CONSTANT_ARGUMENTS, PetscScalar out[])                        \
  {                                                                                                                    \
    const Point p = Evaluate(dim, uOff, u, u_x, x);                                                                    \
    for (int i = first; i < (end); i++) *out++ = Residual(&p, i);                                                      \
  }
RESIDUAL(f0, 0, nComponents[U])
RESIDUAL(f1, nComponents[U], nEntries[U])

#define PART(f, g, part)                                                                                               \
  static void g##part##f(POINT_ARGUMENTS, PETSC_UNUSED PetscReal shift, const PetscReal x[], CONSTANT_ARGUMENTS,       \
                         PetscScalar out[])                                                                            \
  {                                                                                                                    \
    const Point p = Evaluate(dim, uOff, u, u_x, x);                                                                    \
    Slice(&p, (int)dim, f, g, part, out);                                                                              \
  }
#define PARTS(f, g) PART(f, g, 0) PART(f, g, 1) PART(f, g, 2) PART(f, g, 3)
/* clang-format off */
PARTS(P, U) PARTS(P, M) PARTS(U, U) PARTS(U, M) PARTS(M, M)
#define SET_PARTS(ds, f, g) PetscDSSetJacobian(ds, f, g, g##0##f, g##1##f, g##2##f, g##3##f)
  /* clang-format on */

  static PetscErrorCode
  Boundary(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt n, PetscScalar u[], void *ctx)
{
  for (PetscInt k = 0; k < n; k++) u[k] = ctx ? 0 : x[dim - 1] * x[0] + 0.3 * (PetscReal)(k + 1);
  return PETSC_SUCCESS;
}

typedef enum { GENERAL, TRANSPORT, SYMMETRIC, DIFFUSION, SOLID, LAYERS } Physics;

static PetscErrorCode ChooseConstants(Physics physics, PetscRandom random)
{
  const int n = nEntries[U];

  PetscFunctionBeginUser;
  K = constants;
  a = K + n * n;
  c = a + n;
  b = c + n;
  if (physics == DIFFUSION) {
    for (int i = nComponents[U]; i < n; i++) K[i * n + i] = 1;
    b[0] = 1;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (physics == LAYERS) {
    for (int i = nComponents[U]; i < n; i++) K[i * n + i] = i * i;
    b[0] = 1;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  if (physics == SOLID) { /* in the plane, with mu = 1 and lambda = 3 */
    const PetscReal stiffness[4][4] = {{5, 0, 0, 3}, {0, 1, 1, 0}, {0, 1, 1, 0}, {3, 0, 0, 5}};

    for (int k = 0; k < 16; k++) K[(2 + k / 4) * n + 2 + k % 4] = stiffness[k / 4][k % 4];
    b[0] = 1;
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscRandomGetValuesReal(random, PETSC_STATIC_ARRAY_LENGTH(constants), constants));
  for (int k = 0; k < nEntries[M]; k++) b[k] /= 10;
  for (int i = nComponents[U]; physics == TRANSPORT && i < n; i++) {
    a[i] = 0;
    for (int j = nComponents[U]; j < n; j++) K[i * n + j] = i == j;
  }
  for (int i = 0; physics == SYMMETRIC && i < n; i++) {
    c[i] = a[i];
    for (int j = 0; j < i; j++) K[i * n + j] = K[j * n + i];
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The three spaces, each alone and all in one DM whose Jacobian is the Hessian of r . p. */
static PetscErrorCode CreateSpaces(DM mesh, PetscInt order, DM dms[], DM *all)
{
  const char *const names[] = {"state", "parameter", "state"};
  const PetscInt    id = 1, component = 0;
  PetscQuadrature   rule, faceRule;
  PetscInt          dim;
  DMLabel           label;
  PetscDS           ds;

  PetscFunctionBeginUser;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMClone(mesh, all));
  for (int f = U; f <= P; f++) {
    PetscFE        fe;
    PetscDualSpace dual;
    DM             cell;
    DMPolytopeType shape;

    nEntries[f] = nComponents[f] * (1 + (int)dim);
    PetscCall(FathomDMCreateLagrange(mesh, names[f], nComponents[f], f == M ? 1 : 2, &dms[f]));
    PetscCall(DMReorderSectionSetDefault(dms[f], DM_REORDER_DEFAULT_FALSE)); /* the order of the fields of `all` */
    PetscCall(DMGetField(dms[f], 0, NULL, (PetscObject *)&fe));
    PetscCall(PetscFEGetDualSpace(fe, &dual));
    PetscCall(PetscDualSpaceGetDM(dual, &cell));
    PetscCall(DMPlexGetCellType(cell, 0, &shape));
    PetscCall(PetscDTCreateDefaultQuadrature(shape, order, &rule, &faceRule));
    PetscCall(PetscFESetQuadrature(fe, rule));
    PetscCall(PetscQuadratureDestroy(&rule));
    PetscCall(PetscQuadratureDestroy(&faceRule));
    PetscCall(DMAddField(*all, NULL, (PetscObject)fe));
  }
  PetscCall(DMCreateDS(*all));
  PetscCall(DMGetLabel(*all, "marker", &label));
  if (label) { /* the first component alone, so that a node can be partly fixed */
    PetscCall(FathomDMAddDirichlet(dms[U], "marker", 1, &id, 1, &component, Boundary, NULL));
    PetscCall(DMAddBoundary(*all, DM_BC_ESSENTIAL, "u", label, 1, &id, U, 1, &component, (PetscVoidFn *)Boundary, NULL,
                            NULL, NULL));
    PetscCall(DMAddBoundary(*all, DM_BC_ESSENTIAL, "p", label, 1, &id, P, 1, &component, (PetscVoidFn *)Boundary, NULL,
                            constants, NULL));
  }
  PetscCall(DMDestroy(&dms[P]));
  dms[P] = dms[U];
  PetscCall(DMGetDS(*all, &ds));
  PetscCall(PetscDSSetResidual(ds, P, f0, f1));
  PetscCall(SET_PARTS(ds, P, U));
  PetscCall(SET_PARTS(ds, P, M));
  PetscCall(SET_PARTS(ds, U, U));
  PetscCall(SET_PARTS(ds, U, M));
  PetscCall(SET_PARTS(ds, M, M));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Compares A's products, at a size that single precision cannot hold, with those of the reference. */
static PetscErrorCode CheckProducts(const char name[], Mat A, Mat reference, PetscRandom random, PetscReal rtol)
{
  PetscFunctionBeginUser;
  for (int transpose = 0; transpose < 2; transpose++) {
    Vec x, y, expected;

    PetscCall(MatCreateVecs(A, transpose ? &y : &x, transpose ? &x : &y));
    PetscCall(VecDuplicate(y, &expected));
    PetscCall(VecSetRandom(x, random));
    PetscCall(VecScale(x, 1e-60));
    PetscCall((transpose ? MatMultTranspose : MatMult)(reference, x, expected));
    PetscCall((transpose ? MatMultTranspose : MatMult)(A, x, y));
    PetscCall(CheckVecClose(name, y, expected, rtol));
    PetscCall((transpose ? MatMultTransposeAdd : MatMultAdd)(A, x, y, y));
    PetscCall(VecScale(expected, 2));
    PetscCall(CheckVecClose(name, y, expected, rtol));
    PetscCall(VecDestroy(&x));
    PetscCall(VecDestroy(&y));
    PetscCall(VecDestroy(&expected));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckDiagonal(Mat A, Mat reference)
{
  Vec diagonal, expected;

  PetscFunctionBeginUser;
  PetscCall(MatCreateVecs(A, &diagonal, &expected));
  PetscCall(MatGetDiagonal(A, diagonal));
  PetscCall(MatGetDiagonal(reference, expected));
  PetscCall(CheckVecClose("The diagonal", diagonal, expected, 1e-12));
  PetscCall(VecDestroy(&diagonal));
  PetscCall(VecDestroy(&expected));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckBlock(FathomForm form, FathomBlock block, Physics physics, const Vec x[], Mat reference,
                                 PetscRandom random)
{
  const MatType   types[]  = {MATELEMENT, MATAIJ, MATDENSE, PetscDefined(HAVE_KOKKOS_KERNELS) ? MATAIJKOKKOS : NULL};
  const PetscBool oneSpace = block != FATHOM_BLOCK_C && block != FATHOM_BLOCK_WUM;
  Vec             zero[3];

  PetscFunctionBeginUser;
  for (int f = U; f <= P; f++) PetscCall(VecDuplicate(x[f], &zero[f]));
  for (size_t t = 0; t < PETSC_STATIC_ARRAY_LENGTH(types) && types[t]; t++) {
    PetscBool known, symmetric;
    PetscInt  expected, nValues;
    Mat       A;

    PetscCall(FathomFormCreateMatrix(form, block, types[t], &A));
    /* At the first point much vanishes by accident; the matrix must forget that. */
    PetscCall(FathomFormComputeBlock(form, block, zero[U], zero[M], zero[P], A));
    PetscCall(FathomFormComputeBlock(form, block, x[U], x[M], x[P], A));
    PetscCall(CheckProducts(FathomBlocks[block], A, reference, random, 1e-12));
    if (oneSpace) {
      PetscCall(CheckDiagonal(A, reference));
      PetscCall(MatIsSymmetricKnown(A, &known, &symmetric));
      Check(known && symmetric == (physics >= SYMMETRIC || block >= FATHOM_BLOCK_WUU),
            "The symmetry of %s is misjudged", FathomBlocks[block]);
    }
    if (t == 0) {
      PetscCall(MatElementSetPrecision(A, FATHOM_PRECISION_SINGLE));
      PetscCall(CheckProducts("The single-precision product", A, reference, random, 5e-6));
      PetscCall(MatElementGetValuesPerPoint(A, &nValues));
      expected = nValues;
      if (block == FATHOM_BLOCK_JACOBIAN) PetscCall(PetscOptionsGetInt(NULL, NULL, "-values", &expected, NULL));
      Check(nValues == expected, "The Jacobian stores %" PetscInt_FMT " values a point", nValues);
    }
    PetscCall(MatDestroy(&A));
  }
  for (int f = U; f <= P; f++) PetscCall(VecDestroy(&zero[f]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A PDE takes this product a chunk at a time, and keeps the block in single precision. The second needs it in double again. */
static PetscErrorCode CheckGradient(FathomForm form, const Vec x[], Mat reference)
{
  FathomPDE pde;
  Vec       y, expected;

  PetscFunctionBeginUser;
  PetscCall(FathomPDECreate(PETSC_COMM_WORLD, &pde));
  PetscCall(FathomPDESetForm(pde, form));
  PetscCall(VecDuplicate(x[M], &y));
  PetscCall(VecDuplicate(x[M], &expected));
  for (int k = 0; k < 2; k++) {
    PetscCall(MatMultTransposeAdd(reference, x[P], expected, expected));
    PetscCall(FathomPDEApplyBlock(pde, &(FathomPDEPoint){x[U], x[M], NULL}, FATHOM_BLOCK_C, PETSC_TRUE, 1, x[P], y));
    PetscCall(CheckVecClose("The gradient", y, expected, 1e-12));
  }
  PetscCall(VecDestroy(&y));
  PetscCall(VecDestroy(&expected));
  PetscCall(FathomPDEDestroy(&pde));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  const char *const names[]     = {"general", "transport", "symmetric", "diffusion", "solid", "layers"};
  const int         fields[][2] = {{P, U}, {P, U}, {P, M}, {U, U}, {U, M}, {M, M}}; /* of each FathomBlock */
  PetscInt          physics = GENERAL, order = 2, dim;
  PetscBool         pair = PETSC_FALSE;
  PetscRandom       random;
  DM                mesh, dms[3], all;
  IS               *indices;
  SNES              snes;
  FathomForm        form;
  Vec               x[3], point, residual, r;
  Mat               hessian;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetEList(NULL, NULL, "-physics", names, 6, &physics, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-state_petscspace_degree", &order, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-order", &order, NULL));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-pair", &pair, NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(DMGetDimension(mesh, &dim));
  nComponents[U] = nComponents[P] = pair ? 2 : 1;
  nComponents[M]                  = pair ? 4 - (int)dim : 1;
  PetscCall(CreateSpaces(mesh, order, dms, &all));
  PetscCall(PetscRandomCreate(PETSC_COMM_SELF, &random));
  PetscCall(PetscRandomSetSeed(random, 7));
  PetscCall(PetscRandomSeed(random));
  PetscCall(PetscRandomSetInterval(random, -0.5, 0.5));
  PetscCall(ChooseConstants((Physics)physics, random));

  PetscCall(SNESCreate(PETSC_COMM_WORLD, &snes));
  PetscCall(SNESSetDM(snes, all));
  PetscCall(DMPlexSetSNESLocalFEM(all, PETSC_FALSE, NULL));
  PetscCall(DMCreateGlobalVector(all, &point));
  PetscCall(VecDuplicate(point, &residual));
  PetscCall(VecSetRandom(point, random));
  PetscCall(DMCreateMatrix(all, &hessian));
  PetscCall(SNESComputeFunction(snes, point, residual));
  PetscCall(SNESComputeJacobian(snes, point, hessian, hessian));
  PetscCall(MatConvert(hessian, MATAIJ, MAT_INPLACE_MATRIX, &hessian)); /* it must take any type of vector */
  PetscCall(DMCreateFieldIS(all, NULL, NULL, &indices));
  for (int f = U; f <= P; f++) {
    PetscCall(DMCreateGlobalVector(dms[f], &x[f]));
    PetscCall(VecISCopy(point, indices[f], SCATTER_REVERSE, x[f]));
  }

  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, &form));
  PetscCall(FathomFormSetDMs(form, dms[U], dms[M]));
  PetscCall(FathomFormSetDensity(form, pair                   ? PairDensity
                                       : physics == DIFFUSION ? FathomDensityDiffusion
                                                              : ScalarDensity));
  PetscCall(FathomFormSetConstants(form, PETSC_STATIC_ARRAY_LENGTH(constants), constants));
  PetscCall(FathomFormSetQuadratureDegree(form, 2 * order));
  PetscCall(VecDuplicate(x[U], &r));
  PetscCall(FathomFormComputeResidual(form, x[U], x[M], r));
  {
    Vec expected;

    PetscCall(VecGetSubVector(residual, indices[P], &expected));
    PetscCall(CheckVecClose("The residual", r, expected, 1e-12));
    PetscCall(VecRestoreSubVector(residual, indices[P], &expected));
  }
  for (FathomBlock block = FATHOM_BLOCK_JACOBIAN; block <= FATHOM_BLOCK_WMM; block++) {
    Mat reference;

    PetscCall(MatCreateSubMatrix(hessian, indices[fields[block][0]], indices[fields[block][1]], MAT_INITIAL_MATRIX,
                                 &reference));
    if (block == FATHOM_BLOCK_JACOBIAN_TRANSPOSE) PetscCall(MatTranspose(reference, MAT_INPLACE_MATRIX, &reference));
    PetscCall(CheckBlock(form, block, (Physics)physics, x, reference, random));
    if (block == FATHOM_BLOCK_C) PetscCall(CheckGradient(form, x, reference));
    PetscCall(MatDestroy(&reference));
  }

  for (int f = U; f <= P; f++) {
    PetscCall(VecDestroy(&x[f]));
    PetscCall(ISDestroy(&indices[f]));
  }
  PetscCall(PetscFree(indices));
  PetscCall(FathomFormDestroy(&form));
  PetscCall(VecDestroy(&r));
  PetscCall(VecDestroy(&residual));
  PetscCall(VecDestroy(&point));
  PetscCall(MatDestroy(&hessian));
  PetscCall(SNESDestroy(&snes));
  PetscCall(PetscRandomDestroy(&random));
  PetscCall(DMDestroy(&all));
  PetscCall(DMDestroy(&dms[U]));
  PetscCall(DMDestroy(&dms[M]));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST quad1 ranks=1,2 : -turned 3 -warp 0.1 -state_petscspace_degree 1 -values 9
// TEST quad2 ranks=1,3 : -turned 5 -warp 0.1 -physics symmetric -values 8
// TEST quad3 ranks=2 : -turned 3 -warp 0.1 -state_petscspace_degree 3 -parameter_petscspace_degree 2
// TEST quad4 ranks=2 : -turned 3 -warp 0.1 -state_petscspace_degree 4 -order 5
// TEST hex1 ranks=2 : -dm_plex_dim 3 -turned 3 -warp 0.1 -state_petscspace_degree 1
// TEST hex2 ranks=1,2 : -dm_plex_dim 3 -turned 3 -warp 0.1 -values 16
// TEST hex3 ranks=2 : -dm_plex_dim 3 -turned 2 -warp 0.1 -state_petscspace_degree 3
// TEST hex4 : -dm_plex_dim 3 -dm_plex_box_faces 2,1,1 -state_petscspace_degree 4 -physics diffusion -values 1
// TEST affine ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 3,2,3 -dm_plex_box_upper 1,3,0.2 -physics diffusion -values 1
// TEST warped ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,3 -warp 0.1 -order 3 -physics diffusion -values 6
// TEST transport ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 3,2,3 -physics transport -values 8
// TEST transport_warped ranks=2 : -dm_plex_dim 3 -turned 3 -warp 0.1 -order 3 -physics transport -values 13
// TEST layers ranks=1,2 : -dm_plex_dim 3 -turned 3 -physics layers -values 3
// TEST layers_pair : -turned 3 -pair -physics layers -values 4
// TEST layers_oblique : -dm_plex_dim 3 -turned 2 -simplex -physics layers -values 6
// TEST layers_teams : -dm_plex_dim 3 -turned 2 -physics layers -values 3 -fathom_team_kernels
// TEST few_points : -turned 3 -warp 0.1 -state_petscspace_degree 3 -order 1
// TEST many_chunks ranks=2 : -dm_plex_box_faces 24,24 -physics diffusion -values 1
// TEST vector ranks=1,2 : -turned 3 -warp 0.1 -pair
// TEST vector_symmetric : -turned 3 -pair -physics symmetric
// TEST vector_affine : -turned 3 -pair -physics diffusion -values 1
// TEST solid ranks=1,2 : -turned 3 -simplex -warp 0.1 -pair -physics solid -values 2
// TEST solid_warped : -turned 3 -warp 0.1 -pair -physics solid -values 10
// TEST solid_teams : -turned 3 -pair -physics solid -values 2 -fathom_team_kernels
// TEST species ranks=2 : -dm_plex_dim 3 -turned 2 -warp 0.1 -pair -physics symmetric
// TEST triangles ranks=2 : -turned 3 -simplex -warp 0.1 -state_petscspace_degree 3 -pair
// TEST tetrahedra ranks=2 : -dm_plex_dim 3 -turned 2 -simplex -warp 0.1 -physics diffusion -values 1
// TEST curved ranks=2 : -dm_plex_box_faces 3,3 -dm_coord_petscspace_degree 2 -warp 0.1
// TEST periodic ranks=1,2 : -dm_plex_box_faces 4,3 -dm_plex_box_bd periodic,none -physics diffusion -values 1
// TEST idle_rank ranks=3 : -dm_plex_box_faces 2,1
// TEST separate ranks=3 : -turned 4 -warp 0.1 -fathom_memory_separate -fathom_deterministic
// Each rank has a multiple of 256 cells, so the lanes take parts of the mesh, and the dofs lie in runs.
// TEST runs_hex ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -dm_refine 2 -dm_plex_box_upper 1,3,0.2 -physics diffusion -values 1
// TEST runs_warped ranks=1,2 : -dm_plex_box_faces 4,2 -dm_refine 3 -warp 0.1 -pair
// TEST runs_triangles : -dm_plex_box_faces 2,2 -dm_refine 3 -simplex -physics diffusion -values 1
// TEST runs_teams : -dm_plex_box_faces 2,2 -dm_refine 3 -warp 0.1 -fathom_team_kernels
// TEST solo_affine ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 3,2,3 -dm_plex_box_upper 1,3,0.2 -physics diffusion -values 1
//   -fathom_team_kernels
// TEST solo_warped ranks=2 : -dm_plex_dim 3 -turned 3 -warp 0.1 -order 3 -physics diffusion -values 6 -fathom_team_kernels
// TEST team_quad ranks=1,3 : -turned 5 -warp 0.1 -fathom_team_kernels -fathom_chunk_size 0.001
// TEST team_hex2 ranks=1,2 : -dm_plex_dim 3 -turned 3 -warp 0.1 -fathom_team_kernels
// TEST team_finer : -fathom_team_kernels -dm_plex_dim 3 -turned 2 -warp 0.1 -order 3
// TEST team_hex3 : -dm_plex_dim 3 -dm_plex_box_faces 2,1,1 -state_petscspace_degree 3 -physics diffusion -fathom_team_kernels
// TEST team_species : -dm_plex_dim 3 -turned 2 -warp 0.1 -pair -physics symmetric -fathom_team_kernels
// TEST team_triangles ranks=2 : -turned 3 -simplex -warp 0.1 -pair -fathom_team_kernels -fathom_deterministic
// TEST team_large : -dm_plex_dim 3 -dm_plex_box_faces 2,1,1 -state_petscspace_degree 1 -order 6 -pair
//   -dm_plex_separate_marker -fathom_team_kernels
// TEST team_wide requires=kokkos,openmp : -turned 3 -fathom_team_kernels -omp_num_threads 4 -fathom_team_size 4
// TEST team_threads requires=kokkos,openmp : -dm_plex_dim 3 -turned 2 -warp 0.1 -fathom_team_kernels -omp_num_threads 2
