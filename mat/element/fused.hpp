/* Whole products for particular kinds of D. */
#pragma once

#include "mat/element/element.h"
#include "src/fem/pack.hpp"

namespace fathom {

/* Adds factor * A x to y on the scheduled batches first to end - 1, and says so, if the term has a kernel of its own. */
template <class T, bool bundled>
bool TryFusedProduct(const FathomElementTerm *term, bool transpose, PetscInt first, PetscInt end,
                     Dofs<const T, bundled> x, Dofs<T, bundled> y, double factor);

} // namespace fathom
