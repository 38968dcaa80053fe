/*
  With z and y the values and gradients of the state and the parameter, alpha = a . z and beta = b . y:
  r = exp(beta) K z + (1 + x_0) beta sin(alpha) c. The constants are K, a, b and c; they set which parts vanish.
*/
#include <fathom/density.hpp>

using namespace fathom;

template <int dim, int components, int parameters>
struct Coupled : Density {
  static constexpr int nState = components, nParameters = parameters;
  static constexpr int n = nState * (1 + dim), nConstants = n * n + 2 * n + nParameters * (1 + dim);

  template <int count, class F>
  static KOKKOS_FUNCTION auto &Entry(F f[], int k)
  {
    return k < count ? f[k].value : f[(k - count) / dim].grad[(k - count) % dim];
  }

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    const double *K = point.constants, *a = K + n * n, *c = a + n, *b = c + n;
    T             alpha = 0, beta = 0;

    for (int k = 0; k < n; k++) alpha += a[k] * Entry<nState>(u, k);
    for (int k = 0; k < nParameters * (1 + dim); k++) beta += b[k] * Entry<nParameters>(m, k);
    const T scale = exp(beta), source = (1 + point.x[0]) * beta * sin(alpha);
    for (int i = 0; i < n; i++) {
      T sum = 0;

      for (int j = 0; j < n; j++) sum += K[i * n + j] * Entry<nState>(u, j);
      Entry<nState>(r, i) = scale * sum + c[i] * source;
    }
  }
};

template <int dim>
using Scalar = Coupled<dim, 1, 1>;
FATHOM_DENSITY(ScalarDensity, Scalar)

/* A vector in the plane; in space, two species. */
template <int dim>
using Pair = Coupled<dim, 2, 4 - dim>;
FATHOM_DENSITY(PairDensity, Pair)
