/* What the densities of incompressible flow share. */
#pragma once

#include <fathom/density.hpp>

namespace fathom {

template <int dim>
struct Flow : Density {
  static constexpr int    nState       = dim + 1;
  static constexpr Layout fields[]     = {{"velocity", dim}, {"pressure", 1, -1}};
  static constexpr bool   displacement = true;

  /* The balances of momentum and of mass. */
  template <class T>
  static KOKKOS_FORCEINLINE_FUNCTION void Balance(const T &viscosity, const Field<T, dim> u[], Field<T, dim> r[])
  {
    for (int i = 0; i < dim; i++) {
      r[i].grad[i] = 2 * viscosity * u[i].grad[i] - u[dim].value;
      for (int j = 0; j < i; j++) r[i].grad[j] = r[j].grad[i] = viscosity * (u[i].grad[j] + u[j].grad[i]);
      r[dim].value -= u[i].grad[i];
    }
  }
};

} // namespace fathom
