/* The adjugate of a 2 by 2 or 3 by 3 matrix, once for C and for kernels on packs of cells. */
#pragma once

/* Sets adjugate[dim * dim] and determinant from j[dim * dim], all by rows. */
#define Adjugate(dim, j, adjugate, determinant)                                                                        \
  do {                                                                                                                 \
    if ((dim) == 2) {                                                                                                  \
      (adjugate)[0] = (j)[3];                                                                                          \
      (adjugate)[1] = -(j)[1];                                                                                         \
      (adjugate)[2] = -(j)[2];                                                                                         \
      (adjugate)[3] = (j)[0];                                                                                          \
    } else {                                                                                                           \
      for (int r_ = 0; r_ < 3; r_++) {                                                                                 \
        for (int c_ = 0; c_ < 3; c_++) {                                                                               \
          const int r1_ = (r_ + 1) % 3, r2_ = (r_ + 2) % 3, c1_ = (c_ + 1) % 3, c2_ = (c_ + 2) % 3;                    \
          (adjugate)[c_ * 3 + r_] = (j)[r1_ * 3 + c1_] * (j)[r2_ * 3 + c2_] - (j)[r1_ * 3 + c2_] * (j)[r2_ * 3 + c1_]; \
        }                                                                                                              \
      }                                                                                                                \
    }                                                                                                                  \
    (determinant) = (j)[0] * (adjugate)[0];                                                                            \
    for (int c_ = 1; c_ < (dim); c_++) (determinant) += (j)[c_] * (adjugate)[c_ * (dim)];                              \
  } while (0)
