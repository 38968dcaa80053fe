/* Checks fields and Dirichlet values against the joined sides of a periodic mesh. */
#include "src/fem/seam.h"
#include "src/fem/basis.h"
#include "src/fem/place.h"

PetscErrorCode FathomSeamCheckField(DM mesh, PetscInt nComponents)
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

/* What one cell finds at the centre of a face. */
typedef struct {
  PetscInt  face;
  PetscReal x[3], value;
} Sample;

/* The value is a mixture of the components, with factors that no symmetry cancels. */
static PetscErrorCode Evaluate(PetscInt dim, PetscInt nComponents, PetscSimplePointFn *value, void *ctx, Sample *sample)
{
  PetscScalar *u;

  PetscFunctionBegin;
  PetscCall(PetscCalloc1(nComponents, &u));
  PetscCall(value(dim, 0, sample->x, nComponents, u, ctx));
  sample->value = 0;
  for (PetscInt c = 0; c < nComponents; c++) sample->value += u[c] / (PETSC_PI + (PetscReal)c);
  PetscCall(PetscFree(u));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Adds the centres of the chosen faces that are face f of their cells. */
static PetscErrorCode ListCentres(DM dm, const FathomCellShapes *shapes, PetscInt f, DMLabel label, PetscInt nIds,
                                  const PetscInt ids[], PetscSegBuffer list)
{
  FathomRule rule;
  PetscReal *basis;

  PetscFunctionBegin;
  PetscCall(FathomRuleSetUpOnFace(shapes->element.shape, f, 0, &rule));
  PetscCall(PetscMalloc1(shapes->element.nNodes, &basis));
  FathomElementTabulate(&shapes->element, rule.points, basis, NULL);
  for (PetscInt c = 0; c < shapes->nCells; c++) {
    const PetscInt *faces;
    PetscBool       chosen = PETSC_FALSE;
    Sample         *sample;

    PetscCall(DMPlexGetCone(dm, shapes->cells[c], &faces));
    for (PetscInt i = 0; i < nIds && !chosen; i++) PetscCall(DMLabelStratumHasPoint(label, ids[i], faces[f], &chosen));
    if (!chosen) continue;
    PetscCall(PetscSegBufferGet(list, 1, &sample));
    sample->face = faces[f];
    FathomCellShapesMap(shapes, c, basis, NULL, sample->x, NULL);
  }
  PetscCall(PetscFree(basis));
  PetscCall(FathomRuleReset(&rule));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode FathomSeamCheckDirichlet(DM dm, DMLabel label, PetscInt nIds, const PetscInt ids[], PetscInt nComponents,
                                        PetscSimplePointFn *value, void *ctx)
{
  const MPI_Comm   comm = PetscObjectComm((PetscObject)dm);
  FathomCellShapes shapes;
  PetscSegBuffer   list;
  PetscSF          sf;
  Sample          *samples;
  PetscCount       n;
  PetscInt         dim, nPoints, nRoots;
  PetscReal       *highest, *own, size = 0;
  PetscBool        joined;
  char             fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(DMHasLabel(dm, FATHOM_SEAM, &joined));
  if (!joined || !value) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomCellShapesSetUp(dm, &shapes));
  dim = shapes.element.dim;
  PetscCall(PetscSegBufferCreate(sizeof(Sample), 256, &list));
  for (PetscInt f = 0; f < DMPolytopeTypeGetConeSize(shapes.element.shape); f++)
    PetscCall(ListCentres(dm, &shapes, f, label, nIds, ids, list));
  PetscCall(FathomCellShapesReset(&shapes));
  PetscCall(PetscSegBufferGetSize(list, &n));
  PetscCall(PetscSegBufferExtractInPlace(list, &samples));
  PetscCall(DMPlexGetChart(dm, NULL, &nPoints));
  PetscCall(PetscMalloc2(nPoints, &highest, nPoints, &own));
  for (PetscInt p = 0; p < nPoints; p++) highest[p] = PETSC_MIN_REAL;
  for (Sample *sample = samples; sample < samples + n; sample++) {
    PetscCall(Evaluate(dim, nComponents, value, ctx, sample));
    highest[sample->face] = PetscMax(highest[sample->face], sample->value);
    size                  = PetscMax(size, PetscAbsReal(sample->value));
  }
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &size, 1, MPIU_REAL, MPIU_MAX, comm));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &nRoots, NULL, NULL, NULL));
  if (nRoots >= 0) { /* A face has two ranks at most. */
    PetscCall(PetscArraycpy(own, highest, nPoints));
    PetscCall(PetscSFReduceBegin(sf, MPIU_REAL, own, highest, MPI_MAX));
    PetscCall(PetscSFReduceEnd(sf, MPIU_REAL, own, highest, MPI_MAX));
    PetscCall(PetscSFBcastBegin(sf, MPIU_REAL, own, highest, MPI_MAX));
    PetscCall(PetscSFBcastEnd(sf, MPIU_REAL, own, highest, MPI_MAX));
  }
  for (const Sample *sample = samples; sample < samples + n && !fault[0]; sample++) {
    if (highest[sample->face] - sample->value > 1e-8 * size + 1e-12)
      PetscCall(PetscSNPrintf(fault, sizeof(fault),
                              "The Dirichlet value at %s differs from that at its periodic image. " FATHOM_SEAM_ADVICE,
                              FathomPlaceFormat(dim, sample->x).text));
  }
  PetscCall(PetscFree2(highest, own));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(FathomCheckAllRanks(comm, PETSC_ERR_ARG_INCOMP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}
