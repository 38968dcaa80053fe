/* Each rank unites its own points into sets. The ranks then pass the least name of each part along the point SF. */
#include "src/fem/parts.h"
#include "src/fem/section.h"
#include "src/fem/sets.h"

/* Lowers the name of each set, which its first point holds, to the least that its part has on any rank. */
static PetscErrorCode SpreadLeast(DM dm, PetscInt nPoints, const PetscInt sets[], PetscInt64 names[])
{
  PetscBool   changed;
  PetscInt    nRoots;
  PetscInt64 *own, *least;
  PetscMPIInt size;
  PetscSF     sf;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(PetscObjectComm((PetscObject)dm), &size));
  PetscCall(DMGetPointSF(dm, &sf));
  PetscCall(PetscSFGetGraph(sf, &nRoots, NULL, NULL, NULL));
  if (size == 1 || nRoots < 0) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscMalloc2(nPoints, &own, nPoints, &least));
  do {
    changed = PETSC_FALSE;
    for (PetscInt p = 0; p < nPoints; p++) own[p] = least[p] = names[sets[p]];
    PetscCall(PetscSFReduceBegin(sf, MPIU_INT64, own, least, MPI_MIN));
    PetscCall(PetscSFReduceEnd(sf, MPIU_INT64, own, least, MPI_MIN));
    PetscCall(PetscSFBcastBegin(sf, MPIU_INT64, own, least, MPI_MIN));
    PetscCall(PetscSFBcastEnd(sf, MPIU_INT64, own, least, MPI_MIN));
    for (PetscInt p = 0; p < nPoints; p++) {
      if (least[p] >= names[sets[p]]) continue;
      names[sets[p]] = least[p];
      changed        = PETSC_TRUE;
    }
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &changed, 1, MPI_C_BOOL, MPI_LOR, PetscObjectComm((PetscObject)dm)));
  } while (changed);
  PetscCall(PetscFree2(own, least));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode FindParts(DM dm, FathomSpace space, PetscBool byFaces, PetscInt *nParts, PetscInt *parts[])
{
  PetscInt     nPoints, start, end, *sets, *cones, nFirst = 0, next;
  PetscSection sizes;
  PetscInt64  *names, base;
  PetscMPIInt  rank;

  PetscFunctionBegin;
  PetscCall(DMPlexGetChart(dm, NULL, &nPoints));
  PetscCall(DMPlexGetHeightStratum(dm, 0, &start, &end));
  PetscCall(DMPlexGetConeSection(dm, &sizes));
  PetscCall(DMPlexGetCones(dm, &cones));
  PetscCall(PetscMalloc2(nPoints, &sets, nPoints, &names));
  for (PetscInt p = 0; p < nPoints; p++) sets[p] = p;
  for (PetscInt p = byFaces ? start : 0; p < (byFaces ? end : nPoints); p++) {
    PetscInt       first;
    const PetscInt size = SectionLookup(sizes, p, &first);

    for (PetscInt k = first; k < first + size; k++) (void)SetsUnite(sets, p, cones[k]);
  }
  /* The cells come first in a DMPlex, so a set that has any starts with one. */
  PetscCallMPI(MPI_Comm_rank(space->comm, &rank));
  base = (PetscInt64)rank << 32;
  for (PetscInt p = 0; p < nPoints; p++) {
    sets[p]  = sets[sets[p]];
    names[p] = p < end ? base + p : PETSC_INT64_MAX;
  }
  PetscCall(SpreadLeast(dm, nPoints, sets, names));

  /* The set that has kept its name numbers the part. */
  for (PetscInt c = start; c < end; c++) nFirst += sets[c] == c && names[c] == base + c;
  PetscCallMPI(MPI_Scan(&nFirst, &next, 1, MPIU_INT, MPI_SUM, space->comm));
  PetscCallMPI(MPIU_Allreduce(&nFirst, nParts, 1, MPIU_INT, MPI_SUM, space->comm));
  for (PetscInt c = start; c < end; c++) names[c] = sets[c] == c && names[c] == base + c ? --next : PETSC_INT64_MAX;
  if (*nParts > 1) PetscCall(SpreadLeast(dm, nPoints, sets, names));
  PetscCall(PetscCalloc1(space->nCells, parts));
  for (PetscInt c = 0; c<space->nCells && * nParts> 1; c++) (*parts)[c] = (PetscInt)names[sets[space->cells[c]]];
  PetscCall(PetscFree2(sets, names));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The faces alone are quicker to follow, and mostly join all cells. */
PetscErrorCode PlexFindParts(DM dm, FathomSpace space, PetscBool byFaces, PetscInt *nParts, PetscInt *parts[])
{
  PetscFunctionBegin;
  PetscCall(FindParts(dm, space, PETSC_TRUE, nParts, parts));
  if (byFaces || *nParts == 1) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscFree(*parts));
  PetscCall(FindParts(dm, space, PETSC_FALSE, nParts, parts));
  PetscFunctionReturn(PETSC_SUCCESS);
}
