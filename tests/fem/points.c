static const char help[] = "Checks that the interpolation at points reproduces polynomials.\n";

#include <petscdmplex.h>
#include <petscds.h>
#include "check.h"

/* The mesh is the unit box, bent by `warp`, then scaled and shifted. The field is a polynomial of the bent coordinates. */
static PetscReal warp = 0, scale = 1, shift = 0;
static PetscInt  power = 2;

static PetscErrorCode Polynomial(PetscInt dim, PETSC_UNUSED PetscReal time, const PetscReal x[], PetscInt nComponents,
                                 PetscScalar u[], PETSC_UNUSED void *context)
{
  for (PetscInt c = 0; c < nComponents; c++) {
    PetscReal linear = 0.3 * (c + 1);

    for (PetscInt d = 0; d < dim; d++) linear += cos(1 + d + 5 * c) * (x[d] - shift) / scale;
    u[c] = PetscPowRealInt(linear, power);
  }
  return PETSC_SUCCESS;
}

/* Multilinear, so that tensor cells of degree 1 follow it exactly; with `curved`, quadratic. */
static void Place(PetscInt dim, PetscBool curved, const PetscReal unit[], PetscReal x[])
{
  for (PetscInt d = 0; d < dim; d++) {
    const PetscReal next = unit[(d + 1) % dim],
                    bend = curved ? (d ? 0 : 3 * (next - 0.3) * (0.3 - next)) : unit[d] * next;

    x[d] = shift + scale * (unit[d] + warp * bend);
  }
}

/* The coordinates must have their nodes at the vertices or, if curved, be a Lagrange field. */
static PetscErrorCode PlaceMesh(DM dm, PetscInt dim, PetscBool curved)
{
  Vec          coordinates;
  PetscScalar *x;
  PetscInt     n;

  PetscFunctionBeginUser;
  PetscCall(DMGetCoordinatesLocal(dm, &coordinates));
  PetscCall(VecGetLocalSize(coordinates, &n));
  PetscCall(VecGetArray(coordinates, &x));
  for (PetscInt i = 0; i < n; i += dim) {
    PetscReal unit[3];

    PetscCall(PetscArraycpy(unit, &x[i], dim));
    Place(dim, curved, unit, &x[i]);
  }
  PetscCall(VecRestoreArray(coordinates, &x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A box of tensor cells, or one of the listed meshes: three quarters of a square, or a square or cube cut into simplices. */
static PetscErrorCode CreateMesh(PetscBool curved, DM *dm)
{
  static const struct {
    const char *option;
    PetscInt    dim, nCells, nVertices, nCorners, cells[24];
    PetscReal   vertices[24];
  } listed[] = {
    {"-ell",
     2,
     3,
     8,
     4,
     {0, 1, 4, 3, 1, 2, 5, 4, 3, 4, 7, 6},
     {0, 0, 0.5, 0, 1, 0, 0, 0.5, 0.5, 0.5, 1, 0.5, 0, 1, 0.5, 1}},
    {"-triangles", 2, 2, 4, 3, {0, 1, 2, 1, 3, 2}, {0, 0, 1, 0, 0, 1, 1, 1}},
    {"-tetrahedra",
     3,
     6,
     8,
     4,
     {1, 0, 3, 7, 0, 1, 5, 7, 0, 2, 3, 7, 2, 0, 6, 7, 4, 0, 5, 7, 0, 4, 6, 7},
     {0, 0, 0, 1, 0, 0, 0, 1, 0, 1, 1, 0, 0, 0, 1, 1, 0, 1, 0, 1, 1, 1, 1, 1}},
  };
  PetscBool chosen = PETSC_FALSE;

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(listed) && !chosen; k++) {
    PetscCall(PetscOptionsHasName(NULL, NULL, listed[k].option, &chosen));
    if (chosen)
      PetscCall(DMPlexCreateFromCellListPetsc(PETSC_COMM_WORLD, listed[k].dim, listed[k].nCells, listed[k].nVertices,
                                              listed[k].nCorners, PETSC_TRUE, listed[k].cells, listed[k].dim,
                                              listed[k].vertices, dm));
  }
  if (!chosen) {
    PetscCall(PetscOptionsSetValue(NULL, "-dm_plex_simplex", "0"));
    PetscCall(DMCreate(PETSC_COMM_WORLD, dm));
    PetscCall(DMSetType(*dm, DMPLEX));
  }
  PetscCall(DMSetFromOptions(*dm));
  if (curved) {
    PetscInt dim;
    PetscFE  fe;

    PetscCall(DMGetDimension(*dm, &dim));
    PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, dim, chosen, 2, PETSC_DETERMINE, &fe));
    PetscCall(DMSetCoordinateDisc(*dm, fe, PETSC_FALSE, PETSC_TRUE));
    PetscCall(PetscFEDestroy(&fe));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Discretize(DM dm, PetscInt dim, PetscInt nComponents)
{
  PetscInt degree = 2, simplex = 0, one = 1, start, end;
  DMLabel  label;
  PetscFE  fe;

  PetscFunctionBeginUser;
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  if (start < end) PetscCall(DMPlexGetConeSize(dm, start, &simplex));
  simplex = simplex == dim + 1;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &simplex, 1, MPIU_INT, MPI_MAX, PETSC_COMM_WORLD));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-degree", &degree, NULL));
  PetscCall(PetscFECreateLagrange(PETSC_COMM_SELF, dim, nComponents, (PetscBool)simplex, degree, 1, &fe));
  PetscCall(DMSetField(dm, 0, NULL, (PetscObject)fe));
  PetscCall(PetscFEDestroy(&fe));
  PetscCall(DMCreateDS(dm));
  PetscCall(DMCreateLabel(dm, "fixed"));
  PetscCall(DMGetLabel(dm, "fixed", &label));
  PetscCall(DMPlexMarkBoundaryFaces(dm, 1, label));
  PetscCall(DMAddBoundary(dm, DM_BC_ESSENTIAL, "fixed", label, 1, &one, 0, 1, (PetscInt[]){0},
                          (PetscVoidFn *)Polynomial, NULL, NULL, NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A lattice with the corners of the box, then scattered points, then perhaps one from the options. */
static PetscErrorCode ListPoints(PetscInt dim, PetscBool curved, PetscInt *total, PetscReal *x[])
{
  PetscInt  side = 17, nScattered = 300, nLattice, nExtra = dim;
  PetscReal extra[3];

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-lattice", &side, NULL));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-scattered", &nScattered, NULL));
  nLattice = PetscPowInt(side, dim);
  *total   = nLattice + nScattered;
  PetscCall(PetscMalloc1((size_t)(*total + 2) * dim, x));
  for (PetscInt i = 0; i < *total; i++) {
    PetscReal unit[3];

    for (PetscInt d = 0, rest = i; d < dim; d++) {
      unit[d] = i < nLattice ? rest % side / (side - 1.0) : fmod(i * sqrt(2 + d + (d == 2)), 1);
      if (side) rest /= side;
    }
    Place(dim, curved, unit, &(*x)[(size_t)i * dim]);
  }
  for (const char *const *name = (const char *[]){"-point", "-last_point", NULL}; *name; name++) {
    PetscBool set;

    nExtra = dim;
    PetscCall(PetscOptionsGetRealArray(NULL, NULL, *name, extra, &nExtra, &set));
    if (set) PetscCall(PetscArraycpy(&(*x)[(size_t)*total * dim], extra, dim));
    *total += set;
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The points from start to end are this rank's to give. */
static PetscErrorCode CheckInterpolation(DM dm, PetscInt dim, PetscInt nComponents, const PetscReal x[], PetscInt start,
                                         PetscInt end)
{
  PetscInt   *components, first, last, component = -1;
  PetscReal  *values, error;
  PetscScalar exact[3], products[2];
  Vec         local, u, v, offsets, found, expected;
  Mat         B;

  PetscFunctionBeginUser;
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-component", &component, NULL));
  PetscCall(PetscMalloc2(end - start, &components, end - start, &values));
  for (PetscInt i = start; i < end; i++) {
    PetscCall(Polynomial(dim, 0, &x[(size_t)i * dim], nComponents, exact, NULL));
    components[i - start] = component < 0 ? i % nComponents : component;
    values[i - start]     = exact[i % nComponents];
  }
  PetscCall(DMCreateLocalVector(dm, &local));
  PetscCall(DMCreateGlobalVector(dm, &u));
  PetscCall(DMProjectFunctionLocal(dm, 0, (PetscSimplePointFn *[]){Polynomial}, NULL, INSERT_ALL_VALUES, local));
  PetscCall(DMLocalToGlobal(dm, local, INSERT_VALUES, u));

  PetscCall(FathomPointsCreateInterpolation(dm, end - start, &x[(size_t)start * dim],
                                            nComponents > 1 ? components : NULL, local, &B, &offsets));
  PetscCall(FathomPointsCreateVec(B, end - start, values, &expected));
  PetscCall(VecDuplicate(expected, &found));
  PetscCall(MatMultAdd(B, u, offsets, found));
  PetscCall(VecAXPY(found, -1, expected));
  PetscCall(VecNorm(found, NORM_INFINITY, &error));
  CheckClose(error, 0, 1e-12 + 1e-14 * shift / scale);

  /* The transpose maps into the vectors of the DM. */
  PetscCall(MatMult(B, u, found));
  PetscCall(VecDot(found, expected, &products[0]));
  PetscCall(DMGetGlobalVector(dm, &v));
  PetscCall(MatMultTranspose(B, expected, v));
  PetscCall(VecDot(u, v, &products[1]));
  PetscCall(DMRestoreGlobalVector(dm, &v));
  CheckClose(products[1], products[0], 1e-11 * PetscAbsReal(products[0]));

  /* The rows are in the order of the input. */
  PetscCall(VecGetOwnershipRange(expected, &first, &last));
  for (PetscInt i = first; i < last; i += 1 + last / 100) {
    PetscScalar value;

    PetscCall(Polynomial(dim, 0, &x[(size_t)i * dim], nComponents, exact, NULL));
    PetscCall(VecGetValues(expected, 1, &i, &value));
    CheckClose(value, exact[i % nComponents], 0);
  }
  for (Vec *w = (Vec[]){local, u, offsets, found, expected, NULL}; *w; w++) PetscCall(VecDestroy(w));
  PetscCall(MatDestroy(&B));
  PetscCall(PetscFree2(components, values));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  DM          dm;
  PetscInt    dim, total = 0, nComponents = 1;
  PetscReal  *x;
  PetscBool   curved = PETSC_FALSE, spread = PETSC_FALSE;
  PetscMPIInt rank, size;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCallMPI(MPI_Comm_size(PETSC_COMM_WORLD, &size));
  PetscOptionsBegin(PETSC_COMM_WORLD, NULL, "Options of the test", NULL);
  PetscCall(PetscOptionsReal("-warp", "How far the box is bent", NULL, warp, &warp, NULL));
  PetscCall(PetscOptionsReal("-scale", "The size of the box", NULL, scale, &scale, NULL));
  PetscCall(PetscOptionsReal("-shift", "The place of the box", NULL, shift, &shift, NULL));
  PetscCall(PetscOptionsInt("-power", "The degree of the polynomial", NULL, power, &power, NULL));
  PetscCall(PetscOptionsInt("-components", "Of the field", NULL, nComponents, &nComponents, NULL));
  PetscCall(PetscOptionsBool("-curved", "Use quadratic coordinates", NULL, curved, &curved, NULL));
  PetscCall(PetscOptionsBool("-spread", "All ranks give points", NULL, spread, &spread, NULL));
  PetscOptionsEnd();
  PetscCall(CreateMesh(curved, &dm));
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(PlaceMesh(dm, dim, curved));
  PetscCall(Discretize(dm, dim, nComponents));
  PetscCall(ListPoints(dim, curved, &total, &x));
  if (spread)
    PetscCall(CheckInterpolation(dm, dim, nComponents, x, total * rank * rank / (size * size),
                                 total * (rank + 1) * (rank + 1) / (size * size)));
  else PetscCall(CheckInterpolation(dm, dim, nComponents, x, 0, rank ? 0 : total));
  PetscCall(PetscFree(x));
  PetscCall(DMDestroy(&dm));
  PetscCall(PetscFinalize());
  return 0;
}

// TEST hex8 ranks=1,2 : -dm_plex_dim 3 -dm_plex_box_faces 8,8,8
// TEST hex10 : -dm_plex_dim 3 -dm_plex_box_faces 10,10,10
// TEST one_unknown ranks=8 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -lattice 5 -degree 1 -power 1 -petscpartitioner_type simple
// TEST partition ranks=3,9 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -lattice 5 -spread -petscpartitioner_type simple
// TEST overlap ranks=2 : -dm_plex_box_faces 5,3 -dm_distribute_overlap 1 -components 2 -degree 4 -power 4
// TEST segments ranks=2 : -dm_plex_dim 1 -dm_plex_box_faces 5 -degree 3 -power 3
// TEST triangles ranks=2 : -triangles -dm_refine 2 -degree 3 -power 3
// TEST tetrahedra ranks=2 : -tetrahedra -dm_refine 1 -components 3 -lattice 7
// TEST warped ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 2,2,2 -warp 20
// TEST warped_cell : -dm_plex_dim 3 -dm_plex_box_faces 1,1,1 -warp -0.49
// TEST curved ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 2,1,2 -curved -warp 1 -power 1
// TEST curved_triangles : -triangles -curved -warp 1 -power 1
// TEST tiny : -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -warp 1 -scale 1e-60 -lattice 7
// TEST far ranks=2 : -dm_plex_dim 3 -dm_plex_box_faces 3,3,3 -warp 1 -scale 0.01 -shift 6.4e7 -lattice 7
// TEST no_points ranks=2 : -lattice 0 -scattered 0
// TEST beside_tetrahedron fails="Point 1 .* at .0.5, 0.5, 0.5. is outside the mesh" : -dm_plex_reference_cell_domain
//   -dm_plex_cell tetrahedron -lattice 0 -scattered 0 -point -0.5,-0.5,-0.5 -last_point 0.5,0.5,0.5
// TEST beside_hexahedron fails="Point 1 .* at .1.9, 0.1, 0.1. is outside" : -dm_plex_dim 3 -dm_plex_box_faces 1,1,1 -warp 1
//   -lattice 0 -scattered 0 -point 0.5,0.5,0.5 -last_point 1.9,0.1,0.1
// TEST notch ranks=2 fails="Point 1 .* at .0.75, 0.75. is outside" : -ell -lattice 0 -scattered 0 -point 0.75,0.5
//   -last_point 0.75,0.75
// TEST far_off ranks=2 fails="Point 589 .* at .0.5, 1e.30. is outside" : -point 0.5,1e30
// TEST component ranks=2 fails="component 2, but those of the field are 0 to 1" : -components 2 -component 2
// TEST kokkos ranks=1,2 requires=kokkos : -dm_plex_box_faces 4,3 -dm_vec_type kokkos -components 2
