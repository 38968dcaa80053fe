/* Densities without gradients: sources, fluxes, tractions, Robin terms and masses. Each serves cells and boundaries. */
#include <fathom/density.hpp>

using namespace fathom;

template <int dim, int n, bool fromField>
struct AnyLoad : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nState = n, nParameters = 0, nAuxiliary = fromField ? n : 0, nConstants = fromField ? 0 : n;
  static constexpr bool linear = true;

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim>[], const Field<T, dim>[],
                                       Field<T, dim>        r[])
  {
    for (int c = 0; c < n; c++) {
      if constexpr (fromField) r[c].value = -point.auxiliary[c].value;
      else r[c].value = -point.constants[c];
    }
  }
};

/*MC
  FathomDensityLoad - "load" - The density -f p, for a constant f: a source in cells, an inward flux on the boundary

  Level: beginner

  Note:
  `FathomDensityVectorLoad`, "vector_load", has a constant for each axis: a body force or a traction.
  `FathomDensityFieldLoad` and `FathomDensityVectorFieldLoad`, "field_load" and "vector_field_load", take f from the first
  components of the auxiliary fields.

.seealso: `FathomFormAddDensity()`, `FathomFormAddBoundaryDensity()`, `FathomFormSetAuxiliary()`
M*/
template <int dim>
using Load = AnyLoad<dim, 1, false>;
FATHOM_DENSITY(FathomDensityLoad, Load)

template <int dim>
using VectorLoad = AnyLoad<dim, dim, false>;
FATHOM_DENSITY(FathomDensityVectorLoad, VectorLoad)

template <int dim>
using FieldLoad = AnyLoad<dim, 1, true>;
FATHOM_DENSITY(FathomDensityFieldLoad, FieldLoad)

template <int dim>
using VectorFieldLoad = AnyLoad<dim, dim, true>;
FATHOM_DENSITY(FathomDensityVectorFieldLoad, VectorFieldLoad)

/*MC
  FathomDensityRobin - "robin" - The density exp(m) (u - g) p: exchange with surroundings at g, by default 0

  Level: beginner

  Note:
  For a known coefficient, use `FathomDensityMass()` and `FathomDensityLoad`.

.seealso: `FathomFormAddBoundaryDensity()`
M*/
template <int dim>
struct Robin : Density {
  static constexpr bool differentiable = true;
  static constexpr int  nConstants     = 1;
  static constexpr bool linear         = true;

  static bool Defaults(double[]) { return true; }

  template <class T, class C>
  static KOKKOS_FUNCTION void Residual(const Point<dim, C> &point, const Field<T, dim> u[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    r[0].value = exp(m[0].value) * (u[0].value - point.constants[0]);
  }
};
FATHOM_DENSITY(FathomDensityRobin, Robin)

/*MC
  FathomDensitySource - The density `source`: a load that is the parameter itself, -m p

  Level: beginner

  Note:
  On cells it is a source such as a recharge, and on the boundary a flux into the domain.

.seealso: `FathomDensityLoad`, `FathomFormBindParameter()`
M*/
template <int dim>
struct Source : Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &, const Field<T, dim>[], const Field<T, dim> m[],
                                       Field<T, dim> r[])
  {
    r[0].value = -m[0].value;
  }
};
FATHOM_DENSITY(FathomDensitySource, Source)

template <int dim, int n>
struct Mass : Density {
  static constexpr int  nState = n, nParameters = 0, nConstants = n;
  static constexpr bool linear = true;

  static bool Defaults(double constants[])
  {
    for (int c = 0; c < n; c++) constants[c] = 1;
    return true;
  }

  template <class T>
  static KOKKOS_FUNCTION void Residual(const Point<dim> &point, const Field<T, dim> u[], const Field<T, dim>[],
                                       Field<T, dim> r[])
  {
    for (int c = 0; c < n; c++) r[c].value = point.constants[c] * u[c].value;
  }
};

template <int n>
static PetscErrorCode DescribeMass(PetscInt dim, FathomDensity *density)
{
  return detail::Describe<Mass<2, n>, Mass<3, n>>("Mass", dim, density);
}

/*@C
  FathomDensityMass - Gives the density of a mass matrix: the sum over the components of w u p

  Not Collective

  Input Parameter:
. nComponents - those of the state, from 1 to 3

  Level: intermediate

  Note:
  It returns the density, or `NULL` for other numbers of components. The weights w are its constants, by default 1.

.seealso: `FathomDensityFn`, `FathomFormSetDensity()`, `FathomFormAddBoundaryDensity()`
@*/
FathomDensityFn *FathomDensityMass(PetscInt nComponents)
{
  FathomDensityFn *const masses[] = {DescribeMass<1>, DescribeMass<2>, DescribeMass<3>};

  return nComponents >= 1 && nComponents <= 3 ? masses[nComponents - 1] : nullptr;
}
