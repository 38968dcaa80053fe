/* FathomEnsemble: groups of ranks that each hold the whole problem. */
#include "src/sys/ensemble.h"
#include "src/sys/object.h"

static PetscClassId FATHOM_ENSEMBLE_CLASSID;

struct _p_FathomEnsemble {
  PETSCHEADER(int);
  PetscInt nGroups;
  MPI_Comm within; /* the ranks of this group; MPI_COMM_NULL until it is asked for */
  MPI_Comm across; /* the ranks with the same place in their groups, in the order of the groups */
};

/*@
  FathomEnsembleCreate - Creates a `FathomEnsemble`, by default of one group

  Collective

  Input Parameter:
. comm - the ranks of all groups

  Output Parameter:
. ensemble - the ensemble

  Level: intermediate

.seealso: `FathomEnsemble`, `FathomEnsembleSetNumGroups()`, `FathomEnsembleGetComm()`, `FathomEnsembleDestroy()`
@*/
PetscErrorCode FathomEnsembleCreate(MPI_Comm comm, FathomEnsemble *ensemble)
{
  PetscFunctionBegin;
  PetscAssertPointer(ensemble, 2);
  PetscCall(ClassRegister("Fathom Ensemble", &FATHOM_ENSEMBLE_CLASSID));
  PetscCall(PetscHeaderCreate(*ensemble, FATHOM_ENSEMBLE_CLASSID, "FathomEnsemble", "Groups of ranks", "Fathom", comm,
                              FathomEnsembleDestroy, FathomEnsembleView));
  (*ensemble)->nGroups = 1;
  (*ensemble)->within = (*ensemble)->across = MPI_COMM_NULL;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomEnsembleSetNumGroups - Sets the number of groups

  Logically Collective

  Input Parameters:
+ ensemble - the ensemble
- nGroups  - the number, which must divide that of the ranks

  Options Database Key:
. -ensemble_groups g - the number

  Level: intermediate

.seealso: `FathomEnsemble`, `FathomEnsembleGetGroup()`
@*/
PetscErrorCode FathomEnsembleSetNumGroups(FathomEnsemble ensemble, PetscInt nGroups)
{
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ensemble, FATHOM_ENSEMBLE_CLASSID, 1);
  PetscValidLogicalCollectiveInt(ensemble, nGroups, 2);
  PetscCallMPI(MPI_Comm_size(ensemble->hdr.comm, &size));
  PetscCheck(nGroups > 0 && size % nGroups == 0, ensemble->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE,
             "Cannot divide %d ranks into %" PetscInt_FMT " equal groups (-ensemble_groups)", size, nGroups);
  PetscCheck(ensemble->within == MPI_COMM_NULL || nGroups == ensemble->nGroups, ensemble->hdr.comm,
             PETSC_ERR_ARG_WRONGSTATE, "Cannot change the number of groups after FathomEnsembleGetComm()");
  ensemble->nGroups = nGroups;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomEnsembleSetFromOptions - Configures an ensemble from the options database

  Collective

  Input Parameter:
. ensemble - the ensemble

  Options Database Key:
. -ensemble_groups g - see `FathomEnsembleSetNumGroups()`

  Level: intermediate

.seealso: `FathomEnsemble`
@*/
PetscErrorCode FathomEnsembleSetFromOptions(FathomEnsemble ensemble)
{
  PetscInt nGroups;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ensemble, FATHOM_ENSEMBLE_CLASSID, 1);
  nGroups = ensemble->nGroups;
  PetscObjectOptionsBegin((PetscObject)ensemble);
  PetscCall(PetscOptionsInt("-ensemble_groups", "Groups of ranks that each hold the whole problem",
                            "FathomEnsembleSetNumGroups", nGroups, &nGroups, NULL));
  PetscOptionsEnd();
  PetscCall(FathomEnsembleSetNumGroups(ensemble, nGroups));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@C
  FathomEnsembleGetComm - Gets the communicator of this rank's group, on which to build the mesh and the model

  Collective

  Input Parameter:
. ensemble - the ensemble

  Output Parameter:
. comm - the communicator, which the ensemble owns

  Level: intermediate

  Note:
  Groups are runs of consecutive ranks. Destroy the ensemble after the objects on its communicator.

.seealso: `FathomEnsemble`, `FathomEnsembleGetGroup()`
@*/
PetscErrorCode FathomEnsembleGetComm(FathomEnsemble ensemble, MPI_Comm *comm)
{
  PetscInt    group;
  PetscMPIInt rank;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ensemble, FATHOM_ENSEMBLE_CLASSID, 1);
  PetscAssertPointer(comm, 2);
  if (ensemble->within == MPI_COMM_NULL && ensemble->nGroups == 1) ensemble->within = ensemble->hdr.comm;
  if (ensemble->within == MPI_COMM_NULL) {
    PetscCall(FathomEnsembleGetGroup(ensemble, &group, NULL));
    PetscCallMPI(MPI_Comm_split(ensemble->hdr.comm, (PetscMPIInt)group, 0, &ensemble->within));
    PetscCallMPI(MPI_Comm_rank(ensemble->within, &rank));
    PetscCallMPI(MPI_Comm_split(ensemble->hdr.comm, rank, 0, &ensemble->across));
  }
  *comm = ensemble->within;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomEnsembleGetGroup - Gets this rank's group, and the number of groups

  Not Collective

  Input Parameter:
. ensemble - the ensemble, or `NULL` for a single group

  Output Parameters:
+ group   - the group, from 0, or pass `NULL`
- nGroups - the number of groups, or pass `NULL`

  Level: intermediate

.seealso: `FathomEnsemble`, `FathomEnsembleSetNumGroups()`
@*/
PetscErrorCode FathomEnsembleGetGroup(FathomEnsemble ensemble, PetscInt *group, PetscInt *nGroups)
{
  const PetscInt n    = ensemble ? ensemble->nGroups : 1;
  PetscMPIInt    rank = 0, size = 1;

  PetscFunctionBegin;
  if (ensemble) {
    PetscValidHeaderSpecific(ensemble, FATHOM_ENSEMBLE_CLASSID, 1);
    PetscCallMPI(MPI_Comm_rank(ensemble->hdr.comm, &rank));
    PetscCallMPI(MPI_Comm_size(ensemble->hdr.comm, &size));
  }
  if (group) *group = rank / (size / n);
  if (nGroups) *nGroups = n;
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomEnsembleView - Prints an ensemble

  Collective

  Input Parameters:
+ ensemble - the ensemble
- viewer   - an ASCII viewer on all ranks or on a group, or `NULL` for standard output

  Level: intermediate

.seealso: `FathomEnsemble`
@*/
PetscErrorCode FathomEnsembleView(FathomEnsemble ensemble, PetscViewer viewer)
{
  PetscBool   ascii;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(ensemble, FATHOM_ENSEMBLE_CLASSID, 1);
  PetscCall(ViewBegin((PetscObject)ensemble, &viewer, &ascii));
  PetscCallMPI(MPI_Comm_size(ensemble->hdr.comm, &size));
  if (ascii)
    PetscCall(PetscViewerASCIIPrintf(viewer, "  groups: %" PetscInt_FMT "; ranks in each: %" PetscInt_FMT "\n",
                                     ensemble->nGroups, size / ensemble->nGroups));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomEnsembleDestroy - Destroys an ensemble

  Collective

  Input Parameter:
. ensemble - the ensemble

  Level: intermediate

.seealso: `FathomEnsemble`, `FathomEnsembleCreate()`
@*/
PetscErrorCode FathomEnsembleDestroy(FathomEnsemble *ensemble)
{
  PetscFunctionBegin;
  if (Dereference(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  if ((*ensemble)->across != MPI_COMM_NULL) {
    PetscCallMPI(MPI_Comm_free(&(*ensemble)->within));
    PetscCallMPI(MPI_Comm_free(&(*ensemble)->across));
  }
  PetscCall(PetscHeaderDestroy(ensemble));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscBool IsSingle(FathomEnsemble ensemble)
{
  return !ensemble || ensemble->nGroups == 1;
}

/* Fails on all ranks unless v lives on the groups, with the same number of entries on corresponding ranks. */
static PetscErrorCode GetCommonSize(FathomEnsemble ensemble, Vec v, PetscInt *n)
{
  const char *fault = NULL;
  MPI_Comm    within;
  PetscInt    first;
  int         match;

  PetscFunctionBegin;
  PetscCall(FathomEnsembleGetComm(ensemble, &within));
  PetscCall(VecGetLocalSize(v, n));
  first = *n;
  PetscCallMPI(MPI_Bcast(&first, 1, MPIU_INT, 0, ensemble->across));
  if (first != *n) fault = "The groups of the ensemble have partitioned their meshes differently: local sizes differ";
  PetscCallMPI(MPI_Comm_compare(within, PetscObjectComm((PetscObject)v), &match));
  if (match != MPI_IDENT && match != MPI_CONGRUENT)
    fault = "The problem must be built on the communicator of FathomEnsembleGetComm()";
  PetscCall(CheckAllRanks(ensemble->hdr.comm, PETSC_ERR_ARG_INCOMP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleShareReals(FathomEnsemble ensemble, PetscInt task, PetscInt n, PetscReal values[])
{
  MPI_Comm    within;
  PetscMPIInt count;

  PetscFunctionBegin;
  if (IsSingle(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomEnsembleGetComm(ensemble, &within));
  PetscCheck(task >= 0, ensemble->hdr.comm, PETSC_ERR_ARG_OUTOFRANGE, "Task %" PetscInt_FMT " is negative", task);
  PetscCall(PetscMPIIntCast(n, &count));
  PetscCallMPI(MPI_Bcast(values, count, MPIU_REAL, (PetscMPIInt)(task % ensemble->nGroups), ensemble->across));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleSumReals(FathomEnsemble ensemble, PetscInt n, PetscReal values[])
{
  MPI_Comm within;

  PetscFunctionBegin;
  if (IsSingle(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomEnsembleGetComm(ensemble, &within));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, values, n, MPIU_REAL, MPIU_SUM, ensemble->across));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleShareVec(FathomEnsemble ensemble, PetscInt task, Vec v)
{
  PetscScalar *array;
  PetscInt     n;

  PetscFunctionBegin;
  if (IsSingle(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetCommonSize(ensemble, v, &n));
  PetscCall(VecGetArray(v, &array));
  PetscCall(EnsembleShareReals(ensemble, task, n, array));
  PetscCall(VecRestoreArray(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleSumVec(FathomEnsemble ensemble, Vec v)
{
  PetscScalar *array;
  PetscInt     n;

  PetscFunctionBegin;
  if (IsSingle(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(GetCommonSize(ensemble, v, &n));
  PetscCall(VecGetArray(v, &array));
  PetscCall(EnsembleSumReals(ensemble, n, array));
  PetscCall(VecRestoreArray(v, &array));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleCheckVec(FathomEnsemble ensemble, Vec v, PetscReal rtol)
{
  char      fault[FATHOM_MESSAGE_LENGTH] = "";
  Vec       first;
  PetscInt  group;
  PetscReal size, difference;

  PetscFunctionBegin;
  if (IsSingle(ensemble)) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomEnsembleGetGroup(ensemble, &group, NULL));
  PetscCall(VecDuplicate(v, &first));
  PetscCall(VecCopy(v, first));
  PetscCall(EnsembleShareVec(ensemble, 0, first));
  PetscCall(VecNorm(first, NORM_INFINITY, &size));
  PetscCall(VecAXPY(first, -1, v));
  PetscCall(VecNorm(first, NORM_INFINITY, &difference));
  PetscCall(VecDestroy(&first));
  if (difference > rtol * size)
    PetscCall(PetscSNPrintf(fault, sizeof(fault),
                            "Groups 0 and %" PetscInt_FMT " of the ensemble differ by %g in a vector of size %g: they "
                            "must build the same problem, and partition and number its mesh alike",
                            group, (double)difference, (double)size));
  PetscCall(CheckAllRanks(ensemble->hdr.comm, PETSC_ERR_ARG_INCOMP, fault));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode EnsembleShareStatus(FathomEnsemble ensemble, MPI_Comm comm, PetscErrorCode status)
{
  PetscReal failed = status != PETSC_SUCCESS;

  PetscFunctionBegin;
  if (!status || status == PETSC_ERR_FILE_WRITE) PetscCall(EnsembleShareReals(ensemble, 0, 1, &failed));
  PetscCall(status);
  PetscCheck(failed == 0, comm, PETSC_ERR_FILE_WRITE, "The first group could not write its files");
  PetscFunctionReturn(PETSC_SUCCESS);
}
