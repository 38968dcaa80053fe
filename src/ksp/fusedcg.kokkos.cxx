/* The kernels of KSPFUSEDCG. */
#include "src/ksp/fusedcg.h"
#include "src/sys/sums.hpp"

using namespace fathom;

namespace {

template <bool all>
struct Products {
  static constexpr int count = all ? FUSED_SUMS : FUSED_RR;

  const double *r, *z, *w, *s;

  template <class Add>
  KOKKOS_FORCEINLINE_FUNCTION void operator()(PetscCount i, const Add &add) const
  {
    add(FUSED_RZ, r[i] * z[i]);
    add(FUSED_ZW, z[i] * w[i]);
    add(FUSED_ZS, z[i] * s[i]);
    add(FUSED_ZZ, z[i] * z[i]);
    if constexpr (all) {
      add(FUSED_RR, r[i] * r[i]);
      add(FUSED_RW, r[i] * w[i]);
      add(FUSED_RS, r[i] * s[i]);
      add(FUSED_WW, w[i] * w[i]);
      add(FUSED_WS, w[i] * s[i]);
      add(FUSED_SS, s[i] * s[i]);
    }
  }
};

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

PetscErrorCode KSPFusedCGSum_Private(const Vec vecs[], PetscBool first, PetscBool all, PetscReal sums[])
{
  const int     which[] = {FUSED_R, FUSED_Z, FUSED_W, first ? FUSED_W : FUSED_S};
  FathomVecView views[4];
  PetscInt      n;

  PetscFunctionBegin;
  PetscCall(VecGetLocalSize(vecs[FUSED_R], &n));
  for (int k = 0; k < 4; k++) PetscCall(FathomVecGetView(vecs[which[k]], FATHOM_READ, &views[k]));
  const double *r = views[0].values, *z = views[1].values, *w = views[2].values, *s = views[3].values;

  if (all) PetscCall(Sum("FathomCGSums", n, Products<true>{r, z, w, s}, sums));
  else PetscCall(Sum("FathomCGSums", n, Products<false>{r, z, w, s}, sums));
  for (FathomVecView &view : views) PetscCall(FathomVecRestoreView(&view));
  PetscCall(PetscLogFlops(2.0 * n * (all ? FUSED_SUMS : FUSED_RR)));
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscErrorCode KSPFusedCGUpdate_Private(const Vec vecs[], PetscBool first, PetscBool clear, PetscReal alpha,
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
  for (int k = inPlace; k < FUSED_VECTORS; k++) PetscCall(FathomVecGetView(vecs[k], access[k], &views[k]));
  PetscCall(Update(n, views, first, clear, alpha, beta));
  for (int k = inPlace; k < FUSED_VECTORS; k++) PetscCall(FathomVecRestoreView(&views[k]));
  PetscCall(PetscLogFlops(8.0 * n));
  PetscFunctionReturn(PETSC_SUCCESS);
}
