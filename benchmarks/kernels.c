static const char help[] =
  "Times the element kernels on diffusion: products, linearization and assembly. It takes PETSc's mesh options,\n\
-state_petscspace_degree, -quadrature_degree, -warp a to make the cells non-affine, and -assemble 0 to leave out CSR.\n\
It assembles into aij and, if PETSc has Kokkos, into aijkokkos.\n";

#include "../tests/mesh.h"

FathomDensityFn OwnDiffusion;
PetscErrorCode  Fence(void);

typedef struct {
  FathomForm form;
  Mat        A;
  Vec        u, m, y;
} Problem;

typedef PetscErrorCode Task(const Problem *);

static PetscErrorCode Product(const Problem *p)
{
  return MatMult(p->A, p->u, p->y);
}

static PetscErrorCode Residual(const Problem *p)
{
  return FathomFormComputeResidual(p->form, p->u, p->m, p->y);
}

static PetscErrorCode Jacobian(const Problem *p)
{
  return FathomFormComputeBlock(p->form, FATHOM_BLOCK_JACOBIAN, p->u, p->m, NULL, p->A);
}

static PetscErrorCode Diagonal(const Problem *p)
{
  return MatGetDiagonal(p->A, p->y);
}

/* Prints the shortest of as many runs as fit into half a second, and at least five. Two problems take turns. */
static PetscErrorCode TimeEach(int n, const char *const names[], Task *task, const Problem p[])
{
  PetscLogDouble best[] = {PETSC_MAX_REAL, PETSC_MAX_REAL}, total = 0, start, end;
  PetscInt       size;

  PetscFunctionBeginUser;
  for (int run = 0; run < 5 * n || total < 0.5 * n; run++) {
    PetscCallMPI(MPI_Barrier(PETSC_COMM_WORLD));
    PetscCall(PetscTime(&start));
    PetscCall(task(&p[run % n]));
    PetscCall(Fence());
    PetscCall(PetscTime(&end));
    end -= start;
    PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &end, 1, MPI_DOUBLE, MPI_MAX, PETSC_COMM_WORLD));
    best[run % n] = PetscMin(best[run % n], end);
    total += end;
  }
  PetscCall(VecGetSize(p->u, &size));
  for (int k = 0; k < n; k++)
    PetscCall(
      PetscPrintf(PETSC_COMM_WORLD, "%-36s %10.2f %14.1f\n", names[k], 1e3 * best[k], 1e-6 * (double)size / best[k]));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode Time(const char name[], Task *task, const Problem *p)
{
  return TimeEach(1, &name, task, p);
}

/* The kernel memory of the maps, and that of the pattern which the host keeps, beside the matrix's. */
static PetscErrorCode PrintMaps(PetscLogDouble maps, Mat A)
{
  PetscLogDouble pattern;
  MatInfo        info;
  PetscInt       m;

  PetscFunctionBeginUser;
  PetscCallMPI(MPIU_Allreduce(MPI_IN_PLACE, &maps, 1, MPI_DOUBLE, MPI_SUM, PETSC_COMM_WORLD));
  PetscCall(MatGetInfo(A, MAT_GLOBAL_SUM, &info));
  PetscCall(MatGetSize(A, &m, NULL));
  pattern = (info.nz_used + (PetscLogDouble)m) * sizeof(PetscInt);
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "MB: matrix %.1f, maps %.1f, the host's pattern %.1f\n",
                        1e-6 * (pattern + info.nz_used * sizeof(PetscScalar)), 1e-6 * maps, 1e-6 * pattern));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TimeAssembly(const Problem *p)
{
  const int      n       = PetscDefined(HAVE_KOKKOS_KERNELS) ? 2 : 1;
  Problem        types[] = {*p, *p};
  PetscLogDouble before, after;

  PetscFunctionBeginUser;
  PetscCall(FathomMemoryGetUsage(&before, NULL));
  for (int k = 0; k < n; k++)
    PetscCall(FathomFormCreateMatrix(p->form, FATHOM_BLOCK_JACOBIAN, k ? MATAIJKOKKOS : MATAIJ, &types[k].A));
  PetscCall(FathomMemoryGetUsage(&after, NULL));
  PetscCall(TimeEach(n, (const char *[]){"Jacobian, aij", "Jacobian, aijkokkos"}, Jacobian, types));
  PetscCall(Time("product, aij", Product, &types[0]));
  PetscCall(PrintMaps(after - before, types[0].A));
  for (int k = 0; k < n; k++) PetscCall(MatDestroy(&types[k].A));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CreateForm(DM state, DM parameter, FathomDensityFn *density, FathomForm *form)
{
  PetscFunctionBeginUser;
  PetscCall(FathomFormCreate(PETSC_COMM_WORLD, form));
  PetscCall(FathomFormSetDMs(*form, state, parameter));
  PetscCall(FathomFormSetDensity(*form, density));
  PetscCall(FathomFormSetFromOptions(*form));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscBool assemble = PETSC_TRUE;
  Problem   p, own;
  DM        mesh, state, parameter;

  PetscFunctionBeginUser;
  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCall(PetscOptionsGetBool(NULL, NULL, "-assemble", &assemble, NULL));
  PetscCall(CreateTestMesh(&mesh));
  PetscCall(FathomDMCreateLagrange(mesh, "state", 1, 2, &state));
  PetscCall(FathomDMCreateLagrange(mesh, "parameter", 1, 1, &parameter));
  PetscCall(CreateForm(state, parameter, FathomDensityDiffusion, &p.form));
  PetscCall(DMCreateGlobalVector(state, &p.u));
  PetscCall(DMCreateGlobalVector(parameter, &p.m));
  PetscCall(VecDuplicate(p.u, &p.y));
  PetscCall(VecSetRandom(p.u, NULL));
  PetscCall(VecSetRandom(p.m, NULL));
  PetscCall(FathomFormCreateMatrix(p.form, FATHOM_BLOCK_JACOBIAN, MATELEMENT, &p.A));
  own = p;
  PetscCall(CreateForm(state, parameter, OwnDiffusion, &own.form));
  PetscCall(FathomOptionsCheck(PETSC_COMM_WORLD, 0, NULL, PETSC_FALSE));

  PetscCall(FathomKernelsView(PETSC_VIEWER_STDOUT_WORLD));
  PetscCall(PetscPrintf(PETSC_COMM_WORLD, "%-36s %10s %14s\n", "", "ms", "Mdofs a second"));
  PetscCall(Time("residual", Residual, &p));
  PetscCall(Time("residual, the program's own density", Residual, &own));
  PetscCall(Time("Jacobian, the program's own density", Jacobian, &own));
  PetscCall(Time("Jacobian, element", Jacobian, &p));
  PetscCall(Time("diagonal, element", Diagonal, &p));
  PetscCall(Time("product, element, double", Product, &p));
  PetscCall(MatElementSetPrecision(p.A, FATHOM_PRECISION_SINGLE));
  PetscCall(Time("product, element, single", Product, &p));
  if (assemble) PetscCall(TimeAssembly(&p));

  PetscCall(MatDestroy(&p.A));
  PetscCall(VecDestroy(&p.u));
  PetscCall(VecDestroy(&p.m));
  PetscCall(VecDestroy(&p.y));
  PetscCall(FathomFormDestroy(&p.form));
  PetscCall(FathomFormDestroy(&own.form));
  PetscCall(DMDestroy(&state));
  PetscCall(DMDestroy(&parameter));
  PetscCall(DMDestroy(&mesh));
  PetscCall(PetscFinalize());
  return 0;
}
