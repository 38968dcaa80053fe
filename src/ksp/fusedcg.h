/* The two passes of an iteration of KSPFUSEDCG over its vectors. */
#pragma once

#include "src/linalg/aij.h"

/* The residual r, z = B r and w = A z; the last direction p and s = A p; the solution x, and the next residual. */
enum { FUSED_R, FUSED_Z, FUSED_W, FUSED_P, FUSED_S, FUSED_X, FUSED_NEXT, FUSED_VECTORS };

/* Their inner products. From RR on they give the norm of the next residual. */
enum { FUSED_RZ, FUSED_ZW, FUSED_ZS, FUSED_ZZ, FUSED_RR, FUSED_RW, FUSED_RS, FUSED_WW, FUSED_WS, FUSED_SS, FUSED_SUMS };

/*
  This rank's share of the products up to ZZ, or of `all`. There is no s in the `first` iteration. Given a sequential AIJ
  matrix, the same pass computes w.
*/
FATHOM_INTERN PetscErrorCode KSPFusedCGSum_Internal(Mat A, const Vec vecs[], PetscBool first, PetscBool all,
                                                    PetscReal sums[]);
/*
  p = z + beta p, s = w + beta s, x += alpha p, next = r - alpha s.
  Only if `first` may `next` differ from r. With `clear`, w is left zero.
*/
FATHOM_INTERN PetscErrorCode KSPFusedCGUpdate_Internal(const Vec vecs[], PetscBool first, PetscBool clear,
                                                       PetscReal alpha, PetscReal beta);
