/*
  Writes a PDE as its weak residual at one quadrature point. All derivatives follow by automatic differentiation.

    template <int dim>
    struct Diffusion : fathom::Density {
      template <class T>
      static KOKKOS_FUNCTION void Residual(const fathom::Point<dim> &point, const fathom::Field<T, dim> u[],
                                           const fathom::Field<T, dim> m[], fathom::Field<T, dim> r[])
      {
        for (int d = 0; d < dim; d++) r[0].grad[d] = exp(m[0].value) * u[0].grad[d];
      }
    };
    FATHOM_DENSITY(MyDiffusion, Diffusion)

  The weak residual is the integral of the sum over c of r[c].value p[c] + r[c].grad . grad p[c]; r starts as zero.
  C code declares `FathomDensityFn MyDiffusion;` and passes it to FathomFormSetDensity().

  An equation in time takes the state's rate after u, and one of second order its acceleration after that. A density that reads the time takes a TimedPoint.

  A function Interior(), with the same arguments, is integrated over the faces between cells. Its u, m, r and
  point.auxiliary have the components of the inner cell, and then those of the outer one.
*/
#pragma once

#include <fathom/density.h>
#include <fathom/dual.hpp>
#include <iterator>
#include <type_traits>

namespace fathom {

/* For `static constexpr Layout fields[]` in a density. The degree counts from that of the state. */
struct Layout {
  const char *name;
  int         nComponents, degree = 0;
  bool        discontinuous = false;
};

/* The defaults, which a density hides with members of its own. */
struct Density {
  static constexpr int  nState      = 1; /* components of u and r */
  static constexpr int  nParameters = 1; /* components of m */
  static constexpr int  nAuxiliary  = 0; /* components of point.auxiliary */
  static constexpr int  nConstants  = 0; /* entries of point.constants */
  static constexpr bool linear = false; /* whether r is affine in u and its rates, so that no Newton steps are needed */
  static constexpr bool displacement = false; /* whether algebraic multigrid should know the rigid motions of u */
  static constexpr bool differentiable =
    false; /* whether Residual() takes a Point<dim, C>, so that constants may be unknown */

  /* Sets the constants that the program need not give, which start as zero, and returns true. */
  static bool Defaults(double[]) { return false; }
};

/* One component of a field at a point. */
template <class T, int dim>
struct Field {
  T value;
  T grad[dim];
};

namespace detail {

/* The cell around a point. */
template <int dim>
struct Cell {
  const double *map; /* the derivatives of the reference coordinates, which run from -1 to 1, `stride` apart */
  int           stride;
  bool          simplex;
  int           degree; /* of the state's elements */

  /* Its length along a direction, which need not be a unit vector. That along an edge is the edge's. */
  KOKKOS_FORCEINLINE_FUNCTION double Size(const double direction[]) const
  {
    double square = 0;

    for (int i = 0; i < dim; i++) square += direction[i] * direction[i];
    return square > 0 ? sqrt(square / Crossings(direction)) : Size();
  }

  /* A mean over all directions, which is near the shortest side of a thin cell. */
  KOKKOS_FORCEINLINE_FUNCTION double Size() const
  {
    double sum = 0;

    for (int i = 0; i < dim; i++) {
      double axis[dim] = {};

      axis[i] = 1;
      sum += Crossings(axis);
    }
    return sqrt(dim / sum);
  }

private:
  /* The square of how many cells a vector spans. On a simplex all barycentric coordinates count alike. */
  KOKKOS_FORCEINLINE_FUNCTION double Crossings(const double vector[]) const
  {
    double squares = 0, sum = 0;

    for (int a = 0; a < dim; a++) {
      double change = 0;

      for (int i = 0; i < dim; i++) change += map[(a * dim + i) * stride] * vector[i] / 2;
      squares += change * change;
      sum += change;
    }
    return simplex ? (squares + sum * sum) / 2 : squares;
  }
};

} // namespace detail

/* What a density may read beside the state and the parameter. */
template <int dim, class C = double>
struct Point {
  double                    x[dim];
  double                    normal[dim]; /* on a face: out of the cell, and of unit length; else zero */
  int                       label;       /* the cell's value in the form's cell label, or -1 */
  const C                  *constants;
  const Field<double, dim> *auxiliary;
  detail::Cell<dim>         cell;
  int                       outerLabel; /* on an interior face; elsewhere these two are those of the cell */
  detail::Cell<dim>         outerCell;
};

/* The same with the time. A density that does without it is known to have the same operator at all times. */
template <int dim, class C = double>
struct TimedPoint : Point<dim, C> {
  double time;
};

/* Interpolates linearly in a table of n > 1 values at increasing abscissas, and holds its ends constant. */
template <class T>
KOKKOS_INLINE_FUNCTION T LookUp(int n, const double abscissas[], const double values[], const T &x)
{
  int i = 1;

  if (x < abscissas[0]) return values[0];
  if (x > abscissas[n - 1]) return values[n - 1];
  while (x > abscissas[i]) i++;
  return values[i - 1] + (x - abscissas[i - 1]) * ((values[i] - values[i - 1]) / (abscissas[i] - abscissas[i - 1]));
}

namespace detail {

/*
  A device keeps an array in registers only if all loops over it are unrolled. On a host, GCC fails to flatten a density
  into its loop if a function between them is forced inline.
*/
#if defined(__CUDA_ARCH__) || defined(__HIP_DEVICE_COMPILE__)
  #define FATHOM_DEVICE_UNROLL _Pragma("unroll")
  #define FATHOM_FLATTENED     KOKKOS_FORCEINLINE_FUNCTION
#else
  #define FATHOM_DEVICE_UNROLL
  #define FATHOM_FLATTENED KOKKOS_INLINE_FUNCTION
#endif
/* The rows of a scalar field's block then share what they have in common. */
#if defined(__CUDACC__) || defined(__HIPCC__)
  #define FATHOM_HOST_UNROLL_FEW
#else
  #define FATHOM_HOST_UNROLL_FEW _Pragma("GCC unroll 4")
#endif

/* The components of a field, which also number their entries as the library does: the values, then the gradients. */
template <class T, int dim, int n>
struct Jet {
  static constexpr int size = n * (1 + dim);

  Field<T, dim> components[n ? n : 1];

  KOKKOS_FORCEINLINE_FUNCTION T &operator[](int k)
  {
    return k < n ? components[k].value : components[(k - n) / dim].grad[(k - n) % dim];
  }
};

/* A density's function for interior faces, as a density on both sides at once. */
template <class D>
struct Between : D {
  static constexpr int nState = 2 * D::nState, nParameters = 2 * D::nParameters, nAuxiliary = 2 * D::nAuxiliary;

  template <class Own = D, class... Arguments>
  static FATHOM_FLATTENED auto Residual(const Arguments &...arguments) -> decltype(Own::Interior(arguments...))
  {
    Own::Interior(arguments...);
  }
};

/* Whether D::Residual() takes these arguments. */
template <class D, class... Arguments>
constexpr auto Takes(int) -> decltype(D::Residual(std::declval<Arguments>()...), true)
{
  return true;
}

template <class D, class... Arguments>
constexpr bool Takes(long)
{
  return false;
}

/* Calls a density with as much of the time and the rates as its signature asks for. */
template <class D, int dim>
struct Caller {
  using In = const Field<double, dim> *;
  template <class P, class... Rates>
  static constexpr bool takes = Takes<D, const P &, In, Rates..., In, Field<double, dim> *>(0);

  static constexpr int  nRates = takes<TimedPoint<dim>, In, In> ? 2 : takes<TimedPoint<dim>, In> ? 1 : 0;
  static constexpr bool exists = nRates || takes<TimedPoint<dim>>;
  static constexpr bool timed  = exists && !takes<Point<dim>> && !takes<Point<dim>, In> && !takes<Point<dim>, In, In>;

  template <class C, class T>
  static FATHOM_FLATTENED void
  Call(const TimedPoint<dim, C> &at, const Field<T, dim> u[], [[maybe_unused]] const Field<T, dim> rate[],
       [[maybe_unused]] const Field<T, dim> acceleration[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    const std::conditional_t<timed, TimedPoint<dim, C>, Point<dim, C>> &point = at;

    if constexpr (nRates == 2) D::Residual(point, u, rate, acceleration, m, r);
    else if constexpr (nRates == 1) D::Residual(point, u, rate, m, r);
    else D::Residual(point, u, m, r);
  }
};

template <class D, int dim, int order>
struct Tangent;

template <class D, int dim, int order>
struct Caller<Tangent<D, dim, order>, dim> : Tangent<D, dim, order> {
  static constexpr int nRates = Caller<D, dim>::nRates;
};

/* The arguments and the result of a density at point i, as numbers of type T. */
template <class D, int dim, class T>
struct Evaluation {
  using State     = Jet<T, dim, D::nState>;
  using Parameter = Jet<T, dim, D::nParameters>;
  using Auxiliary = Jet<double, dim, D::nAuxiliary>;

  static constexpr int nRates = Caller<D, dim>::nRates;

  const FathomDensityPoints &points;
  const PetscCount           group, lane;
  State                      u[1 + nRates], r; /* the state and its rates */
  Parameter                  m;
  Auxiliary                  auxiliary;

  KOKKOS_FORCEINLINE_FUNCTION Evaluation(const FathomDensityPoints &all, PetscCount g, PetscCount l)
      : points(all), group(g), lane(l)
  {
    FATHOM_DEVICE_UNROLL
    for (int k = 0; k < Auxiliary::size; k++) auxiliary[k] = At(points.auxiliary, Auxiliary::size, k);
    FATHOM_DEVICE_UNROLL
    for (int order = 0; order <= nRates; order++) {
      FATHOM_DEVICE_UNROLL
      for (int k = 0; k < State::size; k++)
        u[order][k] = At(order ? points.rates[order - 1] : points.u, State::size, k);
    }
    FATHOM_DEVICE_UNROLL
    for (int k = 0; k < Parameter::size; k++) m[k] = At(points.m, Parameter::size, k);
    FATHOM_DEVICE_UNROLL
    for (int k = 0; k < State::size; k++) r[k] = 0.0;
  }

  template <class S>
  KOKKOS_FORCEINLINE_FUNCTION S &At(S *array, int size, int k) const
  {
    return array[(group * size + k) * points.width + lane];
  }

  /* Has set() give entry k of an argument its change along a direction, which is the block's first or second in the state. */
  template <bool inParameter, class Setter>
  KOKKOS_FORCEINLINE_FUNCTION void Seed([[maybe_unused]] int direction, int k, const Setter &set)
  {
    if constexpr (inParameter) set(m[k], 1.0);
    else if constexpr (nRates == 0) set(u[0][k], 1.0);
    else {
      FATHOM_DEVICE_UNROLL
      for (int order = 0; order <= nRates; order++) set(u[order][k], points.seeds[direction][order]);
    }
  }

  /* The point is no member: an object that points into itself cannot be kept in registers. */
  FATHOM_FLATTENED void Run()
  {
    TimedPoint<dim> point;

    point.time = points.time;
    point.cell = {&At(points.maps[0], dim * dim + 1, 0), points.width, points.simplex != PETSC_FALSE, points.degree};
    point.outerCell  = {&At(points.maps[1], dim * dim + 1, 0), points.width, points.simplex != PETSC_FALSE,
                        points.degree};
    point.outerLabel = static_cast<int>(At(points.site[1], 2 * dim + 1, 2 * dim));
    point.constants  = points.constants;
    point.auxiliary  = auxiliary.components;
    point.label      = static_cast<int>(At(points.site[0], 2 * dim + 1, 2 * dim));
    for (int k = 0; k < dim; k++) point.x[k] = At(points.site[0], 2 * dim + 1, k);
    for (int k = 0; k < dim; k++) point.normal[k] = At(points.site[0], 2 * dim + 1, dim + k);
    Caller<D, dim>::Call(point, u[0].components, u[nRates > 0].components, u[nRates].components, m.components,
                         r.components);
  }
};

template <class D, int dim, bool inParameter>
constexpr int entries = (inParameter ? D::nParameters : D::nState) * (1 + dim);

template <class D, int dim>
struct Residual {
  static FATHOM_FLATTENED void At(const FathomDensityPoints &points, PetscCount group, int lane)
  {
    constexpr int              rows = entries<D, dim, false>;
    Evaluation<D, dim, double> e(points, group, lane);

    e.Run();
    FATHOM_DEVICE_UNROLL
    for (int i = 0; i < rows; i++) e.At(points.out, rows, i) = e.r[i];
  }
};

/* The derivative of r in the state or the parameter. */
template <class D, int dim, bool inParameter, bool transposed>
struct FirstDerivative {
  static FATHOM_FLATTENED void At(const FathomDensityPoints &points, PetscCount group, int lane)
  {
    constexpr int                             rows = entries<D, dim, false>, columns = entries<D, dim, inParameter>;
    Evaluation<D, dim, Dual<double, columns>> e(points, group, lane);

    FATHOM_DEVICE_UNROLL
    for (int j = 0; j < columns; j++) e.template Seed<inParameter>(0, j, [j](auto &x, double seed) { x.d[j] = seed; });
    e.Run();
    FATHOM_DEVICE_UNROLL
    for (int i = 0; i < rows; i++) {
      FATHOM_DEVICE_UNROLL
      for (int j = 0; j < columns; j++)
        e.At(points.out, rows * columns, transposed ? j * rows + i : i * columns + j) = e.r[i].d[j];
    }
  }
};

/* A second derivative of r . p. */
template <class D, int dim, bool rowsInParameter, bool columnsInParameter>
struct SecondDerivative {
  static FATHOM_FLATTENED void At(const FathomDensityPoints &points, PetscCount group, int lane)
  {
    constexpr int rows = entries<D, dim, rowsInParameter>, columns = entries<D, dim, columnsInParameter>;
    constexpr int size = entries<D, dim, false>;
    /* Mirroring keeps cancellation from hiding the symmetry. With rates, the two directions in the state may differ. */
    constexpr bool symmetric = rowsInParameter == columnsInParameter && (rowsInParameter || !Caller<D, dim>::nRates);
    /* A large block goes row by row, or each number would take a kilobyte. A host's few registers want that for all. */
    constexpr int step = !onHost && rows * columns <= 16 ? rows : 1;

    FATHOM_HOST_UNROLL_FEW
    for (int first = 0; first < rows; first += step) {
      Evaluation<D, dim, Dual<Dual<double, columns>, step>> e(points, group, lane);

      FATHOM_DEVICE_UNROLL
      for (int i = 0; i < rows; i++)
        e.template Seed<rowsInParameter>(
          0, i, [i, first](auto &x, double seed) { x.d[i % step].value = i - i % step == first ? seed : 0; });
      FATHOM_DEVICE_UNROLL
      for (int j = 0; j < columns; j++)
        e.template Seed<columnsInParameter>(1, j, [j](auto &x, double seed) { x.value.d[j] = seed; });
      e.Run();
      FATHOM_DEVICE_UNROLL
      for (int i = 0; i < step; i++) {
        FATHOM_DEVICE_UNROLL
        for (int j = 0; j < columns; j++) {
          double sum = 0;

          if (symmetric && j < first + i) continue;
          FATHOM_DEVICE_UNROLL
          for (int k = 0; k < size; k++) sum += e.At(points.p, size, k) * e.r[k].d[i].d[j];
          e.At(points.out, rows * columns, (first + i) * columns + j) = sum;
          if (symmetric) e.At(points.out, rows * columns, j * columns + first + i) = sum;
        }
      }
    }
  }
};

/* The derivative of a density along a direction in its constants, or along two. It is a density itself. */
template <class D, int dim, int order>
struct Tangent : D {
  template <class V, class T>
  static KOKKOS_FORCEINLINE_FUNCTION V Lift(const T &x)
  {
    V lifted(0.0);

    lifted.value = x;
    return lifted;
  }

  template <int n, class V, class T>
  static KOKKOS_FORCEINLINE_FUNCTION void Lift(const Field<T, dim> from[], Field<V, dim> to[])
  {
    for (int c = 0; c < n; c++) {
      to[c].value = Lift<V>(from[c].value);
      for (int a = 0; a < dim; a++) to[c].grad[a] = Lift<V>(from[c].grad[a]);
    }
  }

  template <class T>
  static FATHOM_FLATTENED void Call(const TimedPoint<dim> &point, const Field<T, dim> u[], const Field<T, dim> rate[],
                                    const Field<T, dim> acceleration[], const Field<T, dim> m[], Field<T, dim> r[])
  {
    using V                       = Dual<std::conditional_t<order == 2, Dual<T, 1>, T>, 1>;
    constexpr int               n = D::nConstants, nRates = Caller<D, dim>::nRates;
    Jet<V, dim, D::nState>      state[1 + nRates], result;
    Jet<V, dim, D::nParameters> parameter;
    V                           constants[n];
    TimedPoint<dim, V>          at;

    for (int k = 0; k < n; k++) {
      constants[k]      = point.constants[k];
      constants[k].d[0] = point.constants[n + k];
      if constexpr (order == 2) constants[k].value.d[0] = point.constants[2 * n + k];
    }
    for (int a = 0; a < dim; a++) at.x[a] = point.x[a], at.normal[a] = point.normal[a];
    at.label      = point.label;
    at.cell       = point.cell;
    at.outerLabel = point.outerLabel;
    at.outerCell  = point.outerCell;
    at.time       = point.time;
    at.auxiliary  = point.auxiliary;
    at.constants  = constants;
    for (int k = 0; k <= nRates; k++) Lift<D::nState>(k == 2 ? acceleration : k ? rate : u, state[k].components);
    Lift<D::nParameters>(m, parameter.components);
    Lift<D::nState>(r, result.components);
    Caller<D, dim>::Call(at, state[0].components, state[nRates > 0].components, state[nRates].components,
                         parameter.components, result.components);
    for (int c = 0; c < D::nState; c++) {
      for (int a = -1; a < dim; a++) {
        const V &entry = a < 0 ? result.components[c].value : result.components[c].grad[a];

        if constexpr (order == 2) (a < 0 ? r[c].value : r[c].grad[a]) = entry.d[0].d[0];
        else (a < 0 ? r[c].value : r[c].grad[a]) = entry.d[0];
      }
    }
  }
};

template <class Kernel>
struct Loop {
  FathomDensityPoints points;

  /* With the density inlined, the compiler folds the seeds of the derivatives into it. */
  __attribute__((flatten)) KOKKOS_FUNCTION void operator()(PetscCount i) const
  {
    if constexpr (onHost) {
      for (int lane = 0; lane < points.width; lane++) Kernel::At(points, i, lane);
    } else Kernel::At(points, i / points.width, static_cast<int>(i % points.width));
  }
};

template <class Kernel>
PetscErrorCode Launch(const FathomDensityPoints *points)
{
  PetscFunctionBegin;
  PetscCallCXX(Kokkos::parallel_for(
    "FathomDensity", Range(Execution(), 0, onHost ? points->n / points->width : points->n), Loop<Kernel>{*points}));
  PetscFunctionReturn(PETSC_SUCCESS);
}

template <class D, int dim>
PetscErrorCode LaunchBlock(const FathomDensityPoints *points, FathomBlock block)
{
  if (block == FATHOM_BLOCK_JACOBIAN) return Launch<FirstDerivative<D, dim, false, false>>(points);
  if (block == FATHOM_BLOCK_JACOBIAN_TRANSPOSE) return Launch<FirstDerivative<D, dim, false, true>>(points);
  if constexpr (!D::linear) {
    if (block == FATHOM_BLOCK_WUU) return Launch<SecondDerivative<D, dim, false, false>>(points);
  }
  if constexpr (D::nParameters > 0) {
    if (block == FATHOM_BLOCK_C) return Launch<FirstDerivative<D, dim, true, false>>(points);
    if (block == FATHOM_BLOCK_WUM) return Launch<SecondDerivative<D, dim, false, true>>(points);
    if (block == FATHOM_BLOCK_WMM) return Launch<SecondDerivative<D, dim, true, true>>(points);
  }
  SETERRQ(PETSC_COMM_SELF, PETSC_ERR_ARG_WRONG, "The density has no block %s", FathomBlocks[block]);
}

template <class D, int dim>
PetscErrorCode LaunchTangent(const FathomDensityPoints *points, FathomTangent which)
{
  using First = Tangent<D, dim, 1>;

  if (which == FATHOM_TANGENT_RESIDUAL) return Launch<Residual<First, dim>>(points);
  if (which == FATHOM_TANGENT_JACOBIAN) return Launch<FirstDerivative<First, dim, false, false>>(points);
  if constexpr (D::nParameters > 0) {
    if (which == FATHOM_TANGENT_C) return Launch<FirstDerivative<First, dim, true, false>>(points);
  }
  return Launch<Residual<Tangent<D, dim, 2>, dim>>(points);
}

template <class D, int dim>
FathomDensityKernels Kernels()
{
  FathomDensityKernels kernels = {Launch<Residual<D, dim>>, LaunchBlock<D, dim>, nullptr};

  if constexpr (D::differentiable && D::nConstants > 0) kernels.tangent = LaunchTangent<D, dim>;
  return kernels;
}

constexpr int CountComponents(const Layout fields[], size_t n)
{
  return n ? fields->nComponents + CountComponents(fields + 1, n - 1) : 0;
}

template <class D>
auto ListFields(FathomDensity &density, int) -> decltype(D::fields, void())
{
  /* nvcc learns the array's size only when an entry is read. */
  static_assert(D::fields[0].nComponents > 0, "A field needs components");
  static_assert(std::size(D::fields) <= FATHOM_MAX_FIELDS &&
                  CountComponents(D::fields, std::size(D::fields)) == D::nState,
                "The components of at most 8 fields must add up to nState");
  for (const Layout &field : D::fields)
    density.fields[density.nFields++] = {field.name, field.nComponents, field.degree,
                                         static_cast<PetscBool>(field.discontinuous)};
}

template <class D>
void ListFields(FathomDensity &, long)
{
}

template <class D, int dim>
FathomDensity Description(const char name[])
{
  using Inner           = Caller<D, dim>;
  using Outer           = Caller<Between<D>, dim>;
  FathomDensity density = {};

  density.version        = FATHOM_DENSITY_VERSION;
  density.name           = name;
  density.nState         = D::nState;
  density.nParameters    = D::nParameters;
  density.nAuxiliary     = D::nAuxiliary;
  density.nConstants     = D::nConstants;
  density.nRates         = Inner::nRates > Outer::nRates ? Inner::nRates : Outer::nRates;
  density.timed          = static_cast<PetscBool>(Inner::timed || Outer::timed);
  density.differentiable = static_cast<PetscBool>(D::differentiable);
  density.linear         = static_cast<PetscBool>(D::linear);
  density.displacement   = static_cast<PetscBool>(D::displacement);
  density.defaults       = [](PetscReal constants[]) { return static_cast<PetscBool>(D::Defaults(constants)); };
  /* A Residual() that fits no signature is compiled all the same, so that the compiler says what is wrong with it. */
  if constexpr (Inner::exists || !Outer::exists) density.kernels[0] = Kernels<D, dim>();
  if constexpr (Outer::exists) density.kernels[1] = Kernels<Between<D>, dim>();
  ListFields<D>(density, 0);
  return density;
}

template <class Plane, class Space>
PetscErrorCode Describe(const char name[], PetscInt dim, FathomDensity *density)
{
  PetscFunctionBegin;
  PetscCheck(dim == 2 || dim == 3, PETSC_COMM_SELF, PETSC_ERR_SUP,
             "Densities have 2 or 3 dimensions, not %" PetscInt_FMT, dim);
  *density = dim == 2 ? Description<Plane, 2>(name) : Description<Space, 3>(name);
  PetscFunctionReturn(PETSC_SUCCESS);
}

#undef FATHOM_DEVICE_UNROLL
#undef FATHOM_HOST_UNROLL_FEW
#undef FATHOM_FLATTENED

} // namespace detail
} // namespace fathom

/* Defines the FathomDensityFn `name`, with C linkage, for a struct template whose parameter is the dimension. */
#define FATHOM_DENSITY(name, Type)                                                                                     \
  extern "C" PetscErrorCode name(PetscInt dim, FathomDensity *density)                                                 \
  {                                                                                                                    \
    return fathom::detail::Describe<Type<2>, Type<3>>(#Type, dim, density);                                            \
  }
