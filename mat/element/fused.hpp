/* Whole products for particular kinds of D. */
#pragma once

#include "mat/element/element.h"
#include "src/fem/pack.hpp"

namespace fathom {

/* Whether a term couples one component in three dimensions with itself, through a symmetric GG that it keeps whole. */
inline bool IsScalarDiffusion(const FathomElementTerm *term)
{
  const FathomTensorLayout &D = term->tensor->layout;

  return D.dim == 3 && D.nRows == 1 && D.nColumns == 1 && D.gg >= 0 && D.storage != FATHOM_STORAGE_GENERAL &&
         term->rows.dofs == term->columns.dofs && term->tensor->first < 0;
}

/* Adds factor * A x to y on the scheduled batches first to end - 1, and says so, if the term has a kernel of its own. */
template <class T, bool bundled>
bool TryFusedProduct(const FathomElementTerm *term, bool transpose, PetscInt first, PetscInt end,
                     Dofs<const T, bundled> x, Dofs<T, bundled> y, double factor);

/* The same for a device. */
template <class T, bool bundled>
PetscErrorCode TrySoloProduct(const FathomElementTerm *term, PetscInt first, PetscInt end, Dofs<const T, bundled> x,
                              Dofs<T, bundled> y, double factor, bool *done);

} // namespace fathom
