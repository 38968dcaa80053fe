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

  /* The complex eigensolvers have a real work array too. */
  #if PetscDefined(USE_COMPLEX)
    #define REAL_WORK(...) __VA_ARGS__,
  #else
    #define REAL_WORK(...)
  #endif
typedef void Syev(const char *, const char *, In, void *, In, In, In, void *, void *, In, In, In, void *, In,
                  REAL_WORK(void *, In) int *, size_t, size_t);
typedef void Syevd(const char *, const char *, In, void *, In, In, In, void *, void *, In, In, In, void *, In,
                   REAL_WORK(void *, In) int *, In, int *, size_t, size_t);

/* Those of one FathomPrecision */
typedef struct {
  Potrf *potrf, *potri;
  Potrs *potrs;
  Syev  *syev;
  Syevd *syevd;
} Routines;

  #if PetscDefined(USE_COMPLEX)
Potrf                 pzpotrf_, pcpotrf_, pzpotri_, pcpotri_;
Potrs                 pzpotrs_, pcpotrs_;
Syev                  pzheev_, pcheev_;
Syevd                 pzheevd_, pcheevd_;
static const Routines routines[] = {{pzpotrf_, pzpotri_, pzpotrs_, pzheev_, pzheevd_},
                                    {pcpotrf_, pcpotri_, pcpotrs_, pcheev_, pcheevd_}};
  #else
Potrf                 pdpotrf_, pspotrf_, pdpotri_, pspotri_;
Potrs                 pdpotrs_, pspotrs_;
Syev                  pdsyev_, pssyev_;
Syevd                 pdsyevd_, pssyevd_;
static const Routines routines[] = {{pdpotrf_, pdpotri_, pdpotrs_, pdsyev_, pdsyevd_},
                                    {pspotrf_, pspotri_, pspotrs_, pssyev_, pssyevd_}};
  #endif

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
  array->slots[0] =
    Reserve(cyclic, (size_t)cyclic->N * (size_t)CyclicCount(cyclic, cyclic->rank, array->nColumns), CyclicUnit(array));
  return PETSC_SUCCESS;
}

static PetscErrorCode Release(PETSC_UNUSED Cyclic cyclic, CyclicArray *array)
{
  free(array->slots[0]);
  return PETSC_SUCCESS;
}

static void CopyBlock(ScatterMode mode, const CyclicArray *array, CyclicBlock block, char *host)
{
  const size_t size = CyclicUnit(array), bytes = size * (size_t)block.length;

  for (size_t k = 0; bytes && k < (size_t)block.nRuns; k++) {
    char *stored = (char *)array->slots[0] + size * (block.offset + k * block.stride), *run = host + k * bytes;

    memcpy(mode == SCATTER_FORWARD ? stored : run, mode == SCATTER_FORWARD ? run : stored, bytes);
  }
}

static PetscErrorCode Copy(PETSC_UNUSED Cyclic cyclic, const CyclicArray *array, CyclicBlock block, void *host)
{
  CopyBlock(SCATTER_REVERSE, array, block, host);
  return PETSC_SUCCESS;
}

/* One side of an exchange: the bytes that go to, or come from, each rank. */
typedef struct {
  char        *entries;
  PetscMPIInt *counts, *offsets;
} Side;

static PetscErrorCode Exchange(Cyclic cyclic, ScatterMode mode, const CyclicArray *array, const CyclicRound *round,
                               void *buffer)
{
  const PetscMPIInt size    = cyclic->size;
  const PetscBool   forward = mode == SCATTER_FORWARD;
  Side              rows    = {.entries = buffer}, tiles;
  const Side       *from = forward ? &rows : &tiles, *to = forward ? &tiles : &rows;

  PetscFunctionBegin;
  PetscCall(PetscCalloc4(size, &rows.counts, size + 1, &rows.offsets, size, &tiles.counts, size + 1, &tiles.offsets));
  for (int side = 0; side < 2; side++) {
    const Side *s = side ? &tiles : &rows;

    for (PetscMPIInt r = 0; r < size; r++) {
      const CyclicBlock block = CyclicPiece(cyclic, round, side ? r : cyclic->rank, side ? cyclic->rank : r);

      PetscCall(
        PetscMPIIntCast(s->offsets[r] + (PetscInt64)(CyclicEntries(block) * CyclicUnit(array)), &s->offsets[r + 1]));
      s->counts[r] = s->offsets[r + 1] - s->offsets[r];
    }
  }
  PetscCall(PetscMalloc1(tiles.offsets[size] + 1, &tiles.entries));
  for (PetscMPIInt r = 0; !forward && r < size; r++)
    CopyBlock(mode, array, CyclicPiece(cyclic, round, r, cyclic->rank), tiles.entries + tiles.offsets[r]);
  PetscCallMPI(MPI_Alltoallv(from->entries, from->counts, from->offsets, MPI_BYTE, to->entries, to->counts, to->offsets,
                             MPI_BYTE, cyclic->comm));
  for (PetscMPIInt r = 0; forward && r < size; r++)
    CopyBlock(mode, array, CyclicPiece(cyclic, round, r, cyclic->rank), tiles.entries + tiles.offsets[r]);
  PetscCall(PetscFree(tiles.entries));
  PetscCall(PetscFree4(rows.counts, rows.offsets, tiles.counts, tiles.offsets));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Factor(Cyclic cyclic, CyclicArray *A, int *info)
{
  const Descriptor a = Describe(cyclic, cyclic->N);

  PetscFunctionBegin;
  PetscCallBLAS("ppotrf", routines[A->precision].potrf("L", &a.rows, A->slots[0], &one, &one, &a.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Solve(Cyclic cyclic, CyclicArray *L, PetscInt nColumns, CyclicArray *B, int *info)
{
  const Descriptor l = Describe(cyclic, cyclic->N), b = Describe(cyclic, nColumns);

  PetscFunctionBegin;
  PetscCallBLAS("ppotrs", routines[L->precision].potrs("L", &l.rows, &b.columns, L->slots[0], &one, &one, &l.type,
                                                       B->slots[0], &one, &one, &b.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Invert(Cyclic cyclic, CyclicArray *L, int *info)
{
  const Descriptor l = Describe(cyclic, cyclic->N);

  PetscFunctionBegin;
  PetscCallBLAS("ppotri", routines[L->precision].potri("L", &l.rows, L->slots[0], &one, &one, &l.type, info, 1));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* psyevd() always computes the vectors, and psyev() is slow at that. */
static PetscErrorCode Eigensolve(Cyclic cyclic, CyclicArray *A, PetscBool vectors, void *values, int *info)
{
  const Routines  *use = &routines[A->precision];
  const Descriptor a   = Describe(cyclic, cyclic->N);
  const size_t     N = (size_t)cyclic->N, tile = (size_t)cyclic->tile;
  const size_t     share = vectors ? N * (size_t)CyclicCount(cyclic, 0, cyclic->N) : 0;
  /* The query leaves out what the back transformation needs, and overflows unnoticed; this bounds every stage. */
  const size_t panels   = (2 * tile + 10) * N + 4 * tile * tile + 64;
  const size_t nEntries = panels + (PetscDefined(USE_COMPLEX) ? 0 : 2 * share),
               nReals   = PetscDefined(USE_COMPLEX) ? panels + 3 * share : 0,
               nInts    = 7 * N + 8 * (size_t)cyclic->size + 2;
  void     *work = Reserve(cyclic, nEntries, CyclicUnit(A)), *Z = Reserve(cyclic, share, CyclicUnit(A));
  void     *reals = Reserve(cyclic, nReals, SizeOfPrecision(A->precision)), *spent = A->slots[0];
  int      *ints = Reserve(cyclic, nInts, sizeof(int)), failed = cyclic->code;
  const int lengths[] = {(int)nEntries, (int)nReals, (int)nInts};

  PetscFunctionBegin;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &failed, 1, MPI_INT, MPI_MAX, cyclic->comm));
  if (!failed && vectors) {
    PetscCallBLAS("psyevd", use->syevd("V", "L", &a.rows, spent, &one, &one, &a.type, values, Z, &one, &one, &a.type,
                                       work, &lengths[0], REAL_WORK(reals, &lengths[1]) ints, &lengths[2], info, 1, 1));
    A->slots[0] = Z;
    Z           = spent;
  } else if (!failed)
    PetscCallBLAS("psyev", use->syev("N", "L", &a.rows, spent, &one, &one, &a.type, values, Z, &one, &one, &a.type,
                                     work, &lengths[0], REAL_WORK(reals, &lengths[1]) info, 1, 1));
  free(work);
  free(Z);
  free(reals);
  free(ints);
  PetscCallMPI(MPI_Bcast(info, 1, MPI_INT, 0, cyclic->comm));
  PetscFunctionReturn(PETSC_SUCCESS);
}

const CyclicOps *const CyclicOps_ScaLAPACK = &(const CyclicOps){.defaultTile  = 128,
                                                                .maxEigenTile = PETSC_INT_MAX,
                                                                .roundEntries = 1 << 17, /* which stay in the cache */
                                                                .setup        = SetUp,
                                                                .reset        = Reset,
                                                                .allocate     = Allocate,
                                                                .release      = Release,
                                                                .copy         = Copy,
                                                                .exchange     = Exchange,
                                                                .factor       = Factor,
                                                                .solve        = Solve,
                                                                .invert       = Invert,
                                                                .eigensolve   = Eigensolve};
#else
const CyclicOps *const CyclicOps_ScaLAPACK = NULL;
#endif
