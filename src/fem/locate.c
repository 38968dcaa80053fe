/* Each point goes to the ranks whose boxes hold it. The rank with the nearest cell gets it, and the lowest among equals. */
#include "src/fem/locate.h"
#include "src/fem/place.h"

/* A rank is described by the boxes of this level of its tree, since one box is a poor fit to an irregular part. */
#define BOXES_PER_RANK 8

PetscErrorCode SFCopy_Internal(PetscSF sf, ScatterMode mode, MPI_Datatype type, PetscInt width, const void *from,
                               void *to)
{
  MPI_Datatype entry = type;
  PetscMPIInt  count;

  PetscFunctionBegin;
  PetscCall(PetscMPIIntCast(width, &count));
  /* The SF would take a derived type of one item for the item's own, and then fail to reduce with it. */
  if (count > 1) {
    PetscCallMPI(MPI_Type_contiguous(count, type, &entry));
    PetscCallMPI(MPI_Type_commit(&entry));
  }
  if (mode == SCATTER_FORWARD) {
    PetscCall(PetscSFBcastBegin(sf, entry, from, to, MPI_REPLACE));
    PetscCall(PetscSFBcastEnd(sf, entry, from, to, MPI_REPLACE));
  } else {
    PetscCall(PetscSFReduceBegin(sf, entry, from, to, MPI_REPLACE));
    PetscCall(PetscSFReduceEnd(sf, entry, from, to, MPI_REPLACE));
  }
  if (count > 1) PetscCallMPI(MPI_Type_free(&entry));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The caller frees tree->boxes. Their ids are ranks. */
static PetscErrorCode GatherRankBoxes(MPI_Comm comm, const FathomBoxTree *cells, FathomBoxTree *tree)
{
  FathomBox   mine[BOXES_PER_RANK], *all;
  PetscMPIInt rank, size;
  PetscInt    n = 0;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCallMPI(MPI_Comm_size(comm, &size));
  for (int k = 0; k < BOXES_PER_RANK; k++) {
    /* A tree with few cells lacks that level. */
    mine[k]    = cells->nodes[cells->n < FATHOM_BOX_LEAF_SIZE * BOXES_PER_RANK ? 1 : BOXES_PER_RANK + k];
    mine[k].id = cells->n ? rank : -1;
  }
  PetscCall(PetscMalloc1((size_t)size * BOXES_PER_RANK, &all));
  PetscCallMPI(MPI_Allgather(mine, sizeof(mine), MPI_BYTE, all, sizeof(mine), MPI_BYTE, comm));
  for (PetscInt i = 0; i < size * BOXES_PER_RANK; i++) {
    if (all[i].id >= 0) all[n++] = all[i];
  }
  PetscCall(BoxTreeSetUp(n, all, tree));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Pairs of a rank to ask and one of this rank's points. */
static PetscErrorCode ListQuestions(MPI_Comm comm, const FathomCellSearch *cells, PetscInt n, const PetscReal x[],
                                    PetscInt *nQuestions, PetscSFNode *questions[])
{
  const PetscInt dim = cells->shapes.element.dim;
  FathomBoxTree  ranks;
  PetscSegBuffer list;
  PetscCount     count;
  PetscMPIInt    size;
  PetscInt      *asked; /* by rank: 1 + the last point put to it */

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_size(comm, &size));
  PetscCall(GatherRankBoxes(comm, &cells->tree, &ranks));
  PetscCall(PetscCalloc1(size, &asked));
  PetscCall(PetscSegBufferCreate(sizeof(PetscSFNode), n + 1, &list));
  for (PetscInt i = 0; i < n; i++) {
    FathomBoxSearch search;
    PetscSFNode    *question;
    PetscInt        rank;

    BoxSearchBegin(&ranks, dim, &x[(size_t)i * dim], &search);
    while ((rank = BoxSearchNext(&ranks, &search)) >= 0) {
      if (asked[rank] == i + 1) continue;
      asked[rank] = i + 1;
      PetscCall(PetscSegBufferGet(list, 1, &question));
      *question = (PetscSFNode){.rank = rank, .index = i};
    }
  }
  PetscCall(PetscSegBufferGetSize(list, &count));
  PetscCall(PetscIntCast(count, nQuestions));
  PetscCall(PetscSegBufferExtractAlloc(list, questions));
  PetscCall(PetscSegBufferDestroy(&list));
  PetscCall(PetscFree(asked));
  PetscCall(PetscFree(ranks.boxes));
  PetscCall(BoxTreeReset(&ranks));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateSF(MPI_Comm comm, PetscInt nRoots, PetscInt nLeaves, PetscSFNode roots[], PetscSF *sf)
{
  PetscFunctionBegin;
  PetscCall(PetscSFCreate(comm, sf));
  PetscCall(PetscSFSetGraph(*sf, nRoots, nLeaves, NULL, PETSC_COPY_VALUES, roots, PETSC_COPY_VALUES));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* The rank and index of each point that may lie in this rank's cells. */
static PetscErrorCode FindCandidates(MPI_Comm comm, const FathomCellSearch *cells, PetscInt n, const PetscReal x[],
                                     PetscInt *nCandidates, PetscSFNode *candidates[])
{
  PetscSFNode    *questions, *mailboxes;
  const PetscInt *degree;
  PetscInt        nQuestions = 0;
  PetscMPIInt     rank;
  PetscSF         post;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(ListQuestions(comm, cells, n, x, &nQuestions, &questions));
  PetscCall(PetscMalloc1(nQuestions, &mailboxes));
  for (PetscInt i = 0; i < nQuestions; i++) {
    mailboxes[i]      = (PetscSFNode){.rank = questions[i].rank, .index = 0};
    questions[i].rank = rank;
  }
  PetscCall(CreateSF(comm, 1, nQuestions, mailboxes, &post));
  PetscCall(PetscSFSetRankOrder(post, PETSC_FALSE));
  PetscCall(PetscSFComputeDegreeBegin(post, &degree));
  PetscCall(PetscSFComputeDegreeEnd(post, &degree));
  *nCandidates = degree[0];
  PetscCall(PetscMalloc1(*nCandidates, candidates));
  PetscCall(PetscSFGatherBegin(post, MPIU_SF_NODE, questions, *candidates));
  PetscCall(PetscSFGatherEnd(post, MPIU_SF_NODE, questions, *candidates));
  PetscCall(PetscSFDestroy(&post));
  PetscCall(PetscFree(mailboxes));
  PetscCall(PetscFree(questions));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Gives each root the least of its leaves' bids, and raises the other bids to PETSC_MAX_REAL, which stands for none. */
static PetscErrorCode KeepLeast(PetscSF sf, PetscReal bids[], PetscReal least[])
{
  PetscInt   nRoots, nLeaves;
  PetscReal *winning;

  PetscFunctionBegin;
  PetscCall(PetscSFGetGraph(sf, &nRoots, &nLeaves, NULL, NULL));
  for (PetscInt i = 0; i < nRoots; i++) least[i] = PETSC_MAX_REAL;
  PetscCall(PetscSFReduceBegin(sf, MPIU_REAL, bids, least, MPI_MIN));
  PetscCall(PetscSFReduceEnd(sf, MPIU_REAL, bids, least, MPI_MIN));
  PetscCall(PetscMalloc1(nLeaves, &winning));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, 1, least, winning));
  for (PetscInt i = 0; i < nLeaves; i++) {
    if (bids[i] > winning[i]) bids[i] = PETSC_MAX_REAL;
  }
  PetscCall(PetscFree(winning));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Describes the first of this rank's points that is outside the mesh, if there is one. */
static PetscErrorCode Locate(DM dm, PetscInt n, const PetscReal x[], PetscInt firstIndex, FathomLocation *location,
                             char fault[])
{
  MPI_Comm         comm = PetscObjectComm((PetscObject)dm);
  FathomCellSearch cells;
  PetscSFNode     *candidates  = NULL;
  PetscInt         nCandidates = 0, dim;
  PetscReal       *coordinates, *bids, *owners;
  PetscMPIInt      rank;
  PetscSF          sf;

  PetscFunctionBegin;
  PetscCallMPI(MPI_Comm_rank(comm, &rank));
  PetscCall(CellSearchSetUp(dm, &cells));
  dim = cells.shapes.element.dim;
  PetscCall(FindCandidates(comm, &cells, n, x, &nCandidates, &candidates));
  PetscCall(CreateSF(comm, n, nCandidates, candidates, &sf));
  PetscCall(PetscMalloc3((size_t)nCandidates * dim, &coordinates, nCandidates, &bids, n, &owners));
  PetscCall(PetscMalloc1(nCandidates, &location->points));
  PetscCall(SFCopy_Internal(sf, SCATTER_FORWARD, MPIU_REAL, dim, x, coordinates));
  for (PetscInt i = 0; i < nCandidates; i++) {
    location->points[i] = CellSearchFind(&cells, &coordinates[(size_t)i * dim]);
    bids[i]             = location->points[i].gap;
  }
  PetscCall(CellSearchReset(&cells));

  PetscCall(KeepLeast(sf, bids, owners));
  for (PetscInt i = 0; i < nCandidates; i++) {
    if (bids[i] < PETSC_MAX_REAL) bids[i] = rank;
  }
  PetscCall(KeepLeast(sf, bids, owners));
  PetscCall(PetscSFDestroy(&sf));
  location->n = 0;
  for (PetscInt i = 0; i < nCandidates; i++) {
    if (bids[i] == PETSC_MAX_REAL) continue;
    candidates[location->n]         = candidates[i];
    location->points[location->n++] = location->points[i];
  }
  PetscCall(CreateSF(comm, n, location->n, candidates, &location->sf));
  for (PetscInt i = 0; i < n && !fault[0]; i++) {
    if (owners[i] == PETSC_MAX_REAL)
      PetscCall(PetscSNPrintf(fault, FATHOM_MESSAGE_LENGTH,
                              "Point %" PetscInt_FMT " (counting from 0) at %s is outside the mesh", firstIndex + i,
                              PlaceFormat(dim, &x[(size_t)i * dim]).text));
  }
  PetscCall(PetscFree3(coordinates, bids, owners));
  PetscCall(PetscFree(candidates));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocatePoints(DM dm, PetscInt n, const PetscReal x[], PetscInt firstIndex, FathomLocation *location)
{
  char fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(Locate(dm, n, x, firstIndex, location, fault));
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_OUTOFRANGE, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocateCheckFile(DM dm, PetscInt n, const PetscReal x[], const char path[])
{
  FathomLocation location;
  char           fault[FATHOM_MESSAGE_LENGTH] = "", message[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(Locate(dm, n, x, 0, &location, fault));
  PetscCall(LocationReset(&location));
  if (fault[0]) PetscCall(PetscSNPrintf(message, sizeof(message), "Cannot use %s: %s", path, fault));
  PetscCall(CheckAllRanks(PetscObjectComm((PetscObject)dm), PETSC_ERR_ARG_OUTOFRANGE, message));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocateAllPoints(DM dm, PetscInt n, const PetscReal x[], PetscBool *inside)
{
  FathomLocation location;
  char           fault[FATHOM_MESSAGE_LENGTH] = "";

  PetscFunctionBegin;
  PetscCall(Locate(dm, n, x, 0, &location, fault));
  PetscCall(LocationReset(&location));
  *inside = (PetscBool)!fault[0];
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, inside, 1, MPI_C_BOOL, MPI_LAND, PetscObjectComm((PetscObject)dm)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode LocationReset(FathomLocation *location)
{
  PetscFunctionBegin;
  PetscCall(PetscFree(location->points));
  PetscCall(PetscSFDestroy(&location->sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}
