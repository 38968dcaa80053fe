/* The test double's cuSOLVERMg: it collects a matrix from the devices, calls LAPACK, and deals the result out again. */
#if defined(FATHOM_HAVE_CUSOLVERMG)
  #include "double.h"
  #include "lapack.h"

struct cusolverMgContext {
  int n, devices[16];
};

typedef struct {
  int64_t                  rows, columns, tile;
  cudaDataType             type;
  struct cusolverMgContext grid;
} Descriptor;

  #define MayFail()                                                                                                    \
    do {                                                                                                               \
      if (DoubleFails(__func__)) return CUSOLVER_STATUS_INTERNAL_ERROR;                                                \
    } while (0)

static void *Create(size_t bytes)
{
  DoubleAlive++;
  return calloc(1, bytes);
}

static cusolverStatus_t Destroy(void *object)
{
  Require(object);
  free(object);
  DoubleAlive--;
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverMgCreate(cusolverMgHandle_t *handle)
{
  MayFail();
  *handle = Create(sizeof(**handle));
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverMgDestroy(cusolverMgHandle_t handle)
{
  return Destroy(handle);
}

cusolverStatus_t cusolverMgDeviceSelect(cusolverMgHandle_t handle, int n, int devices[])
{
  MayFail();
  Require(n > 0 && n <= 16);
  handle->n = n;
  memcpy(handle->devices, devices, (size_t)n * sizeof(int));
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverMgCreateDeviceGrid(cudaLibMgGrid_t *grid, int32_t rows, int32_t columns,
                                            const int32_t devices[], cusolverMgGridMapping_t mapping)
{
  Require(rows == 1 && mapping == CUDALIBMG_GRID_MAPPING_COL_MAJOR);
  *grid = Create(sizeof(struct cusolverMgContext));
  return cusolverMgDeviceSelect(*grid, columns, (int *)devices);
}

cusolverStatus_t cusolverMgDestroyGrid(cudaLibMgGrid_t grid)
{
  return Destroy(grid);
}

cusolverStatus_t cusolverMgCreateMatrixDesc(cudaLibMgMatrixDesc_t *descriptor, int64_t rows, int64_t columns,
                                            int64_t rowBlock, int64_t columnBlock, cudaDataType type,
                                            const cudaLibMgGrid_t grid)
{
  MayFail();
  Require(rows > 0 && rowBlock == rows && columnBlock > 0);
  Require(PetscDefined(USE_COMPLEX) ? type == CUDA_C_32F || type == CUDA_C_64F
                                    : type == CUDA_R_32F || type == CUDA_R_64F);
  *descriptor                = Create(sizeof(Descriptor));
  *(Descriptor *)*descriptor = (Descriptor){rows, columns, columnBlock, type, *(cusolverMgHandle_t)grid};
  return CUSOLVER_STATUS_SUCCESS;
}

cusolverStatus_t cusolverMgDestroyMatrixDesc(cudaLibMgMatrixDesc_t descriptor)
{
  return Destroy(descriptor);
}

static PetscBool IsSingle(const Descriptor *d)
{
  return d->type == CUDA_R_32F || d->type == CUDA_C_32F;
}

static size_t SizeOf(const Descriptor *d)
{
  return sizeof(PetscScalar) / (IsSingle(d) ? 2 : 1);
}

/* Deals the tiles out one by one, apart from the formulas of the back end. */
static void Move(const Descriptor *d, void *parts[], PetscScalar whole[], PetscBool collect)
{
  const size_t bytes = (size_t)d->rows * SizeOf(d), nReals = (size_t)d->rows * sizeof(PetscScalar) / sizeof(double);
  size_t       used[16] = {0};
  double      *reals    = (double *)whole;
  int          p        = 0;

  for (int64_t j = 0; j < d->columns; j++, reals += nReals) {
    void *column = DoubleReach(d->grid.devices[p], (char *)parts[p] + used[p], bytes);

    for (size_t i = 0; i < nReals; i++) {
      if (collect) reals[i] = IsSingle(d) ? ((float *)column)[i] : ((double *)column)[i];
      else if (IsSingle(d)) ((float *)column)[i] = (float)reals[i];
      else ((double *)column)[i] = reals[i];
    }
    used[p] += bytes;
    if ((j + 1) % d->tile == 0) p = (p + 1) % d->grid.n;
  }
}

static PetscScalar *Collect(const Descriptor *d, void *parts[])
{
  PetscScalar *whole = malloc((size_t)(d->rows * d->columns) * sizeof(PetscScalar));

  Move(d, parts, whole, PETSC_TRUE);
  return whole;
}

/* Of a triangular result, the other half is spoilt. */
static cusolverStatus_t Deal(const Descriptor *d, void *parts[], PetscScalar whole[], PetscBool triangular)
{
  for (int64_t j = 0; triangular && j < d->columns; j++) {
    for (int64_t i = 0; i < j; i++) whole[i + j * d->rows] = NAN;
  }
  Move(d, parts, whole, PETSC_FALSE);
  free(whole);
  return CUSOLVER_STATUS_SUCCESS;
}

/* Each routine asks for another length. */
static cusolverStatus_t Query(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N, int IA, int JA,
                              const Descriptor *d, cudaDataType type, int routine, int64_t *length)
{
  Require(uplo == CUBLAS_FILL_MODE_LOWER && IA == 1 && JA == 1);
  Require(N == d->rows && N == d->columns && type == d->type);
  Require(!memcmp(handle, &d->grid, sizeof(*handle)));
  *length = routine * (N * d->tile + 100);
  return CUSOLVER_STATUS_SUCCESS;
}

static void CheckWork(const Descriptor *d, void *work[], int64_t length, int64_t needed)
{
  Require(length >= needed);
  for (int p = 0; p < d->grid.n; p++) {
    const int device = d->grid.devices[p];

    memset(DoubleReach(device, work[p], (size_t)length * SizeOf(d)), 0xff, (size_t)length * SizeOf(d));
    for (int q = 0; q < d->grid.n; q++)
      Require(q == p || (device - d->grid.devices[q]) % 2 || DoubleHasPeer(device, d->grid.devices[q]));
  }
}

cusolverStatus_t cusolverMgPotrf_bufferSize(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N,
                                            PETSC_UNUSED void *A[], int IA, int JA, cudaLibMgMatrixDesc_t a,
                                            cudaDataType type, int64_t *length)
{
  MayFail();
  return Query(handle, uplo, N, IA, JA, a, type, 1, length);
}

cusolverStatus_t cusolverMgPotrf(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N, void *A[], int IA, int JA,
                                 cudaLibMgMatrixDesc_t a, cudaDataType type, void *work[], int64_t length, int *info)
{
  PetscBLASInt n = N, result;
  int64_t      needed;
  PetscScalar *whole;

  MayFail();
  (void)cusolverMgPotrf_bufferSize(handle, uplo, N, A, IA, JA, a, type, &needed);
  CheckWork(a, work, length, needed);
  whole = Collect(a, A);
  LAPACKpotrf_("L", &n, whole, &n, &result);
  *info = (int)result;
  return Deal(a, A, whole, PETSC_TRUE);
}

cusolverStatus_t cusolverMgPotrs_bufferSize(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N, int nRHS,
                                            PETSC_UNUSED void *A[], int IA, int JA, cudaLibMgMatrixDesc_t a,
                                            PETSC_UNUSED void *B[], int IB, int JB, cudaLibMgMatrixDesc_t b,
                                            cudaDataType type, int64_t *length)
{
  const Descriptor *d = b;

  Require(nRHS <= 256 && d->tile == nRHS);
  Require(IB == 1 && JB == 1 && d->rows == N && d->columns == nRHS && d->type == type);
  return Query(handle, uplo, N, IA, JA, a, type, 2, length);
}

cusolverStatus_t cusolverMgPotrs(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N, int nRHS, void *A[], int IA,
                                 int JA, cudaLibMgMatrixDesc_t a, void *B[], int IB, int JB, cudaLibMgMatrixDesc_t b,
                                 cudaDataType type, void *work[], int64_t length, int *info)
{
  PetscBLASInt n = N, m = nRHS, result;
  int64_t      needed;
  PetscScalar *L, *X;

  MayFail();
  (void)cusolverMgPotrs_bufferSize(handle, uplo, N, nRHS, A, IA, JA, a, B, IB, JB, b, type, &needed);
  CheckWork(a, work, length, needed);
  DoubleCount("DoubleSolve", 1);
  L = Collect(a, A);
  X = Collect(b, B);
  LAPACKpotrs_("L", &n, &m, L, &n, X, &n, &result);
  free(L);
  *info = (int)result;
  return Deal(b, B, X, PETSC_FALSE);
}

cusolverStatus_t cusolverMgPotri_bufferSize(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N,
                                            PETSC_UNUSED void *A[], int IA, int JA, cudaLibMgMatrixDesc_t a,
                                            cudaDataType type, int64_t *length)
{
  return Query(handle, uplo, N, IA, JA, a, type, 3, length);
}

cusolverStatus_t cusolverMgPotri(cusolverMgHandle_t handle, cublasFillMode_t uplo, int N, void *A[], int IA, int JA,
                                 cudaLibMgMatrixDesc_t a, cudaDataType type, void *work[], int64_t length, int *info)
{
  PetscBLASInt n = N, result;
  int64_t      needed;
  PetscScalar *whole;

  MayFail();
  (void)cusolverMgPotri_bufferSize(handle, uplo, N, A, IA, JA, a, type, &needed);
  CheckWork(a, work, length, needed);
  whole = Collect(a, A);
  LAPACKpotri_("L", &n, whole, &n, &result);
  *info = (int)result;
  return Deal(a, A, whole, PETSC_TRUE);
}

cusolverStatus_t cusolverMgSyevd_bufferSize(cusolverMgHandle_t handle, PETSC_UNUSED cusolverEigMode_t job,
                                            cublasFillMode_t uplo, int N, PETSC_UNUSED void *A[], int IA, int JA,
                                            cudaLibMgMatrixDesc_t a, void *values, cudaDataType valueType,
                                            cudaDataType type, int64_t *length)
{
  Require(values && valueType == (IsSingle(a) ? CUDA_R_32F : CUDA_R_64F) && ((Descriptor *)a)->tile <= 1024);
  return Query(handle, uplo, N, IA, JA, a, type, 4, length);
}

cusolverStatus_t cusolverMgSyevd(cusolverMgHandle_t handle, cusolverEigMode_t job, cublasFillMode_t uplo, int N,
                                 void *A[], int IA, int JA, cudaLibMgMatrixDesc_t a, void *values,
                                 cudaDataType valueType, cudaDataType type, void *work[], int64_t length, int *info)
{
  PetscBLASInt result;
  int64_t      needed;
  PetscScalar *whole;
  double      *found;

  MayFail();
  (void)cusolverMgSyevd_bufferSize(handle, job, uplo, N, A, IA, JA, a, values, valueType, type, &needed);
  CheckWork(a, work, length, needed);
  whole  = Collect(a, A);
  found  = malloc((size_t)N * sizeof(double));
  result = LapackEigensolve(job == CUSOLVER_EIG_MODE_VECTOR ? "V" : "N", N, whole, found);
  for (int i = 0; i < N; i++) {
    if (IsSingle(a)) ((float *)values)[i] = (float)found[i];
    else ((double *)values)[i] = found[i];
  }
  free(found);
  *info = DoubleFails("convergence") ? 1 : (int)result;
  return Deal(a, A, whole, PETSC_FALSE);
}
#endif
