/*
  A double-precision PetscSF can move floats but not add them, so it only ever moves entries here: between the ghosts and
  a buffer on the owner with a slot for each copy. Kernels pack that buffer and sum it, in a fixed order.
*/
#include "src/linalg/halo.h"
#include "src/linalg/bundle.h"
#include "src/sys/kokkos.hpp"
#include "src/sys/move.h"

struct _n_FathomHalo {
  PetscSF       sf;      /* roots: the slots; leaves: the ghosts. NULL where no rank has a ghost */
  PetscInt      nShared; /* owned entries that have copies */
  PetscInt     *shared;  /* their indices */
  PetscInt     *slots;   /* entry shared[i] has the slots slots[i] to slots[i + 1] - 1 */
  PetscInt      nSlots;
  FathomScratch out, in; /* the slots of an update and of a sum */
  MPI_Datatype  rows[2]; /* of a bundle, in either precision */
  int           summed;  /* the columns of the sum that is in flight */
  FathomMove    update, sum;

  PetscInt    nOwned, nTies;
  FathomTie  *ties;    /* in kernel memory */
  const void *owned;   /* of the update that is in flight */
  int         updated; /* its columns */
};

static MPI_Datatype Unit(FathomHalo halo, FathomPrecision precision, int width)
{
  if (width > 1) return halo->rows[precision];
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
  *result      = halo;
  halo->nOwned = layout->n;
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
  halo->nSlots = slots[halo->nShared];
  for (FathomScratch *buffer : {&halo->out, &halo->in})
    PetscCall(ScratchReserve(buffer, halo->nSlots * sizeof(double)));
  for (const FathomPrecision precision : {FATHOM_PRECISION_SINGLE, FATHOM_PRECISION_DOUBLE}) {
    PetscCallMPI(MPI_Type_contiguous(FATHOM_BUNDLE, Unit(halo, precision, 1), &halo->rows[precision]));
    PetscCallMPI(MPI_Type_commit(&halo->rows[precision]));
  }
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
  for (int k = 0; k < 2 && (*halo)->sf; k++) PetscCallMPI(MPI_Type_free(&(*halo)->rows[k]));
  PetscCall(PetscSFDestroy(&(*halo)->sf));
  PetscCall(KernelFree(&(*halo)->ties));
  PetscCall(KernelFree(&(*halo)->shared));
  PetscCall(KernelFree(&(*halo)->slots));
  PetscCall(KernelFree(&(*halo)->out.data));
  PetscCall(KernelFree(&(*halo)->in.data));
  PetscCall(PetscFree(*halo));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloSetTies(FathomHalo halo, PetscInt n, const FathomTie ties[])
{
  halo->nTies = n;
  return KernelMallocCopy(n * sizeof(FathomTie), ties, &halo->ties);
}

/* What Tie() does: it sets the entries that follow, or hands their sums on to the ghosts or to the owned entries. */
enum class Tying { set, toGhosts, toOwned };

template <class T>
static PetscErrorCode Tie(FathomHalo halo, Tying what, int width, T *owned, T *ghosts)
{
  const FathomTie *ties   = halo->ties;
  const PetscCount nOwned = halo->nOwned;

  return fathom::For(
    "FathomHaloTie", static_cast<PetscCount>(halo->nTies) * width, KOKKOS_LAMBDA(PetscCount k) {
      const FathomTie &tie = ties[k / width];

      for (int a = 0; a < 3; a++) {
        if (!(tie.follow >> a & 1)) continue;
        T &follower = ghosts[(tie.entries[a] - nOwned) * width + k % width];

        if (what == Tying::set) follower = 0;
        for (int b = 0; b < 3; b++) {
          const PetscCount entry  = tie.entries[b];
          const T          weight = static_cast<T>(tie.weights[a][b]);

          if (weight == 0 || (what != Tying::set && (entry < nOwned) != (what == Tying::toOwned))) continue;
          T &leader = entry < nOwned ? owned[entry * width + k % width] : ghosts[(entry - nOwned) * width + k % width];

          if (what == Tying::set) follower += weight * leader;
          else leader += weight * follower;
        }
      }
    });
}

static PetscErrorCode Tie(FathomHalo halo, FathomPrecision precision, Tying what, int width, const void *owned,
                          const void *ghosts)
{
  void *const arrays[] = {const_cast<void *>(owned), const_cast<void *>(ghosts)};

  if (precision == FATHOM_PRECISION_SINGLE)
    return Tie(halo, what, width, static_cast<float *>(arrays[0]), static_cast<float *>(arrays[1]));
  return Tie(halo, what, width, static_cast<double *>(arrays[0]), static_cast<double *>(arrays[1]));
}

template <class T, int width>
static PetscErrorCode Pack(FathomHalo halo, const void *input)
{
  const PetscInt *shared = halo->shared, *slots = halo->slots;
  const T        *owned = static_cast<const T *>(input);
  T              *out   = static_cast<T *>(halo->out.data);

  return fathom::For(
    "FathomHaloPack", halo->nShared, KOKKOS_LAMBDA(PetscCount i) {
      for (PetscCount k = slots[i]; k < slots[i + 1]; k++) {
        T row[width];

        for (int j = 0; j < width; j++) row[j] = owned[static_cast<PetscCount>(shared[i]) * width + j];
        for (int j = 0; j < width; j++) out[k * width + j] = row[j];
      }
    });
}

template <class T, int width>
static PetscErrorCode Sum(FathomHalo halo, void *output)
{
  const PetscInt *shared = halo->shared, *slots = halo->slots;
  const T        *in    = static_cast<const T *>(halo->in.data);
  T              *owned = static_cast<T *>(output);

  return fathom::For(
    "FathomHaloSum", halo->nShared, KOKKOS_LAMBDA(PetscCount i) {
      for (PetscCount k = slots[i]; k < slots[i + 1]; k++) {
        for (int j = 0; j < width; j++) owned[static_cast<PetscCount>(shared[i]) * width + j] += in[k * width + j];
      }
    });
}

template <int width>
static PetscErrorCode BeginUpdate(FathomHalo halo, FathomPrecision precision, const void *owned, void *ghosts)
{
  PetscFunctionBegin;
  halo->owned   = owned;
  halo->updated = width;
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScratchReserve(&halo->out, SizeOfPrecision(precision) * width * halo->nSlots));
  PetscCall((precision == FATHOM_PRECISION_SINGLE ? Pack<float, width> : Pack<double, width>)(halo, owned));
  PetscCall(MoveBegin(halo->sf, SCATTER_FORWARD, Unit(halo, precision, width), halo->out.data, ghosts, &halo->update));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode BeginSum(FathomHalo halo, FathomPrecision precision, int width, void *ghosts)
{
  PetscFunctionBegin;
  halo->summed = width;
  PetscCall(Tie(halo, precision, Tying::toGhosts, width, nullptr, ghosts));
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(ScratchReserve(&halo->in, SizeOfPrecision(precision) * width * halo->nSlots));
  PetscCall(MoveBegin(halo->sf, SCATTER_REVERSE, Unit(halo, precision, width), ghosts, halo->in.data, &halo->sum));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloUpdateBegin(FathomHalo halo, FathomPrecision precision, const void *owned, void *ghosts)
{
  return BeginUpdate<1>(halo, precision, owned, ghosts);
}

PetscErrorCode HaloUpdateBundleBegin(FathomHalo halo, FathomPrecision precision, const void *owned, void *ghosts)
{
  return BeginUpdate<FATHOM_BUNDLE>(halo, precision, owned, ghosts);
}

PetscErrorCode HaloUpdateEnd(FathomHalo halo, FathomPrecision precision, void *ghosts)
{
  PetscFunctionBegin;
  if (halo->sf) PetscCall(MoveEnd(&halo->update, ghosts));
  PetscCall(Tie(halo, precision, Tying::set, halo->updated, halo->owned, ghosts));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode HaloSumBegin(FathomHalo halo, FathomPrecision precision, void *ghosts)
{
  return BeginSum(halo, precision, 1, ghosts);
}

PetscErrorCode HaloSumBundleBegin(FathomHalo halo, FathomPrecision precision, void *ghosts)
{
  return BeginSum(halo, precision, FATHOM_BUNDLE, ghosts);
}

PetscErrorCode HaloSumEnd(FathomHalo halo, FathomPrecision precision, const void *ghosts, void *owned)
{
  const bool single = precision == FATHOM_PRECISION_SINGLE;

  PetscFunctionBegin;
  PetscCall(Tie(halo, precision, Tying::toOwned, halo->summed, owned, ghosts));
  if (!halo->sf) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(MoveEnd(&halo->sum, halo->in.data));
  if (halo->summed == 1) PetscCall((single ? Sum<float, 1> : Sum<double, 1>)(halo, owned));
  else PetscCall((single ? Sum<float, FATHOM_BUNDLE> : Sum<double, FATHOM_BUNDLE>)(halo, owned));
  PetscFunctionReturn(PETSC_SUCCESS);
}
