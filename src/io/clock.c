/* Dates and units of time. */
#define _GNU_SOURCE /* NOLINT(bugprone-reserved-identifier): for strptime() and timegm() */
#include "src/io/clock.h"
#include "src/io/list.h"
#include <ctype.h>
#include <time.h>

PetscReal ClockFindUnit(const char text[], size_t length)
{
  static const struct {
    const char *words;
    PetscReal   seconds;
  } units[]         = {{" ms msec millisecond milliseconds ", 1e-3},
                       {" s sec secs second seconds ", 1},
                       {" min mins minute minutes ", 60},
                       {" h hr hrs hour hours ", 3600},
                       {" d day days ", 86400},
                       {" week weeks ", 7 * 86400},
                       {" a y yr yrs year years ", 365.25 * 86400}};
  PetscReal seconds = 0;

  for (size_t at = 0; at < length; at++) {
    char   word[32] = " ";
    size_t n        = 1;

    for (; at < length && isalpha((unsigned char)text[at]) && n < sizeof(word) - 2; at++)
      word[n++] = (char)tolower((unsigned char)text[at]);
    word[n] = ' ';
    for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(units); k++) {
      if (strstr(units[k].words, word)) seconds = units[k].seconds;
    }
  }
  return seconds;
}

/* What the format lacks is that of the day `base`. strptime() knows no fractions of a second. */
static PetscBool Match(const char text[], const char format[], PetscReal base, PetscReal *seconds, PetscBool *zoned)
{
  const time_t day  = PetscIsNanReal(base) ? 0 : (time_t)(86400 * PetscFloorReal(base / 86400));
  struct tm    date = {0};
  const char  *rest = gmtime_r(&day, &date) ? strptime(text, format, &date) : NULL;

  *seconds = 0;
  *zoned   = (PetscBool)(strstr(format, "%z") != NULL);
  if (rest && strstr(format, "%S") && (*rest == '.' || *rest == ',')) {
    for (PetscReal place = 0.1; isdigit((unsigned char)*++rest); place /= 10) *seconds += place * (*rest - '0');
  }
  if (rest && *rest && strstr(format, "%M")) {
    rest   = strptime(rest, "%z", &date);
    *zoned = PETSC_TRUE;
  }
  if (!rest || *rest || date.tm_year + 1900 < 1000) return PETSC_FALSE;
  const int dayOfMonth = date.tm_mday;

  *seconds -= (PetscReal)date.tm_gmtoff;
  *seconds += (PetscReal)timegm(&date);
  return (PetscBool)(date.tm_mday == dayOfMonth); /* timegm() takes the 30th of February for a day in March */
}

/* Without a format, a date must leave no doubt which number is the month. */
static PetscBool ReadDate(const FathomClock *clock, const char text[], PetscReal *seconds, PetscBool *zoned)
{
  static const char *const days[]  = {"%Y-%m-%d", "%Y/%m/%d",  "%d.%m.%Y", "%d %b %Y",
                                      "%d-%b-%Y", "%b %d, %Y", "%b %d %Y"};
  static const char *const hours[] = {"", " %H:%M:%S", "T%H:%M:%S", " %H:%M", "T%H:%M"};

  if (clock->format[0] && Match(text, clock->format, clock->origin, seconds, zoned)) return PETSC_TRUE;
  for (size_t i = 0; i < PETSC_STATIC_ARRAY_LENGTH(days); i++) {
    for (size_t j = 0; j < PETSC_STATIC_ARRAY_LENGTH(hours); j++) {
      char format[32];

      (void)snprintf(format, sizeof(format), "%s%s", days[i], hours[j]);
      if (Match(text, format, 0, seconds, zoned)) return PETSC_TRUE;
    }
  }
  return PETSC_FALSE;
}

PetscErrorCode ClockSetUp(MPI_Comm comm, FathomClock *clock)
{
  char      text[128] = "";
  PetscReal origin;
  PetscBool given;

  PetscFunctionBegin;
  *clock = (FathomClock){.origin = NAN};
  PetscCall(PetscOptionsGetString(NULL, NULL, "-time_format", clock->format, sizeof(clock->format), NULL));
  PetscCall(PetscOptionsGetString(NULL, NULL, "-time_unit", text, sizeof(text), &given));
  if (given && !strpbrk(text, "0123456789")) clock->unit = ClockFindUnit(text, strlen(text));
  PetscCheck(!given || clock->unit > 0, comm, PETSC_ERR_USER_INPUT,
             "-time_unit is ms, s, min, h, d, week or year, not \"%s\"", text);
  PetscCall(PetscOptionsGetString(NULL, NULL, "-time_origin", text, sizeof(text), &given));
  if (!given) PetscFunctionReturn(PETSC_SUCCESS);
  PetscCheck(ReadDate(clock, text, &origin, &clock->zoned), comm, PETSC_ERR_USER_INPUT,
             "-time_origin is a date such as 2024-03-01 or 2024-03-01T08:30, not \"%s\"", text);
  clock->origin = origin;
  PetscFunctionReturn(PETSC_SUCCESS);
}

PetscBool ClockHasFormat(const FathomClock *clock, const char text[])
{
  return (PetscBool)(clock->format[0] && Match(text, clock->format, clock->origin, &(PetscReal){0}, &(PetscBool){0}));
}

const char *ClockRead(const FathomClock *clock, const char text[], PetscReal *time)
{
  PetscReal seconds;
  PetscBool zoned;

  if (!ReadDate(clock, text, &seconds, &zoned))
    return TextIsNumber(text, time) && !PetscIsInfOrNanReal(*time)
             ? NULL
             : "which is neither a number nor a date such as 2024-03-01 08:30. Other dates need a format, as in "
               "-time_format '%d/%m/%Y %H:%M'";
  if (PetscIsNanReal(clock->origin) || clock->unit == 0)
    return "which is a date. Give the date of the time 0 and the equation's unit of time, as in -time_origin "
           "2024-03-01T08:30 -time_unit d";
  if (zoned != clock->zoned) return "and either it or -time_origin lacks the time zone that the other has";
  *time = (seconds - clock->origin) / clock->unit;
  return NULL;
}

PetscErrorCode ClockReadOption(PetscObject object, const char name[], PetscInt *n, PetscReal *times[])
{
  FathomClock clock;
  FathomList  list;

  PetscFunctionBegin;
  PetscCall(ListFromOption(object->options, object->prefix, name, &list));
  if (list.n) PetscCall(ClockSetUp(object->comm, &clock));
  PetscCall(PetscMalloc1(list.n, times));
  for (*n = 0; *n < list.n; ++*n) {
    const char *fault = ClockRead(&clock, list.items[*n], &(*times)[*n]);

    PetscCheck(!fault, object->comm, PETSC_ERR_USER_INPUT, "%s has \"%.100s\", %s", name, list.items[*n], fault);
  }
  PetscCall(ListReset(&list));
  PetscFunctionReturn(PETSC_SUCCESS);
}
