/*
  DMPlexTransformApply() takes any transform, and pays for that with dozens of calls and a hash table for each point. Where
  each dimension has one shape, the number of a child follows from that of its parent. This makes the very same mesh from the
  transform's own tables.
*/
#include "src/fem/subdivide.h"
#include "src/fem/section.h"
#include "src/fem/space.h"
#include <petsc/private/dmpleximpl.h>
#include <petscdmplextransform.h>

enum {
  MAX_ENTRIES = 6 * 2 + 12 * 4 + 8 * 6, /* of the cones of the children: those of a hexahedron */
  N_TURNS     = 8,                      /* the orientations of a face, from -4 on */
};

/* One of a point's children of some dimension, in some orientation. */
typedef struct {
  PetscInt child, orientation;
} Part;

/* A point in the cone of a child. It is itself a child: of the parent, of a point in its cone, or of one in that point's. */
typedef struct {
  PetscInt dim, nSteps, steps[2];
  Part     part;
} Entry;

/* The points of one dimension. Child r, of dimension e, of point p is first[e] + (p - start) count[e] + r. */
typedef struct {
  DMPolytopeType shape;
  PetscInt       start, end, first[4], count[4];
  Entry          entries[MAX_ENTRIES];
  int            firstEntry[4];                  /* of the children of each dimension */
  Part           turned[N_TURNS][3][4][N_TURNS]; /* what each part becomes under an orientation of the point */
} Stratum;

typedef struct {
  PetscInt        dim;
  Stratum         strata[4];
  PetscSection    sizes;
  const PetscInt *cones, *orientations;
} Parents;

static inline PetscInt Child(const Stratum *stratum, PetscInt point, PetscInt dim, PetscInt r)
{
  return stratum->first[dim] + (point - stratum->start) * stratum->count[dim] + r;
}

static inline const Stratum *StratumOf(const Parents *parents, PetscInt point)
{
  const Stratum *stratum = parents->strata;

  while (point < stratum->start || point >= stratum->end) stratum++;
  return stratum;
}

/* Goes from a point of that dimension, in some orientation, to the k-th of its cone. */
static inline void Step(const Parents *parents, PetscInt dim, PetscInt k, PetscInt *point, PetscInt *orientation)
{
  const PetscInt *place = &DMPolytopeTypeGetArrangement(parents->strata[dim].shape, *orientation)[2 * k];
  PetscInt        offset;

  SectionLookup(parents->sizes, *point, &offset);
  *point       = parents->cones[offset + place[0]];
  *orientation = DMPolytopeTypeComposeOrientation(parents->strata[dim - 1].shape,
                                                  parents->orientations[offset + place[0]], place[1]);
}

/* A regular refinement answers alike for all points of a shape, so the first stands for them. */
static PetscErrorCode ReadTurns(DMPlexTransform transform, Parents *parents, PetscInt dim)
{
  Stratum       *stratum = &parents->strata[dim];
  const PetscInt nTurns  = DMPolytopeTypeGetNumArrangements(stratum->shape);

  PetscFunctionBegin;
  for (PetscInt turn = -nTurns / 2; turn < (nTurns + 1) / 2; turn++) {
    for (PetscInt e = 0; e <= dim; e++) {
      const DMPolytopeType shape = parents->strata[e].shape;
      const PetscInt       n     = DMPolytopeTypeGetNumArrangements(shape);

      for (PetscInt k = 0; k < n * stratum->count[e]; k++) {
        const PetscInt child = k / n, orientation = k % n - n / 2;
        Part          *part = &stratum->turned[turn + N_TURNS / 2][e][child][orientation + N_TURNS / 2];

        PetscCall(DMPlexTransformGetSubcellOrientation(transform, stratum->shape, stratum->start, turn, shape, child,
                                                       orientation, &part->child, &part->orientation));
      }
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The manual page of DMPlexTransformCellTransform() has the format of the cones. */
static PetscErrorCode ReadChildren(DMPlexTransform transform, Stratum *stratum)
{
  DMPolytopeType *shapes;
  PetscInt        nShapes, *counts, *cones, *orientations;
  Entry          *entry = stratum->entries;

  PetscFunctionBegin;
  PetscCall(DMPlexTransformCellTransform(transform, stratum->shape, stratum->start, NULL, &nShapes, &shapes, &counts,
                                         &cones, &orientations));
  for (PetscInt s = 0; s < nShapes; s++) {
    const PetscInt dim = DMPolytopeTypeGetDim(shapes[s]);

    stratum->count[dim]      = counts[s];
    stratum->firstEntry[dim] = (int)(entry - stratum->entries);
    PetscCall(
      DMPlexTransformGetTargetPoint(transform, stratum->shape, shapes[s], stratum->start, 0, &stratum->first[dim]));
    for (PetscInt k = 0; k < counts[s] * DMPolytopeTypeGetConeSize(shapes[s]); k++, entry++) {
      entry->dim    = DMPolytopeTypeGetDim((DMPolytopeType)*cones++);
      entry->nSteps = *cones++;
      for (int step = 0; step < entry->nSteps; step++) entry->steps[step] = *cones++;
      entry->part.child       = *cones++;
      entry->part.orientation = *orientations++;
    }
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode ReadParents(DM coarse, Parents *parents)
{
  DMPlexTransform transform;

  PetscFunctionBegin;
  PetscCall(DMGetDimension(coarse, &parents->dim));
  PetscCall(DMPlexGetConeSection(coarse, &parents->sizes));
  PetscCall(DMPlexGetCones(coarse, (PetscInt **)&parents->cones));
  PetscCall(DMPlexGetConeOrientations(coarse, (PetscInt **)&parents->orientations));
  PetscCall(DMPlexTransformCreate(PetscObjectComm((PetscObject)coarse), &transform));
  PetscCall(DMPlexTransformSetDM(transform, coarse));
  PetscCall(DMPlexTransformSetType(transform, DMPLEXREFINEREGULAR));
  PetscCall(DMPlexTransformSetUp(transform));
  for (PetscInt d = 0; d <= parents->dim; d++) {
    Stratum *stratum = &parents->strata[d];

    PetscCall(DMPlexGetDepthStratum(coarse, d, &stratum->start, &stratum->end));
    PetscCall(DMPlexGetCellType(coarse, stratum->start, &stratum->shape));
    PetscCall(ReadChildren(transform, stratum));
    if (d < parents->dim) PetscCall(ReadTurns(transform, parents, d));
  }
  PetscCall(DMPlexTransformDestroy(&transform));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The fine points of a dimension. */
static void GetChildren(const Parents *parents, PetscInt dim, PetscInt *start, PetscInt *end)
{
  *start = PETSC_INT_MAX;
  *end   = 0;
  for (const Stratum *stratum = &parents->strata[dim]; stratum <= &parents->strata[parents->dim]; stratum++) {
    if (!stratum->count[dim]) continue;
    *start = PetscMin(*start, stratum->first[dim]);
    *end   = PetscMax(*end, Child(stratum, stratum->end, dim, 0));
  }
}

/* The cones of the children of one dimension, of all points of another. They follow each other. */
static void FillCones(const Parents *parents, PetscInt dim, PetscInt e, PetscInt cones[], PetscInt orientations[])
{
  const Stratum *stratum = &parents->strata[dim];
  const Entry   *first   = &stratum->entries[stratum->firstEntry[e]];
  const Entry   *end     = first + stratum->count[e] * DMPolytopeTypeGetConeSize(parents->strata[e].shape);

  for (PetscInt p = stratum->start; p < stratum->end; p++) {
    for (const Entry *entry = first; entry < end; entry++) {
      const Stratum *holder = stratum - entry->nSteps;
      PetscInt       point = p, turn = 0;
      Part           part = entry->part;

      for (int step = 0; step < entry->nSteps; step++) Step(parents, dim - step, entry->steps[step], &point, &turn);
      if (turn) part = holder->turned[turn + N_TURNS / 2][entry->dim][part.child][part.orientation + N_TURNS / 2];
      *cones++        = Child(holder, point, entry->dim, part.child);
      *orientations++ = part.orientation;
    }
  }
}

/* What DMPlexSymmetrize() does, without its calls for each entry. */
static PetscErrorCode SetSupports(DM_Plex *plex, PetscInt nPoints)
{
  const PetscInt *const sizes = plex->coneSection->atlasDof, *const cones = plex->cones;
  PetscInt *const counts = plex->supportSection->atlasDof, *const offsets = plex->supportSection->atlasOff;
  PetscInt nEntries;

  PetscFunctionBegin;
  PetscCall(PetscSectionGetStorageSize(plex->coneSection, &nEntries));
  for (PetscInt k = 0; k < nEntries; k++) counts[cones[k]]++;
  PetscCall(PetscSectionSetDof(plex->supportSection, 0, counts[0])); /* which forgets the largest size */
  PetscCall(PetscSectionSetUp(plex->supportSection));
  PetscCall(PetscMalloc1(nEntries, &plex->supports));
  for (PetscInt p = 0, k = 0; p < nPoints; p++) {
    for (const PetscInt end = k + sizes[p]; k < end; k++) plex->supports[offsets[cones[k]]++] = p;
  }
  for (PetscInt p = 0; p < nPoints; p++) offsets[p] -= counts[p];
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetTopology(const Parents *parents, DM fine)
{
  DM_Plex     *plex = fine->data;
  PetscSection sizes;
  PetscInt     starts[4], ends[4], nPoints = 0, *cones, *orientations, offset;

  PetscFunctionBegin;
  for (PetscInt e = 0; e <= parents->dim; e++) {
    GetChildren(parents, e, &starts[e], &ends[e]);
    nPoints = PetscMax(nPoints, ends[e]);
  }
  PetscCall(DMSetDimension(fine, parents->dim));
  PetscCall(DMPlexSetChart(fine, 0, nPoints));
  PetscCall(DMPlexGetConeSection(fine, &sizes));
  PetscCall(DMCreateLabel(fine, "celltype"));
  PetscCall(DMCreateLabel(fine, "depth"));
  /* Without its table of the shapes, DMPlex would search the label for each point. */
  PetscCall(PetscMalloc1(nPoints, &plex->cellTypes));
  for (PetscInt e = 0; e <= parents->dim; e++) {
    const DMPolytopeType shape = parents->strata[e].shape;
    const PetscInt       size  = DMPolytopeTypeGetConeSize(shape);

    PetscCall(DMLabelSetStratumBounds(fine->celltypeLabel, shape, starts[e], ends[e]));
    PetscCall(DMLabelSetStratumBounds(fine->depthLabel, e, starts[e], ends[e]));
    for (PetscInt p = starts[e]; p < ends[e]; p++) {
      plex->cellTypes[p].value_as_uint8 = (uint8_t)shape;
      PetscCall(PetscSectionSetDof(sizes, p, size));
    }
  }
  PetscCall(DMSetUp(fine));
  PetscCall(DMPlexGetCones(fine, &cones));
  PetscCall(DMPlexGetConeOrientations(fine, &orientations));
  for (PetscInt d = 1; d <= parents->dim; d++) {
    for (PetscInt e = 1; e <= d; e++) {
      SectionLookup(sizes, parents->strata[d].first[e], &offset);
      FillCones(parents, d, e, &cones[offset], &orientations[offset]);
    }
  }
  PetscCall(SetSupports(plex, nPoints));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* A leaf's children are the leaves of its root's. */
static PetscErrorCode SetPointSF(const Parents *parents, DM coarse, DM fine)
{
  const PetscInt    *leaves;
  const PetscSFNode *roots;
  PetscSFNode       *newRoots;
  PetscInt           nRoots, nLeaves, nPoints, n = 0, *newLeaves, *firsts;
  PetscSF            sf;

  PetscFunctionBegin;
  PetscCall(DMGetPointSF(coarse, &sf));
  PetscCall(PetscSFGetGraph(sf, &nRoots, &nLeaves, &leaves, &roots));
  if (nRoots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  for (PetscInt l = 0; l < nLeaves; l++) {
    for (PetscInt e = 0; e <= parents->dim; e++) n += StratumOf(parents, leaves ? leaves[l] : l)->count[e];
  }
  PetscCall(PetscMalloc1(n, &newLeaves));
  PetscCall(PetscMalloc1(n, &newRoots));
  PetscCall(PetscMalloc1(nRoots, &firsts));
  n = 0;
  for (PetscInt e = 0; e <= parents->dim; e++) {
    for (PetscInt p = 0; p < nRoots; p++) firsts[p] = Child(StratumOf(parents, p), p, e, 0);
    PetscCall(PetscSFBcastBegin(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(sf, MPIU_INT, firsts, firsts, MPI_REPLACE));
    for (PetscInt l = 0; l < nLeaves; l++) {
      const PetscInt leaf    = leaves ? leaves[l] : l;
      const Stratum *stratum = StratumOf(parents, leaf);

      for (PetscInt r = 0; r < stratum->count[e]; r++, n++) {
        newLeaves[n] = Child(stratum, leaf, e, r);
        newRoots[n]  = (PetscSFNode){.rank = roots[l].rank, .index = firsts[leaf] + r};
      }
    }
  }
  PetscCall(PetscFree(firsts));
  PetscCall(DMPlexGetChart(fine, NULL, &nPoints));
  PetscCall(DMGetPointSF(fine, &sf));
  PetscCall(PetscSFSetGraph(sf, nPoints, n, newLeaves, PETSC_OWN_POINTER, newRoots, PETSC_OWN_POINTER));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* All children of a point have its values. */
static PetscErrorCode SetLabel(const Parents *parents, DMLabel coarse, DMLabel fine)
{
  const PetscInt *values, *points;
  PetscInt        nValues, n, none;
  IS              all, chosen;

  PetscFunctionBegin;
  PetscCall(DMLabelGetDefaultValue(coarse, &none));
  PetscCall(DMLabelSetDefaultValue(fine, none));
  PetscCall(DMLabelGetValueIS(coarse, &all));
  PetscCall(ISGetLocalSize(all, &nValues));
  PetscCall(ISGetIndices(all, &values));
  for (PetscInt v = 0; v < nValues; v++) {
    PetscInt *children, nChildren = 0;
    IS        stratumIS;

    PetscCall(DMLabelAddStratum(fine, values[v]));
    PetscCall(DMLabelGetStratumIS(coarse, values[v], &chosen));
    PetscCall(ISGetLocalSize(chosen, &n));
    PetscCall(ISGetIndices(chosen, &points));
    for (PetscInt k = 0; k < n * (parents->dim + 1); k++) nChildren += StratumOf(parents, points[k % n])->count[k / n];
    PetscCall(PetscMalloc1(nChildren, &children));
    for (PetscInt k = 0, c = 0; k < n * (parents->dim + 1); k++) {
      const Stratum *stratum = StratumOf(parents, points[k % n]);

      for (PetscInt r = 0; r < stratum->count[k / n]; r++) children[c++] = Child(stratum, points[k % n], k / n, r);
    }
    PetscCall(ISRestoreIndices(chosen, &points));
    PetscCall(ISDestroy(&chosen));
    PetscCall(PetscIntSortSemiOrdered(nChildren, children));
    PetscCall(ISCreateGeneral(PETSC_COMM_SELF, nChildren, children, PETSC_OWN_POINTER, &stratumIS));
    PetscCall(DMLabelSetStratumIS(fine, values[v], stratumIS));
    PetscCall(ISDestroy(&stratumIS));
  }
  PetscCall(ISRestoreIndices(all, &values));
  PetscCall(ISDestroy(&all));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode SetLabels(const Parents *parents, DM coarse, DM fine)
{
  PetscInt n;

  PetscFunctionBegin;
  PetscCall(DMGetNumLabels(coarse, &n));
  for (PetscInt l = 0; l < n; l++) {
    const char *name;
    DMLabel     labels[2];
    PetscBool   has;

    PetscCall(DMGetLabelName(coarse, l, &name));
    PetscCall(DMHasLabel(fine, name, &has));
    if (has) continue;
    PetscCall(DMCreateLabel(fine, name));
    for (int k = 0; k < 2; k++) PetscCall(DMGetLabel(k ? fine : coarse, name, &labels[k]));
    PetscCall(SetLabel(parents, labels[0], labels[1]));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Vertex k of a point with a child at its centre, in the order of its closure, so that their sum rounds as PETSc's does. A
  hexahedron's are those of its first two faces, and a quadrilateral's are the starts of its edges.
*/
static inline PetscInt Corner(const Parents *parents, PetscInt dim, PetscInt point, PetscInt k)
{
  PetscInt orientation = 0;

  if (dim == 3) Step(parents, 3, k / 4, &point, &orientation);
  if (dim >= 2) Step(parents, 2, k % 4, &point, &orientation);
  if (dim >= 1) Step(parents, 1, dim == 1 ? k : 0, &point, &orientation);
  return point;
}

static PetscErrorCode SetCoordinates(const Parents *parents, DM coarse, DM fine)
{
  const PetscScalar *from;
  PetscScalar       *to;
  PetscSection       sections[2];
  Vec                coordinates[2];
  DM                 spaces[2];
  PetscInt           dim, start, end, offset;
  const char        *name;

  PetscFunctionBegin;
  PetscCall(DMGetCoordinateDim(coarse, &dim));
  PetscCall(DMSetCoordinateDim(fine, dim));
  GetChildren(parents, 0, &start, &end);
  PetscCall(PetscSectionCreate(PetscObjectComm((PetscObject)fine), &sections[1]));
  PetscCall(PetscSectionSetNumFields(sections[1], 1));
  PetscCall(PetscSectionSetFieldComponents(sections[1], 0, dim));
  PetscCall(PetscSectionSetChart(sections[1], start, end));
  for (PetscInt v = start; v < end; v++) {
    PetscCall(PetscSectionSetDof(sections[1], v, dim));
    PetscCall(PetscSectionSetFieldDof(sections[1], v, 0, dim));
  }
  PetscCall(PetscSectionSetUp(sections[1]));
  PetscCall(DMSetCoordinateSection(fine, PETSC_DETERMINE, sections[1]));
  PetscCall(PetscSectionDestroy(&sections[1]));

  PetscCall(DMGetCoordinateSection(coarse, &sections[0]));
  PetscCall(DMGetCoordinatesLocal(coarse, &coordinates[0]));
  PetscCall(VecCreateSeq(PETSC_COMM_SELF, (end - start) * dim, &coordinates[1]));
  PetscCall(VecSetBlockSize(coordinates[1], dim));
  PetscCall(PetscObjectGetName((PetscObject)coordinates[0], &name));
  PetscCall(PetscObjectSetName((PetscObject)coordinates[1], name));
  PetscCall(VecGetArrayRead(coordinates[0], &from));
  PetscCall(VecGetArrayWrite(coordinates[1], &to));
  for (PetscInt d = 0; d <= parents->dim; d++) {
    const Stratum *stratum = &parents->strata[d];

    for (PetscInt p = stratum->start; p < stratum->end && stratum->count[0]; p++) {
      PetscScalar centre[3] = {0};

      for (PetscInt k = 0; k < 1 << d; k++) {
        SectionLookup(sections[0], Corner(parents, d, p, k), &offset);
        for (PetscInt a = 0; a < dim; a++) centre[a] += from[offset + a];
      }
      for (PetscInt a = 0; a < dim; a++) to[(size_t)(Child(stratum, p, 0, 0) - start) * dim + a] = centre[a] / (1 << d);
    }
  }
  PetscCall(VecRestoreArrayWrite(coordinates[1], &to));
  PetscCall(VecRestoreArrayRead(coordinates[0], &from));
  PetscCall(DMSetCoordinatesLocal(fine, coordinates[1]));
  PetscCall(VecDestroy(&coordinates[1]));
  for (int k = 0; k < 2; k++) PetscCall(DMGetCoordinateDM(k ? fine : coarse, &spaces[k]));
  PetscCall(DMCopyDisc(spaces[0], spaces[1]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CopySettings(DM coarse, DM fine)
{
  const DM_Plex       *from = coarse->data;
  DM_Plex             *to   = fine->data;
  DMReorderDefaultFlag reorder;
  MatOrderingType      ordering;
  PetscInt             level, overlap;

  PetscFunctionBegin;
  PetscCall(DMSetVecType(fine, coarse->vectype));
  PetscCall(DMSetMatType(fine, coarse->mattype));
  PetscCall(DMReorderSectionGetDefault(coarse, &reorder));
  PetscCall(DMReorderSectionSetDefault(fine, reorder));
  PetscCall(DMReorderSectionGetType(coarse, &ordering));
  PetscCall(DMReorderSectionSetType(fine, ordering));
  PetscCall(DMPlexGetOverlap(coarse, &overlap));
  PetscCall(DMPlexSetOverlap(fine, NULL, overlap));
  PetscCall(DMGetRefineLevel(coarse, &level));
  PetscCall(DMSetRefineLevel(fine, level + 1));
  PetscCall(DMSetCoarseDM(fine, coarse));
  PetscCall(DMPlexSetRegularRefinement(fine, PETSC_TRUE));
  fine->setfromoptionscalled = coarse->setfromoptionscalled;
  to->useHashLocation        = from->useHashLocation;
  to->maxProjectionHeight    = from->maxProjectionHeight;
  to->printFEM               = from->printFEM;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*
  Collective. Whether all ranks have cells of one usual shape, with their faces and edges, and whether a new vertex is just the
  mean of some old ones.
*/
static PetscErrorCode IsPlain(DM mesh, PetscBool *plain)
{
  DMPlexInterpolatedFlag interpolated;
  DMPolytopeType         shape;
  PetscSection           section;
  const PetscReal       *periods;
  PetscInt               start, end, dim, size;
  PetscBool              localized;

  PetscFunctionBegin;
  PetscCall(PlexGetShape(mesh, &shape));
  PetscCall(DMPlexIsInterpolatedCollective(mesh, &interpolated));
  PetscCall(DMGetCoordinatesLocalized(mesh, &localized));
  PetscCall(DMGetPeriodicity(mesh, NULL, NULL, &periods));
  PetscCall(DMSetSnapToGeomModel(mesh, NULL));
  PetscCall(DMGetCoordinateDim(mesh, &dim));
  PetscCall(DMGetCoordinateSection(mesh, &section));
  PetscCall(PetscSectionGetStorageSize(section, &size));
  PetscCall(DMPlexGetDepthStratum(mesh, 0, &start, &end));
  *plain =
    (PetscBool)((shape == DM_POLYTOPE_TRIANGLE || shape == DM_POLYTOPE_QUADRILATERAL ||
                 shape == DM_POLYTOPE_TETRAHEDRON || shape == DM_POLYTOPE_HEXAHEDRON) &&
                interpolated == DMPLEX_INTERPOLATED_FULL && !localized && !periods && !mesh->ops->snaptogeommodel &&
                start > 0 && end > start && size == (end - start) * dim && dim <= 3);
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, plain, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)mesh)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode PlexSubdivide(DM coarse, DM *fine)
{
  Parents  *parents;
  PetscBool plain;

  PetscFunctionBegin;
  PetscCall(IsPlain(coarse, &plain));
  if (!plain) {
    PetscCall(DMPlexSetRefinementUniform(coarse, PETSC_TRUE));
    PetscCall(DMRefineHierarchy(coarse, 1, fine));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscNew(&parents));
  PetscCall(ReadParents(coarse, parents));
  PetscCall(DMPlexCreate(PetscObjectComm((PetscObject)coarse), fine));
  PetscCall(SetTopology(parents, *fine));
  PetscCall(SetPointSF(parents, coarse, *fine));
  PetscCall(SetLabels(parents, coarse, *fine));
  PetscCall(SetCoordinates(parents, coarse, *fine));
  PetscCall(CopySettings(coarse, *fine));
  PetscCall(PetscFree(parents));
  PetscFunctionReturn(PETSC_SUCCESS);
}
