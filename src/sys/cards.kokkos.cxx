/* Gives a rank its card, finds out which it has, and describes it. */
#include "src/sys/cards.h"
#include "src/sys/kokkos.hpp"
#include <fathom/device.h>
#include <fathom/kernels.h>

namespace {

/* Both are empty on a host. */
struct Card {
  char name[256], address[32];
};

PetscErrorCode GetCard(Card *card)
{
  PetscFunctionBegin;
  *card = Card{};
  PetscCall(FathomKokkosInitialize());
#if defined(KOKKOS_ENABLE_CUDA)
  const int      id = fathom::Execution().cuda_device();
  cudaDeviceProp properties;

  PetscCheck(cudaGetDeviceProperties(&properties, id) == cudaSuccess &&
               cudaDeviceGetPCIBusId(card->address, sizeof(card->address), id) == cudaSuccess,
             PETSC_COMM_SELF, PETSC_ERR_GPU, "CUDA does not describe card %d", id);
  PetscCall(PetscStrncpy(card->name, properties.name, sizeof(card->name)));
#elif defined(KOKKOS_ENABLE_HIP)
  const int       id = fathom::Execution().hip_device();
  hipDeviceProp_t properties;

  PetscCheck(hipGetDeviceProperties(&properties, id) == hipSuccess &&
               hipDeviceGetPCIBusId(card->address, sizeof(card->address), id) == hipSuccess,
             PETSC_COMM_SELF, PETSC_ERR_GPU, "HIP does not describe card %d", id);
  PetscCall(PetscStrncpy(card->name, properties.name, sizeof(card->name)));
#endif
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode ViewCards(MPI_Comm comm, PetscViewer viewer)
{
  Card        card;
  PetscMPIInt sharers = 0;
  PetscBool   aware   = PETSC_TRUE;

  PetscFunctionBegin;
  PetscCall(GetCard(&card));
  PetscCall(CardsCountSharers(comm, &sharers));
  if (!sharers) PetscCall(PetscViewerASCIIPrintf(viewer, "no card: this Kokkos was built for the host\n"));
  else if (sharers == 1) PetscCall(PetscViewerASCIIPrintf(viewer, "%s, one for each rank\n", card.name));
  else PetscCall(PetscViewerASCIIPrintf(viewer, "%s, shared by up to %d ranks\n", card.name, sharers));
  PetscCall(PetscOptionsGetBool(nullptr, nullptr, "-use_gpu_aware_mpi", &aware, nullptr));
  if (!SharesMemoryWithPETSc())
    PetscCall(PetscViewerASCIIPrintf(
      viewer, "PETSc cannot reach the kernels' memory: vectors, matrices and messages are copied\n"));
  else if (sharers)
    PetscCall(PetscViewerASCIIPrintf(viewer, "messages go %s\n", aware ? "to a GPU-aware MPI" : "through the host"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

#if PetscDefined(HAVE_CUDA) && defined(KOKKOS_ENABLE_CUDA)
  #define CountCards cudaGetDeviceCount
#elif PetscDefined(HAVE_HIP) && defined(KOKKOS_ENABLE_HIP)
  #define CountCards hipGetDeviceCount
#endif

#ifdef CountCards
/* PetscInitialize() settles on a card, and a program calls nothing of Fathom's before it. */
__attribute__((constructor)) void ChooseCard()
{
  (void)CardsChoose([] {
    int n = 0;

    return CountCards(&n) ? 0 : n;
  });
}
#endif

} // namespace

PetscErrorCode CardsCountSharers(MPI_Comm comm, PetscMPIInt *most)
{
  Card        own, *all;
  MPI_Comm    node;
  PetscMPIInt size;

  PetscFunctionBegin;
  PetscCall(GetCard(&own));
  PetscCallMPI(MPI_Comm_split_type(comm, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node));
  PetscCallMPI(MPI_Comm_size(node, &size));
  PetscCall(PetscMalloc1(size, &all));
  PetscCallMPI(MPI_Allgather(&own, sizeof(Card), MPI_BYTE, all, sizeof(Card), MPI_BYTE, node));
  *most = 0;
  for (PetscMPIInt r = 0; r < size; r++) *most += own.address[0] && !strcmp(all[r].address, own.address);
  PetscCall(PetscFree(all));
  PetscCallMPI(MPI_Comm_free(&node));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, most, 1, MPI_INT, MPI_MAX, comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/*@
  FathomDeviceView - Prints where the kernels run, how the ranks share the cards, and the memory that the kernels hold

  Collective

  Input Parameter:
. viewer - an ASCII viewer

  Level: intermediate

.seealso: `FathomKernelsView()`, `FathomMemoryGetUsage()`, `FathomStudyView()`
@*/
PetscErrorCode FathomDeviceView(PetscViewer viewer)
{
  const PetscObject object = reinterpret_cast<PetscObject>(viewer);
  PetscLogDouble    bytes[2], limit;
  PetscBool         ascii;

  PetscFunctionBegin;
  PetscValidHeaderSpecific(viewer, PETSC_VIEWER_CLASSID, 1);
  PetscCall(PetscObjectTypeCompare(object, PETSCVIEWERASCII, &ascii));
  if (!ascii) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCall(FathomKernelsView(viewer));
  PetscCall(ViewCards(object->comm, viewer));
  PetscCall(FathomMemoryGetUsage(&bytes[0], &bytes[1]));
  PetscCall(FathomMemoryGetLimit(&limit));
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, bytes, 2, MPI_DOUBLE, MPI_MAX, object->comm));
  PetscCall(PetscViewerASCIIPrintf(viewer, "kernel memory of the fullest rank: %.1f MiB, at most %.1f\n",
                                   bytes[0] / 0x1p20, bytes[1] / 0x1p20));
  if (limit > 0) PetscCall(PetscViewerASCIIPrintf(viewer, "its limit: %.1f MiB\n", limit / 0x1p20));
  PetscFunctionReturn(PETSC_SUCCESS);
}
