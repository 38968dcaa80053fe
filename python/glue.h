/* What the Python package needs in C: handlers for PETSc, and calls whose types differ between MPIs. cffi reads the
   lines after the includes. */
#pragma once

#include <fathom.h>

/* An error comes once with its message, and again for each caller. `progress` returns whether to stop. */
typedef struct {
  void (*fail)(int first, const char *function, const char *message);
  void (*print)(int isWarning, const char *text);
  int (*progress)(const char *stage, PetscInt done, PetscInt total);
} GlueListener;

/* Communicators go by their Fortran handles, which are integers in every MPI. */
PetscErrorCode GlueListen(MPI_Fint comm, const GlueListener *listener);
PetscErrorCode GlueStopListening(void);
PetscErrorCode GlueCreateProblem(MPI_Fint comm, FathomProblem *problem);
PetscErrorCode GlueCreateStudy(const FathomPDECallbacks *callbacks, void *ctx, Mat B, Vec data, Vec sigmas, Mat K,
                               Mat M, Vec mean, FathomStudy *study);
/* Gives all entries to the vector's own ranks, which in an ensemble are one group. */
PetscErrorCode GlueGather(Vec v, double *values);
PetscErrorCode GlueBroadcast(MPI_Fint comm, char *bytes, int n);
PetscErrorCode GlueAny(MPI_Fint comm, PetscBool *flags, int n);
/* Ends the job unless all ranks call this within some seconds. */
void GlueMeetOrAbort(MPI_Fint comm);
