/*
  A double-precision PetscSF can move floats but not add them, so it only ever moves entries here: between the ghosts and
  a buffer on the owner with a slot for each copy. Kernels pack that buffer and sum it, in a fixed order.
*/
#include "src/linalg/halo.h"
#include "src/sys/kokkos.hpp"
#include "src/sys/move.h"

struct _n_FathomHalo {
  PetscSF    sf;       /* roots: the slots; leaves: the ghosts. NULL where no rank has a ghost */
  PetscInt   nShared;  /* owned entries that have copies */
  PetscInt  *shared;   /* their indices */
  PetscInt  *slots;    /* entry shared[i] has the slots slots[i] to slots[i + 1] - 1 */
  void      *out, *in; /* the slots of an update and of a sum */
  FathomMove update, sum;
};

static MPI_Datatype Unit(FathomPrecision precision)
{
  return precision == FATHOM_PRECISION_SINGLE ? MPI_FLOAT : MPIU_SCALAR;
}

PetscErrorCode HaloCreate(PetscLayout layout, PetscInt n, const PetscInt ghosts[], FathomHalo *result)
{
  FathomHalo      halo;
  PetscSF         sf;
  const PetscInt *degree;
  PetscInt       *shared, *slots, most;

  PetscFunctionBegin;
  PetscCall(PetscNew(&halo));
  *result = halo;
  PetscCallMPI(MPIU_Allreduce(&n, &most, 1, MPIU_INT, MPI_MAX, layout->comm));
  if (!most) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFCreate(layout->comm, &sf));
  PetscCall(PetscSFSetFromOptions(sf));
  PetscCall(PetscSFSetGraphLayout(sf, layout, n, nullptr, PETSC_OWN_POINTER, ghosts));
  PetscCall(PetscSFComputeDegreeBegin(sf, &degree));
  PetscCall(PetscSFComputeDegreeEnd(sf, &degree));
  for (PetscInt i = 0; i < layout->n; i++) halo->nShared += degree[i] > 0;
  PetscCall(PetscMalloc2(halo->nShared, &shared, halo->nShared + 1, &slots));
  slots[0] = 0;
  for (PetscInt i = 0, k = 0; i < layout->n; i++) {
    if (!degree[i]) continue;
    shared[k]    = i;
    slots[k + 1] = slots[k] + degree[i];
    k++;
  }
  PetscCall(KernelMallocCopy(halo->nShared * sizeof(PetscInt), shared, &halo->shared));
  PetscCall(KernelMallocCopy((halo->nShared + 1) * sizeof(PetscInt), slots, &halo->slots));
  PetscCall(KernelMalloc(slots[halo->nShared] * sizeof(double), &halo->out));
  PetscCall(KernelMalloc(slots[halo->nShared] * sizeof(double), &halo->in));
  PetscCall(PetscFree2(shared, slots));
  PetscCall(PetscSFSetRankOrder(sf, PETSC_TRUE));
  PetscCall(PetscSFGetMultiSF(sf, &halo->sf));
  PetscCall(PetscSFDuplicate(halo->sf, PETSCSF_DUPLICATE_GRAPH, &halo->sf));
  PetscCall(PetscSFSetFromOptions(halo->sf));
  PetscCall(PetscSFDestroy(&sf));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloDestroy(FathomHalo *halo)
{
  PetscFunctionBegin;
  if (!*halo) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(PetscSFDestroy(&(*halo)->sf));
  PetscCall(KernelFree(&(*halo)->shared));
  PetscCall(KernelFree(&(*halo)->slots));
  PetscCall(KernelFree(&(*halo)->out));
  PetscCall(KernelFree(&(*halo)->in));
  PetscCall(PetscFree(*halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class T>
static PetscErrorCode Pack(FathomHalo halo, const T *owned)
{
  const PetscInt *shared = halo->shared, *slots = halo->slots;
  T              *out = static_cast<T *>(halo->out);

  return fathom::For(
    "FathomHaloPack", halo->nShared, KOKKOS_LAMBDA(PetscCount i) {
      for (PetscInt k = slots[i]; k < slots[i + 1]; k++) out[k] = owned[shared[i]];
    });
}

template <class T>
static PetscErrorCode Sum(FathomHalo halo, T *owned)
{
  const PetscInt *shared = halo->shared, *slots = halo->slots;
  const T        *in = static_cast<const T *>(halo->in);

  return fathom::For(
    "FathomHaloSum", halo->nShared, KOKKOS_LAMBDA(PetscCount i) {
      for (PetscInt k = slots[i]; k < slots[i + 1]; k++) owned[shared[i]] += in[k];
    });
}

PetscErrorCode HaloUpdateBegin(FathomHalo halo, FathomPrecision precision, const void *owned, void *ghosts)
{
  PetscFunctionBegin;
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  if (precision == FATHOM_PRECISION_SINGLE) PetscCall(Pack(halo, static_cast<const float *>(owned)));
  else PetscCall(Pack(halo, static_cast<const double *>(owned)));
  PetscCall(MoveBegin(halo->sf, SCATTER_FORWARD, Unit(precision), halo->out, ghosts, &halo->update));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloUpdateEnd(FathomHalo halo, FathomPrecision, void *ghosts)
{
  PetscFunctionBegin;
  if (halo->sf) PetscCall(MoveEnd(&halo->update, ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloSumBegin(FathomHalo halo, FathomPrecision precision, const void *ghosts)
{
  PetscFunctionBegin;
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MoveBegin(halo->sf, SCATTER_REVERSE, Unit(precision), ghosts, halo->in, &halo->sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloSumEnd(FathomHalo halo, FathomPrecision precision, const void *, void *owned)
{
  PetscFunctionBegin;
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MoveEnd(&halo->sum, halo->in));
  if (precision == FATHOM_PRECISION_SINGLE) PetscCall(Sum(halo, static_cast<float *>(owned)));
  else PetscCall(Sum(halo, static_cast<double *>(owned)));
  PetscFunctionReturn(PETSC_SUCCESS);
}
