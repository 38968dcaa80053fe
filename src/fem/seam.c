/* Compares what the cells on the two sides of a periodic mesh's seam find there. */
#include "src/fem/seam.h"
#include "src/fem/faces.h"
#include "src/fem/place.h"
#include "src/fem/region.h"

PetscErrorCode SeamCheckField(DM mesh, PetscInt nComponents)
{
  const MPI_Comm comm = PetscObjectComm((PetscObject)mesh);
  PetscInt       dim, size;
  PetscBool      joined;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(mesh, &dim));
  PetscCall(DMHasLabel(mesh, FATHOM_SEAM, &joined));
  if (!joined || nComponents != dim) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetStratumSize(mesh, FATHOM_SEAM, FATHOM_SEAM_TURNED, &size));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_INT, MPI_MAX, comm));
  PetscCheck(!size, comm, PETSC_ERR_SUP,
             "The periodic sides of the mesh are turned against each other, and the components of a vector field would "
             "not turn with them. " FATHOM_SEAM_ADVICE);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* What one cell finds at a vertex, or at the centre of a face. */
typedef struct {
  PetscInt  point;
  PetscReal x[3], value;
  PetscReal shift[3], jump; /* from the mean of all cells; the shift is 0 away from a seam */
} Sample;

static PetscErrorCode AddSample(const FathomCellShapes *shapes, PetscInt cell, PetscInt point, const PetscReal xi[],
                                PetscReal basis[], PetscSegBuffer list)
{
  Sample *sample;

  PetscFunctionBegin;
  PetscCall(PetscSegBufferGet(list, 1, &sample));
  *sample = (Sample){.point = point};
  ElementTabulate(&shapes->element, xi, basis, NULL);
  CellShapesMap(shapes, cell, basis, NULL, sample->x, NULL);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The centres and the corners of the faces that a label marks; or, without one, the centres of all. */
static PetscErrorCode ListSamples(DM dm, DMLabel label, PetscInt nIds, const PetscInt ids[], PetscCount *n,
                                  Sample *samples[])
{
  FathomCellShapes shapes;
  FathomFaces      faces;
  PetscSegBuffer   list;
  PetscReal       *basis;

  PetscFunctionBegin;
  PetscCall(CellShapesSetUp(dm, &shapes));
  PetscCall(FacesDescribe(shapes.element.shape, &faces));
  PetscCall(PetscSegBufferCreate(sizeof(Sample), 256, &list));
  PetscCall(PetscMalloc1(shapes.element.nNodes, &basis));
  for (PetscInt c = 0; c < shapes.nCells; c++) {
    const PetscInt *cone;

    PetscCall(DMPlexGetCone(dm, shapes.cells[c], &cone));
    for (PetscInt f = 0; f < faces.n; f++) {
      PetscBool chosen  = (PetscBool)!label;
      PetscInt *closure = NULL, size;

      for (PetscInt i = 0; i < nIds && !chosen; i++) PetscCall(DMLabelStratumHasPoint(label, ids[i], cone[f], &chosen));
      if (chosen) PetscCall(AddSample(&shapes, c, cone[f], faces.centres[f], basis, list));
      if (!chosen || !label) continue;
      PetscCall(DMPlexGetTransitiveClosure(dm, shapes.cells[c], PETSC_TRUE, &size, &closure));
      for (PetscInt k = 0; k < faces.nCorners && size == faces.closureSize; k++) /* else no space will take the cell */
        PetscCall(AddSample(&shapes, c, closure[2 * faces.places[f][k]], faces.corners[f][k], basis, list));
      PetscCall(DMPlexRestoreTransitiveClosure(dm, shapes.cells[c], PETSC_TRUE, &size, &closure));
    }
  }
  PetscCall(PetscSegBufferGetSize(list, n));
  PetscCall(PetscSegBufferExtractAlloc(list, samples));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscFree(basis));
  PetscCall(CellShapesReset(&shapes));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Sets the shifts and the jumps, less what is rounding. */
static PetscErrorCode Compare(DM dm, PetscCount n, Sample samples[])
{
  PetscReal *counts, *sums, sizes[2] = {0, 0}; /* of the coordinates and of the values */
  PetscInt   nPoints;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, NULL, &nPoints));
  PetscCall(PetscCalloc2(nPoints, &counts, nPoints, &sums));
  for (const Sample *s = samples; s < samples + n; s++) {
    counts[s->point]++;
    for (int d = 0; d < 3; d++) sizes[0] = PetscMax(sizes[0], PetscAbsReal(s->x[d]));
    sizes[1] = PetscMax(sizes[1], PetscAbsReal(s->value));
  }
  PetscCall(PlexSumOverRanks(dm, MPIU_REAL, counts));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, sizes, 2, MPIU_REAL, MPIU_MAX, PetscObjectComm((PetscObject)dm)));
  for (int d = 0; d < 4; d++) {
    const PetscReal tolerance = d < 3 ? 1e-12 * sizes[0] : 1e-6 * sizes[1] + 1e-12;

    PetscCall(PetscArrayzero(sums, nPoints));
    for (const Sample *s = samples; s < samples + n; s++) sums[s->point] += d < 3 ? s->x[d] : s->value;
    PetscCall(PlexSumOverRanks(dm, MPIU_REAL, sums));
    for (Sample *s = samples; s < samples + n; s++) {
      const PetscReal difference = (d < 3 ? s->x[d] : s->value) - sums[s->point] / counts[s->point];

      if (PetscAbsReal(difference) > tolerance) *(d < 3 ? &s->shift[d] : &s->jump) = difference;
    }
  }
  PetscCall(PetscFree2(counts, sums));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscReal Dot(const PetscReal a[3], const PetscReal b[3])
{
  return a[0] * b[0] + a[1] * b[1] + a[2] * b[2];
}

PetscErrorCode SeamCheckDirichlet(DM dm, DMLabel label, PetscInt nIds, const PetscInt ids[], PetscInt nComponents,
                                  PetscSimplePointFn *value, void *ctx)
{
  Sample      *samples = NULL;
  PetscScalar *u;
  PetscCount   n = 0;
  PetscInt     dim;
  PetscBool    joined;
  char         fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMHasLabel(dm, FATHOM_SEAM, &joined));
  if (!joined || !value) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(DMGetDimension(dm, &dim));
  PetscCall(ListSamples(dm, label, nIds, ids, &n, &samples));
  PetscCall(PetscCalloc1(nComponents, &u));
  for (Sample *s = samples; s < samples + n; s++) {
    PetscCall(value(dim, 0, s->x, nComponents, u, ctx));
    /* A mixture of the components, with factors that no symmetry cancels */
    for (PetscInt c = 0; c < nComponents; c++) s->value += u[c] / (PETSC_PI + (PetscReal)c);
  }
  PetscCall(PetscFree(u));
  PetscCall(Compare(dm, n, samples));
  for (const Sample *s = samples; s < samples + n && !fault[0]; s++) {
    if (s->jump != 0 && Dot(s->shift, s->shift) > 0)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The Dirichlet value at %s differs from that at its periodic image. " FATHOM_SEAM_ADVICE,
                              PlaceFormat(dim, s->x).text));
  }
  PetscCall(PetscFree(samples));
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_INCOMP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Takes from v the whole multiples of the periods, last first, whose parts across the earlier ones are `normals`. */
static void Reduce(const FathomPeriods *periods, PetscReal normals[3][3], PetscReal v[3])
{
  for (PetscInt k = periods->n - 1; k >= 0; k--) {
    const PetscReal multiple = round(Dot(v, normals[k]) / Dot(normals[k], normals[k]));

    for (int d = 0; d < 3; d++) v[d] -= multiple * periods->shifts[k][d];
  }
}

/* The two cells of a face see its centre a period apart. Each round takes the shortest shift that is still unexplained. */
PetscErrorCode PlexGetPeriods(DM dm, FathomPeriods *periods)
{
  const MPI_Comm comm    = PetscObjectComm((PetscObject)dm);
  Sample        *samples = NULL;
  PetscReal      normals[3][3];
  PetscCount     n = 0;
  PetscBool      localized;

  PetscFunctionBegin;
  *periods = (FathomPeriods){0};
  PetscCall(DMGetCoordinatesLocalized(dm, &localized));
  if (!localized) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ListSamples(dm, NULL, 0, NULL, &n, &samples));
  PetscCall(Compare(dm, n, samples));
  for (;;) {
    struct {
      double squared;
      int    rank;
    } least           = {PETSC_MAX_REAL, 0};
    PetscReal next[3] = {0}, across[3];

    PetscCallMPI(MPI_Comm_rank(comm, &least.rank));
    for (const Sample *s = samples; s < samples + n; s++) {
      const PetscReal shift[3] = {2 * s->shift[0], 2 * s->shift[1], 2 * s->shift[2]}, squared = Dot(shift, shift);
      PetscReal       rest[3] = {shift[0], shift[1], shift[2]};

      Reduce(periods, normals, rest);
      if (Dot(rest, rest) <= 1e-8 * squared || squared >= least.squared) continue;
      least.squared = squared;
      PetscCall(PetscArraycpy(next, shift, 3));
    }
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &least, 1, MPI_DOUBLE_INT, MPI_MINLOC, comm));
    if (least.squared == PETSC_MAX_REAL) break;
    PetscCallMPI(MPI_Bcast(next, 3, MPIU_REAL, least.rank, comm));
    PetscCall(PetscArraycpy(across, next, 3));
    for (PetscInt k = 0; k < periods->n; k++) {
      for (int d = 0; d < 3; d++) across[d] -= Dot(next, normals[k]) / Dot(normals[k], normals[k]) * normals[k][d];
    }
    periods->turned = (PetscBool)(periods->n == 3 || Dot(across, across) <= 1e-8 * least.squared);
    if (periods->turned) break;
    PetscCall(PetscArraycpy(normals[periods->n], across, 3));
    PetscCall(PetscArraycpy(periods->shifts[periods->n], next, 3));
    periods->n++;
  }
  PetscCall(PetscFree(samples));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode SeamCheckUnpaired(DM dm, const char what[])
{
  PetscInt nPairings;

  PetscFunctionBegin;
  PetscCall(DMPlexGetIsoperiodicFaceSF(dm, &nPairings, NULL));
  PetscCheck(
    !nPairings, PetscObjectComm((PetscObject)dm), PETSC_ERR_SUP,
    "%s cannot cross the paired faces of a zbox, or of a box with -dm_plex_box_label_bd. Use a plain periodic box",
    what);
  PetscFunctionReturn(PETSC_SUCCESS);
}
