/* The kernels of KSPFUSEDCG. */
#include "src/ksp/fusedcg.h"
#include "src/sys/sums.hpp"

using namespace fathom;

namespace {

struct Operands {
  const double   *r, *z, *s; /* s is NULL if it is the w that the pass computes */
  double         *w;
  const PetscInt *starts, *columns;
  const double   *values;
};

template <bool all, bool multiplies>
struct Products : Operands {
  static constexpr int count = all ? FUSED_SUMS : FUSED_RR;

  template <class Add>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount i, const Add &add) const
  {
    double wi = multiplies ? 0 : w[i];

    if constexpr (multiplies) {
      for (PetscInt k = starts[i]; k < starts[i + 1]; k++) wi += values[k] * z[columns[k]];
      w[i] = wi;
    }
    const double si = multiplies && !s ? wi : s[i];

    add(FUSED_RZ, r[i] * z[i]);
    add(FUSED_ZW, z[i] * wi);
    add(FUSED_ZS, z[i] * si);
    add(FUSED_ZZ, z[i] * z[i]);
    if constexpr (all) {
      add(FUSED_RR, r[i] * r[i]);
      add(FUSED_RW, r[i] * wi);
      add(FUSED_RS, r[i] * si);
      add(FUSED_WW, wi * wi);
      add(FUSED_WS, wi * si);
      add(FUSED_SS, si * si);
    }
  }
};

template <bool multiplies>
PetscErrorCode SumProducts(PetscInt n, bool all, const Operands &operands, double sums[])
{
  if (all) return Sum("FathomCGSums", n, Products<true, multiplies>{operands}, sums);
  return Sum("FathomCGSums", n, Products<false, multiplies>{operands}, sums);
}

PetscErrorCode Update(PetscInt n, const FathomVecView views[], bool first, bool clear, double alpha, double beta)
{
  const double *r = views[FUSED_R].values, *z = views[FUSED_Z].values;
  double *w = views[FUSED_W].values, *p = views[FUSED_P].values, *s = views[FUSED_S].values, *x = views[FUSED_X].values;
  double *next = views[FUSED_NEXT].values;

  if (first)
    return For(
      "FathomCGUpdate", n, KOKKOS_LAMBDA(PetscCount i) {
        const double direction = z[i], product = w[i];

        p[i] = direction;
        s[i] = product;
        x[i] += alpha * direction;
        next[i] = (r ? r[i] : next[i]) - alpha * product;
        if (clear) w[i] = 0;
      });
  return For(
    "FathomCGUpdate", n, KOKKOS_LAMBDA(PetscCount i) {
      const double direction = z[i] + beta * p[i], product = w[i] + beta * s[i];

      p[i] = direction;
      s[i] = product;
      x[i] += alpha * direction;
      next[i] -= alpha * product;
      if (clear) w[i] = 0;
    });
}

} // namespace

PetscErrorCode KSPFusedCGSum_Internal(Mat A, const Vec vecs[], PetscBool first, PetscBool all, PetscReal sums[])
{
  const int        which[] = {FUSED_R, FUSED_Z, FUSED_W, FUSED_S}, count = first ? 3 : 4;
  FathomVecView    views[4] = {};
  FathomMatPattern pattern  = {};
  FathomMatValues  values   = {};
  PetscInt         n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vecs[FUSED_R], &n));
  for (int k = 0; k < count; k++)
    PetscCall(VecGetView_Internal(vecs[which[k]], A && which[k] == FUSED_W ? FATHOM_WRITE : FATHOM_READ, &views[k]));
  if (A) {
    PetscCall(MatGetPattern_Internal(A, &pattern));
    PetscCall(MatGetValues_Internal(A, pattern.entries, &values));
  }
  const Operands operands = {views[0].values, views[1].values, views[first && !A ? 2 : 3].values,
                             views[2].values, pattern.starts,  pattern.columns,
                             values.values};

  PetscCall(A ? SumProducts<true>(n, all, operands, sums) : SumProducts<false>(n, all, operands, sums));
  PetscCall(PetscLogFlops(2.0 * pattern.entries + 2.0 * n * static_cast<int>(all ? FUSED_SUMS : FUSED_RR)));
  if (A) {
    PetscCall(MatRestoreValues_Internal(&values));
    PetscCall(MatRestorePattern_Internal(&pattern));
  }
  for (int k = 0; k < count; k++) PetscCall(VecRestoreView_Internal(&views[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPFusedCGUpdate_Internal(const Vec vecs[], PetscBool first, PetscBool clear, PetscReal alpha,
                                         PetscReal beta)
{
  const bool         inPlace               = vecs[FUSED_R] == vecs[FUSED_NEXT];
  const FathomAccess update                = first ? FATHOM_WRITE : FATHOM_READ_WRITE;
  const FathomAccess access[FUSED_VECTORS] = {
    FATHOM_READ, FATHOM_READ,       clear ? FATHOM_READ_WRITE : FATHOM_READ,   update,
    update,      FATHOM_READ_WRITE, inPlace ? FATHOM_READ_WRITE : FATHOM_WRITE};
  FathomVecView views[FUSED_VECTORS] = {};
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vecs[FUSED_R], &n));
  for (int k = inPlace; k < FUSED_VECTORS; k++) PetscCall(VecGetView_Internal(vecs[k], access[k], &views[k]));
  PetscCall(Update(n, views, first, clear, alpha, beta));
  for (int k = inPlace; k < FUSED_VECTORS; k++) PetscCall(VecRestoreView_Internal(&views[k]));
  PetscCall(PetscLogFlops(8.0 * n));
  PetscFunctionReturn(PETSC_SUCCESS);
}
