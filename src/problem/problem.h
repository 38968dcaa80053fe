/* The data of a FathomProblem. */
#pragma once

#include <fathom/problem.h>
#include <fathom/expression.h>
#include <fathom/mesh.h>
#include "src/fem/basis.h"
#include "src/io/list.h"
#include "src/parameter/parameter.h"

#define FATHOM_PROBLEM_VERSION 1

/* Of a parameter that is not in a list. */
#define FATHOM_LONE_NAME "m"

typedef char FathomKey[PETSC_MAX_OPTION_NAME];

/* An option, without its dash. */
typedef struct {
  char     *name, *value;
  PetscBool inFile;
} FathomSetting;

typedef struct {
  PetscInt       n;
  FathomSetting *items;
} FathomSettings;

struct _p_FathomProblem {
  PETSCHEADER(int);
  char          *path, *text; /* of the file, or NULL */
  FathomSettings settings;    /* those in force: the command line's, and the file's that it does not override */
  FathomKey      key;         /* that is being acted on, or "" */

  FathomEnsemble    ensemble;
  DM                mesh, state;
  FathomParameter   parameter;
  FathomForm        form;
  FathomModel       model;
  FathomStudy       study;
  FathomNames       used; /* the parameters that the PDE reads */
  PetscInt          nExpressions;
  FathomExpression *expressions; /* which the spaces and the form point to */
  PetscBool         report;
};

/* A section is a list of named entries, or is itself one entry without a name. */
typedef struct {
  FathomProblem problem;
  const char   *name;
  FathomKey     prefix;
  PetscInt      index;
} FathomEntry;

typedef PetscErrorCode FathomEntryFn(const FathomEntry *entry, void *ctx);

/* entries.c */
FATHOM_INTERN PetscErrorCode ProblemVisit(FathomProblem problem, const char section[], FathomEntryFn *visit, void *ctx);
/* These give NULL or an empty list for a key that is absent. The key "" is the entry's own value, as in `- west: 12`. */
FATHOM_INTERN PetscErrorCode EntryGet(const FathomEntry *entry, const char key[], const char *text[]);
FATHOM_INTERN PetscErrorCode EntryGetList(const FathomEntry *entry, const char key[], FathomList *list);
FATHOM_INTERN PetscErrorCode EntryGetInt(const FathomEntry *entry, const char key[], PetscInt least, PetscInt most,
                                         PetscInt *value);
/* Its `value`, or else its own. */
FATHOM_INTERN PetscErrorCode EntryGetValue(const FathomEntry *entry, const char *text[]);
/* Makes errors from now on name the entry as a whole. */
FATHOM_INTERN PetscErrorCode EntryBlame(const FathomEntry *entry);
/* Refuses a key of a section that nothing has read. */
FATHOM_INTERN PetscErrorCode ProblemCheckSections(FathomProblem problem);

/* file.c */
FATHOM_INTERN PetscErrorCode SettingsReset(FathomSettings *settings);
/* Notes the options that have been given and not read, unless that has been done. */
FATHOM_INTERN PetscErrorCode ProblemNoteOptions(FathomProblem problem);
/* The line of the file that sets an option, or 0. */
FATHOM_INTERN PetscErrorCode ProblemFindLine(FathomProblem problem, const char name[], int *line);
/* A problem file that repeats the run from any directory, for PetscFree(). */
FATHOM_INTERN PetscErrorCode ProblemRecord(FathomProblem problem, char *text[]);

/* blame.c. Runs a step. If it refuses the input, the error also names the file, the line and the key. */
FATHOM_INTERN PetscErrorCode ProblemAttempt(FathomProblem problem, PetscErrorCode (*step)(FathomProblem, void *),
                                            void         *ctx);

/* parameters.c */
FATHOM_INTERN PetscErrorCode ProblemAddParameters(FathomProblem problem);
/* A value for each cell, or a continuous field. */
FATHOM_INTERN PetscErrorCode ProblemCreateField(FathomProblem problem, PetscInt nComponents, PetscInt degree,
                                                const char text[], Vec *field);
/* After the PDE is set up: the priors, the bounds, the data on the parameters, and the truth, which may be NULL. */
FATHOM_INTERN PetscErrorCode ProblemFinishParameters(FathomProblem problem, Vec *truth);

/* physics.c */
FATHOM_INTERN PetscErrorCode ProblemCreateForm(FathomProblem problem);
/* Whether a density has a function for interior faces, for which the mesh needs an overlap. */
FATHOM_INTERN PetscErrorCode ProblemHasInteriorTerms(FathomProblem problem, PetscBool *has);
/* The expression lasts as long as the problem. */
FATHOM_INTERN PetscErrorCode ProblemCreateValue(FathomProblem problem, const char text[], FathomExpression *expression);
/* Whether a text is a name or a sum of names, which must be those of parameters, and count as used. */
FATHOM_INTERN PetscErrorCode ProblemUseNames(FathomProblem problem, const char text[], PetscBool *named);

/* time.c */
/* Gives NULL for a text that is a number or a name. */
FATHOM_INTERN PetscErrorCode ProblemReadCourse(FathomProblem problem, const char text[], FathomExpression *course);
/* Once the form has its steps: the factor of the sources, and a check of all that depends on time. */
FATHOM_INTERN PetscErrorCode ProblemFinishTime(FathomProblem problem);
FATHOM_INTERN PetscErrorCode ProblemReadInitial(FathomProblem problem, FathomPDE pde);
