/* MATSOLVERCYCLIC: the back end on hosts. The layout is ScaLAPACK's on a grid of one row, with square blocks. */
#include "mat/cyclic/cyclic.h"

#if defined(FATHOM_HAVE_SCALAPACK)
  #include <petscblaslapack.h>
  #include <sys/mman.h>

/* ScaLAPACK installs no header. The last arguments are the lengths of Fortran's strings. */
int  Csys2blacs_handle(MPI_Comm);
void Cfree_blacs_system_handle(int);
void Cblacs_gridinit(int *, const char *, int, int);
void Cblacs_gridexit(int);

typedef const int *In;
typedef void       Potrf(const char *, In, void *, In, In, In, int *, size_t);
typedef void       Potrs(const char *, In, In, void *, In, In, In, void *, In, In, In, int *, size_t);
Potrf              pspotrf_, pdpotrf_, pdpotri_;
Potrs              pspotrs_, pdpotrs_;
void pdsyev_(const char *, const char *, In, void *, In, In, In, double *, void *, In, In, In, double *, In, int *,
             size_t, size_t);
void pdsyevd_(const char *, const char *, In, void *, In, In, In, double *, void *, In, In, In, double *, In, int *, In,
              int *, size_t, size_t);

static const int one = 1;

typedef struct {
  int type, context, rows, columns, rowBlock, columnBlock, firstRow, firstColumn, leading;
} Descriptor;

static Descriptor Describe(Cyclic cyclic, PetscInt nColumns)
{
  const int N = (int)cyclic->N, tile = (int)cyclic->tile;

  return (Descriptor){1, *(int *)cyclic->data, N, (int)nColumns, tile, tile, 0, 0, N};
}

static PetscErrorCode SetUp(Cyclic cyclic)
{
  const int system = Csys2blacs_handle(cyclic->comm);
  int      *context;

  PetscFunctionBegin;
  PetscCall(PetscNew(&context));
  *context = system;
  Cblacs_gridinit(context, "R", 1, cyclic->size);
  Cfree_blacs_system_handle(system); /* at once, as all grids on a communicator would share it */
  cyclic->data     = context;
  cyclic->nDevices = 0;
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Reset(Cyclic cyclic)
{
  PetscFunctionBegin;
  Cblacs_gridexit(*(int *)cyclic->data);
  PetscCall(PetscFree(cyclic->data));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Not PetscMalloc(), whose error on one rank would leave the others waiting. */
static void *Reserve(Cyclic cyclic, size_t n, size_t size)
{
  const size_t hugePage = (size_t)2 << 20, bytes = PetscMax(n, 1) * size;
  void        *memory = NULL;

  if (n > INT_MAX)
    CyclicFail(cyclic, PETSC_ERR_SUP,
               "ScaLAPACK indexes at most %d entries on a rank, and this problem needs %zu; use more ranks", INT_MAX,
               n);
  else if (posix_memalign(&memory, bytes < hugePage ? 64 : hugePage, bytes))
    CyclicFail(cyclic, PETSC_ERR_MEM, "Rank %d cannot get %zu bytes for the cyclic solver", cyclic->rank, bytes);
  /* With small pages, touching the memory for the first time would cost more than the redistribution. */
  else if (bytes >= hugePage) (void)madvise(memory, bytes, MADV_HUGEPAGE);
  return memory;
}

static PetscErrorCode Allocate(Cyclic cyclic, CyclicArray *array)
{
  array->slots[0] = Reserve(cyclic, (size_t)cyclic->N * (size_t)CyclicCount(cyclic, cyclic->rank, array->nColumns),
                            FathomSizeOf(array->precision));
  return PETSC_SUCCESS;
}

static PetscErrorCode Release(PETSC_UNUSED Cyclic cyclic, CyclicArray *array)
{
  free(array->slots[0]);
  return PETSC_SUCCESS;
}

static PetscErrorCode Copy(PETSC_UNUSED Cyclic cyclic, ScatterMode mode, const CyclicArray *array, CyclicBlock block,
                           void *host)
{
  const size_t size = FathomSizeOf(array->precision), bytes = size * (size_t)block.length;

  for (size_t k = 0; k < (size_t)block.nRuns; k++) {
    char *stored = (char *)array->slots[0] + size * (block.offset + k * block.stride), *run = (char *)host + k * bytes;

    memcpy(mode == SCATTER_FORWARD ? stored : run, mode == SCATTER_FORWARD ? run : stored, bytes);
  }
  return PETSC_SUCCESS;
}

static PetscErrorCode Factor(Cyclic cyclic, CyclicArray *A, int *info)
{
  const Descriptor a     = Describe(cyclic, cyclic->N);
  Potrf           *potrf = A->precision == FATHOM_PRECISION_SINGLE ? pspotrf_ : pdpotrf_;

  PetscFunctionBegin;
  PetscCallBLAS("ppotrf", potrf("L", &a.rows, A->slots[0], &one, &one, &a.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Cyclic cyclic, CyclicArray *L, PetscInt nColumns, CyclicArray *B, int *info)
{
  const Descriptor l = Describe(cyclic, cyclic->N), b = Describe(cyclic, nColumns);
  Potrs           *potrs = L->precision == FATHOM_PRECISION_SINGLE ? pspotrs_ : pdpotrs_;

  PetscFunctionBegin;
  PetscCallBLAS("ppotrs", potrs("L", &l.rows, &b.columns, L->slots[0], &one, &one, &l.type, B->slots[0], &one, &one,
                                &b.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(Cyclic cyclic, CyclicArray *L, int *info)
{
  const Descriptor l = Describe(cyclic, cyclic->N);

  PetscFunctionBegin;
  PetscCallBLAS("pdpotri", pdpotri_("L", &l.rows, L->slots[0], &one, &one, &l.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* pdsyevd() always computes the vectors, and pdsyev() is slow at that. */
static PetscErrorCode Eigensolve(Cyclic cyclic, CyclicArray *A, PetscBool vectors, PetscReal values[], int *info)
{
  const Descriptor a = Describe(cyclic, cyclic->N);
  const size_t     N = (size_t)cyclic->N, tile = (size_t)cyclic->tile;
  const size_t     share = vectors ? N * (size_t)CyclicCount(cyclic, 0, cyclic->N) : 0;
  /* The query leaves out what the back transformation needs, and overflows unnoticed; this bounds every stage. */
  const size_t nReals = 2 * share + (2 * tile + 10) * N + 4 * tile * tile + 64,
               nInts  = 7 * N + 8 * (size_t)cyclic->size + 2;
  double   *work = Reserve(cyclic, nReals, sizeof(double)), *Z = Reserve(cyclic, share, sizeof(double));
  int      *ints = Reserve(cyclic, nInts, sizeof(int)), failed = cyclic->code;
  const int lengths[] = {(int)nReals, (int)nInts};

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, cyclic->comm));
  if (!failed && vectors) {
    double *spent = A->slots[0];

    PetscCallBLAS("pdsyevd", pdsyevd_("V", "L", &a.rows, spent, &one, &one, &a.type, values, Z, &one, &one, &a.type,
                                      work, &lengths[0], ints, &lengths[1], info, 1, 1));
    A->slots[0] = Z;
    Z           = spent;
  } else if (!failed)
    PetscCallBLAS("pdsyev", pdsyev_("N", "L", &a.rows, A->slots[0], &one, &one, &a.type, values, Z, &one, &one, &a.type,
                                    work, &lengths[0], info, 1, 1));
  free(work);
  free(Z);
  free(ints);
  /* Each rank finds the values for itself, and callers branch on them. */
  PetscCallMPI(MPI_Bcast(values, a.rows, MPIU_REAL, 0, cyclic->comm));
  PetscCallMPI(MPI_Bcast(info, 1, MPI_INT, 0, cyclic->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const CyclicOps *const CyclicOps_ScaLAPACK = &(const CyclicOps){.defaultTile  = 128,
                                                                .maxEigenTile = PETSC_INT_MAX,
                                                                .spreadsRHS   = PETSC_TRUE,
                                                                .setup        = SetUp,
                                                                .reset        = Reset,
                                                                .allocate     = Allocate,
                                                                .release      = Release,
                                                                .copy         = Copy,
                                                                .factor       = Factor,
                                                                .solve        = Solve,
                                                                .invert       = Invert,
                                                                .eigensolve   = Eigensolve};
#else
const CyclicOps *const CyclicOps_ScaLAPACK = NULL;
#endif
