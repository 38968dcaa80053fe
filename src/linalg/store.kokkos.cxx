/* A FathomStore: BLAS on a host, and on a device kernels that get the columns' addresses as arguments. */
#include "src/linalg/store.h"
#include "src/linalg/array.h"
#include "src/sys/team.hpp"
#include <petscblaslapack.h>
#include <vector>

using namespace fathom;

namespace {

/* The columns of a launch, whose arguments must stay below 4 kB. */
constexpr int mostColumns = 128;
/* The teams that share a column in its products */
constexpr PetscCount mostParts = 32;

template <class T = double>
T *Column(const FathomStore *store, PetscInt j)
{
  return PetscSafePointerPlusOffset(static_cast<T *>(store->slabs[j / FATHOM_STORE_SLAB]),
                                    static_cast<size_t>(j % FATHOM_STORE_SLAB) * store->rows);
}

/* BLAS has no products of mixed precision. Several partial sums let the compiler take them as vectors. */
double DotRounded(const FathomStore *store, PetscInt j, const double x[])
{
  constexpr int width       = 16;
  const float  *column      = Column<float>(store, j);
  double        sums[width] = {}, sum = 0;
  PetscInt      i = 0;

  for (; i + width <= store->rows; i += width) {
    for (int k = 0; k < width; k++) sums[k] += column[i + k] * x[i + k];
  }
  for (; i < store->rows; i++) sum += column[i] * x[i];
  for (const double part : sums) sum += part;
  return sum / store->units[j];
}

void AddRounded(const FathomStore *store, PetscInt j, double coefficient, double y[])
{
  const float *column = Column<float>(store, j);
  const double factor = coefficient / store->units[j];

  for (PetscInt i = 0, n = store->rows; i < n; i++) y[i] += factor * column[i];
}

/* How many of the columns [j, end) lie side by side. */
PetscInt Adjacent(PetscInt j, PetscInt end)
{
  return PetscMin(end - j, FATHOM_STORE_SLAB - j % FATHOM_STORE_SLAB);
}

/* y += op(A) x for n packed columns. */
PetscErrorCode Gemv(const char op[], PetscInt rows, PetscInt n, const double A[], const double x[], double y[])
{
  const double       unit = 1;
  const PetscBLASInt one  = 1;
  PetscBLASInt       bm, bn;

  PetscFunctionBegin;
  PetscCall(PetscBLASIntCast(rows, &bm));
  PetscCall(PetscBLASIntCast(n, &bn));
  PetscCallBLAS("BLASgemv", BLASgemv_(op, &bm, &bn, &unit, A, &bm, x, &one, &unit, y, &one));
  PetscFunctionReturn(PETSC_SUCCESS);
}

struct Products {
  const double *columns[mostColumns], *x;
  double       *sums;
  PetscCount    rows, nParts;

  KOKKOS_FUNCTION void operator()(const Team &team, void *) const
  {
    const PetscCount part   = team.league_rank() % nParts;
    const double    *column = columns[team.league_rank() / nParts], *other = x;
    double           sum = 0;

    Kokkos::parallel_reduce(
      Kokkos::TeamThreadRange(team, part * rows / nParts, (part + 1) * rows / nParts),
      [=](PetscCount i, double &own) { own += column[i] * other[i]; }, sum);
    if (!team.team_rank()) sums[team.league_rank()] = sum;
  }
};

/* The host adds the teams' sums in their order, so the result repeats to the last bit. */
PetscErrorCode DotByTeams(FathomStore *store, PetscInt first, PetscInt n, const double extra[], const double x[],
                          double dots[])
{
  const PetscInt      count  = n + (extra ? 1 : 0);
  const PetscCount    nParts = PetscClipInterval(store->rows / 4096, 1, mostParts);
  std::vector<double> sums(count * nParts);
  int                 size = 1;

  PetscFunctionBegin;
  PetscCall(TeamSize(maxTeamSize, &size));
  PetscCall(ScratchReserve(&store->sums, sizeof(double) * mostColumns * nParts * PetscCeilInt(count, mostColumns)));
  for (PetscInt done = 0; done < count; done += mostColumns) {
    const PetscInt width = PetscMin(count - done, mostColumns);
    Products       products{{}, x, static_cast<double *>(store->sums.data) + done * nParts, store->rows, nParts};

    for (PetscInt k = 0; k < width; k++) products.columns[k] = done + k < n ? Column(store, first + done + k) : extra;
    PetscCall(ForTeams<true>("FathomStoreDot", width * nParts, size, 0, products));
  }
  PetscCall(CopyToHost(sums.data(), store->sums.data, sizeof(double) * sums.size()));
  for (size_t k = 0; k < sums.size(); k++) dots[k / nParts] += sums[k];
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Dot(FathomStore *store, PetscInt first, PetscInt n, Vec extra, Vec x, double dots[])
{
  FathomVecView view, other = {};
  PetscBool     kernels = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ReplacesBLAS(&kernels));
  PetscCall(VecGetView_Internal(x, FATHOM_READ, &view));
  if (extra) PetscCall(VecGetView_Internal(extra, FATHOM_READ, &other));
  if (store->rows && kernels && !store->units) PetscCall(DotByTeams(store, first, n, other.values, view.values, dots));
  else if (store->rows) {
    for (PetscInt k = 0; k < n && store->units; k++) dots[k] = DotRounded(store, first + k, view.values);
    for (PetscInt j = first; j < first + n && !store->units; j += Adjacent(j, first + n))
      PetscCall(Gemv("T", store->rows, Adjacent(j, first + n), Column(store, j), view.values, dots + j - first));
    if (extra) PetscCall(Gemv("T", store->rows, 1, other.values, view.values, dots + n));
  }
  if (extra) PetscCall(VecRestoreView_Internal(&other));
  PetscCall(VecRestoreView_Internal(&view));
  PetscFunctionReturn(PETSC_SUCCESS);
}

struct Combination {
  const double *columns[mostColumns], *x;
  double        coefficients[mostColumns], beta, *y;
  PetscCount    rows, height;
  int           n;

  KOKKOS_FUNCTION void operator()(const Team &team, void *) const
  {
    const PetscCount top = team.league_rank() * height, end = PetscMin(top + height, rows);

    for (PetscCount i = top + team.team_rank(); i < end; i += team.team_size()) {
      double sum = x ? beta * x[i] : 0;

      for (int k = 0; k < n; k++) sum += coefficients[k] * columns[k][i];
      y[i] = sum;
    }
  }
};

PetscErrorCode CombineByTeams(const FathomStore *store, PetscInt first, PetscInt n, const double coefficients[],
                              double beta, const double x[], double y[])
{
  int size = 1;

  PetscFunctionBegin;
  PetscCall(TeamSize(maxTeamSize, &size));
  for (PetscInt done = 0; done < n; done += mostColumns) {
    const int   width = static_cast<int>(PetscMin(n - done, mostColumns));
    Combination combination{{}, done ? y : x, {}, done ? 1 : beta, y, store->rows, maxTeamSize, width};

    for (int k = 0; k < width; k++) {
      combination.columns[k]      = Column(store, first + done + k);
      combination.coefficients[k] = coefficients[done + k];
    }
    PetscCall(ForTeams<true>("FathomStoreCombine", PetscCeilInt(store->rows, maxTeamSize), size, 0, combination));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Combine(const FathomStore *store, PetscInt first, PetscInt n, const double coefficients[], double beta,
                       Vec x, Vec y)
{
  FathomVecView in      = {}, out;
  PetscBool     kernels = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ReplacesBLAS(&kernels));
  if (x && x != y) PetscCall(VecGetView_Internal(x, FATHOM_READ, &in));
  PetscCall(VecGetView_Internal(y, x == y ? FATHOM_READ_WRITE : FATHOM_WRITE, &out));
  const double *base = x == y ? out.values : in.values;

  if (kernels && !store->units) PetscCall(CombineByTeams(store, first, n, coefficients, beta, base, out.values));
  else if (store->rows) {
    for (PetscInt i = 0; (x != y || beta != 1) && i < store->rows; i++) out.values[i] = x ? beta * base[i] : 0;
    for (PetscInt k = 0; k < n && store->units; k++) AddRounded(store, first + k, coefficients[k], out.values);
    for (PetscInt j = first; j < first + n && !store->units; j += Adjacent(j, first + n))
      PetscCall(Gemv("N", store->rows, Adjacent(j, first + n), Column(store, j), coefficients + j - first, out.values));
  }
  PetscCall(VecRestoreView_Internal(&out));
  if (x && x != y) PetscCall(VecRestoreView_Internal(&in));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode Set(FathomStore *store, PetscInt j, double scale, Vec x)
{
  PetscBool kernels = PETSC_FALSE;

  PetscFunctionBegin;
  PetscCall(ReplacesBLAS(&kernels));
  const bool rounds =
    store->nSlabs ? store->units != nullptr : store->rounds && !kernels && PetscMemTypeHost(KernelMemType());

  /* Like the Vecs that they replace, the columns count towards no limit. */
  for (; store->nSlabs <= j / FATHOM_STORE_SLAB; store->nSlabs++) {
    PetscCall(PetscRealloc(sizeof(void *) * (store->nSlabs + 1), &store->slabs));
    if (rounds) PetscCall(PetscRealloc(sizeof(PetscReal) * FATHOM_STORE_SLAB * (store->nSlabs + 1), &store->units));
    PetscCall(KernelStage((rounds ? sizeof(float) : sizeof(double)) * FATHOM_STORE_SLAB * store->rows, nullptr,
                          &store->slabs[store->nSlabs]));
  }
  if (rounds) {
    PetscReal size;

    PetscCall(VecNorm(x, NORM_INFINITY, &size));
    store->units[j] = UnitScale(PetscAbsReal(scale) * size);
    PetscCall(ArrayLoadVec(FATHOM_PRECISION_SINGLE, scale * store->units[j], x, Column<float>(store, j)));
  } else PetscCall(ArrayLoadVec(FATHOM_PRECISION_DOUBLE, scale, x, Column(store, j)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

} // namespace

PetscErrorCode StoreReset(FathomStore *store)
{
  PetscFunctionBegin;
  for (PetscInt k = 0; k < store->nSlabs; k++) PetscCall(KernelFree(&store->slabs[k]));
  PetscCall(PetscFree(store->slabs));
  PetscCall(PetscFree(store->units));
  PetscCall(KernelFree(&store->sums.data));
  *store = {};
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StoreSet(FathomStore *store, PetscInt j, PetscReal scale, Vec x)
{
  PetscFunctionBegin;
  if (!store->nSlabs) {
    PetscCall(VecGetLocalSize(x, &store->rows));
    PetscCall(VecIsForHost_Internal(x, &store->onHost));
  }
  CallOn(store->onHost, Set(store, j, scale, x));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StoreDot(FathomStore *store, PetscInt first, PetscInt n, Vec extra, Vec x, PetscReal dots[])
{
  const PetscInt count = n + (extra ? 1 : 0);

  PetscFunctionBegin;
  if (!n) {
    if (extra) PetscCall(VecDot(x, extra, dots));
    PetscFunctionReturn(PETSC_SUCCESS);
  }
  PetscCall(PetscArrayzero(dots, count));
  CallOn(store->onHost, Dot(store, first, n, extra, x, dots));
  PetscCall(PetscLogFlops(2.0 * count * store->rows));
  PetscCallMPI(
    MPIU_Allreduce(MPI_IN_PLACE, dots, count, MPIU_REAL, MPIU_SUM, PetscObjectComm(reinterpret_cast<PetscObject>(x))));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode StoreCombine(const FathomStore *store, PetscInt first, PetscInt n, const PetscReal coefficients[],
                            PetscReal beta, Vec x, Vec y)
{
  PetscFunctionBegin;
  CallOn(store->onHost, Combine(store, first, n, coefficients, beta, x, y));
  PetscCall(PetscLogFlops(2.0 * n * store->rows));
  PetscFunctionReturn(PETSC_SUCCESS);
}
