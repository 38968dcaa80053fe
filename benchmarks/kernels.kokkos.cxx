/* Diffusion as a user would write it, compiled apart from the library. */
#include <fathom/density.hpp>

template <int dim>
struct Diffusion : fathom::Density {
  static constexpr bool linear = true;

  template <class T>
  static KOKKOS_FUNCTION void Residual(const fathom::Point<dim> &, const fathom::Field<T, dim> u[],
                                       const fathom::Field<T, dim> m[], fathom::Field<T, dim> r[])
  {
    for (int d = 0; d < dim; d++) r[0].grad[d] = exp(m[0].value) * u[0].grad[d];
  }
};
FATHOM_DENSITY(OwnDiffusion, Diffusion)

/* A device returns from a launch before the kernel ends. */
extern "C" PetscErrorCode Fence(void)
{
  PetscFunctionBeginUser;
  PetscCallCXX(Kokkos::fence());
  PetscFunctionReturn(PETSC_SUCCESS);
}
