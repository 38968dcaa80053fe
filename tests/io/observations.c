static const char help[] = "Checks the reader of observation files on spellings, damage and seeded random files.\n";

#include <unistd.h>
#include "check.h"

#define PATH     "observations.csv"
#define MAX_ROWS 6

static char        message[2048];
static PetscMPIInt rank;

static PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                  PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                                  const char *text, PETSC_UNUSED void *context)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(message, sizeof(message), "%s", text);
  return code;
}

/* Afterwards `message` holds the error, if there was one. */
static PetscErrorCode Load(const char path[], PetscInt dim, FathomObservations *observations)
{
  PetscErrorCode code;

  PetscFunctionBeginUser;
  message[0] = '\0';
  PetscCall(PetscPushErrorHandler(KeepMessage, NULL));
  code = FathomObservationsLoad(PETSC_COMM_WORLD, path, dim, observations);
  PetscCall(PetscPopErrorHandler());
  Check(!code || code == PETSC_ERR_FILE_READ, "An unexpected error: %s", message);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode LoadBytes(const char bytes[], size_t n, PetscInt dim, FathomObservations *observations)
{
  PetscFunctionBeginUser;
  if (!rank) {
    FILE *file;

    (void)remove(PATH);
    file = fopen(PATH, "wb");
    Check(file && fwrite(bytes, 1, n, file) == n && !fclose(file), "Cannot write " PATH);
  }
  PetscCall(Load(PATH, dim, observations));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestSpellings(void)
{
  static const char *const files[] = {
    "x,y,value\n0.5,2,-3.25\n1,0.125,4000\n",
    "0.5 2 -3.25\n1 0.125 4000",
    "\xEF\xBB\xBFsep=;\r\nVALUE;Y;X\r\n-3,25;2;0,5\r\n;;\r\n4000;0,125;1\r\n\x1A",
    "Head at x and y, survey 2024\r\r  x (m)   y (m)  Value [K]\r  0.5  2  -3.25\r  1  .125  4D+3\r",
    "# value x y\n-3.25 0.5 2 # first\n4e3 +1. 0.125\n",
    "# columns: y, x, value\n2 0.5 -3.25\n0.125 1 4000\n",
    "# x and y in metres, the value in kelvin\n0.5,2,-3.25\n1,0.125,4000\n",
    "#,x,y,value\n1,0.5,2,-3.25\n2,1,0.125,4000\n",
    "\"note\",\"x\",\"y\",\"value\"\n\"a, \"\"b\"\"\nc\",\"0,5\",\"2\",\"-3,25\"\nWell #2,1,\"0,125\",4000\n",
    ",x,y,value,\n0,0.5,2,\u22123.25,\n,x,y,value,\n1,1,0.125,4000,\n",
    "x\ty\ttemperature\nm\tm\tK\n0.5\t\t2\t-3.25\n1\t0.125\t\t4000\n",
    "| x | y | value |\n|---|---|---|\n| 0.5 | 2 | -3.25 |\n| 1 | 0.125 | 4000 |\n",
    "x y value\n0.5, 2, -3.25\n1, 0.125, 4000\n",
    "value id x y\n-3,25 A 0,5 2\n4000 B 1 0,125\n",
    "Survey,,\n,,\n0.5, 2, -3.25\n% moved\n1, 0.125, 4000\n",
  };
  const PetscReal x[] = {0.5, 2, 1, 0.125}, values[] = {-3.25, 4000};

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(files); k++) {
    FathomObservations found;

    PetscCall(LoadBytes(files[k], strlen(files[k]), 2, &found));
    Check(!message[0], "%s\n%s", message, files[k]);
    Check(found.n == (rank ? 0 : 2) && !found.components && !found.hasSigmas, "Misread:\n%s", files[k]);
    Check(!found.n || (!memcmp(found.x, x, sizeof(x)) && !memcmp(found.values, values, sizeof(values))), "Misread:\n%s",
          files[k]);
    PetscCall(FathomObservationsReset(&found));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefused(const char expected[])
{
  PetscFunctionBeginUser;
  Check(strstr(message, expected), "The error is \"%s\", not \"%s\"", message, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRefusals(void)
{
  static const char *const cases[][2] = {
    {"", "has no observations"},
    {"x,y,value\n", "has no observations"},
    {"x,y,value\n1,2,\n3,4,5\n", PATH ", line 2: the field for value is empty"},
    {"x\ty\tvalue\n1\t2\t3\n1\t\t3\n", "line 3: the field for y is empty"},
    {"x,y,value\n1,2,nan\n", "line 2: value is \"nan\""},
    {"x,y,value\nNA,NA,NA\n1,2,3\n", "line 2: x is \"NA\""},
    {"x,y,value\n1,2,1e999\n", "line 2: value is \"1e999\""},
    {"x,y,value\n1,2,3\n#N/A,2,3\n", "line 3: x is \"#N/A\""},
    {"x,y,value\n1,2,3 K\n", "line 2: value is \"3 K\""},
    {"1,,3\n4,5,6\n", "line 1: the field for y is empty"},
    {"1 2\n4 5 6\n", "line 1: the row has 2 fields"},
    {"x,y,value\n0,5,2,3\n", "line 2: the row has 4 fields, but the header has 3"},
    {"1,2,3,4\n", "line 1: the row has 4 fields; without a header"},
    {"lon,lat,head\n1,2,3\n", "line 1: this looks like a header"},
    {"x,y,z,value\n1,2,3,4\n", "line 1: the header has a column z, but the mesh has dimension 2"},
    {"x,value\n1,2\n", "line 1: the header has no column named y"},
    {"id,x,y\n1,2,3\n", "line 1: the header has no column named value"},
    {"x,y,value,Value\n1,2,3,4\n", "line 1: the header has two columns for value"},
    {"x;y;value\n0,5;1;1.234\n", "line 2: value is 1.234, but line 2 has 0,5"},
    {"x\ty\tvalue\n1\t2\t3\n1\t2\t1,234\n", "line 3: 1,234 may have a decimal mark or a thousands separator"},
    {"x,y,value,sigma\n1,2,3,0\n", "line 2: sigma is 0, but must be positive"},
    {"x,y,value,component\n1,2,3,0.5\n", "line 2: component is 0.5"},
    {"x,y,value\n1,2,3\n\"1,2,3\n", "line 3: a quote is not closed"},
    {"<html>\n", "line 1: neither a header nor a row of 3 numbers"},
  };
  FathomObservations found;
  static char        wide[70000] = "x,y,value\n1,2,3\n";

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscCall(LoadBytes(cases[k][0], strlen(cases[k][0]), 2, &found));
    PetscCall(CheckRefused(cases[k][1]));
  }
  memset(wide + 16, '1', sizeof(wide) - 16);
  PetscCall(LoadBytes(wide, sizeof(wide), 2, &found));
  PetscCall(CheckRefused("line 3: the row is longer than the limit"));
  memset(wide + 17, ',', sizeof(wide) - 17);
  PetscCall(LoadBytes(wide, sizeof(wide), 2, &found));
  PetscCall(CheckRefused("line 3: the row has more than the limit of 1000 columns"));
  PetscCall(LoadBytes("PK\3\4\24\0\6\0", 8, 2, &found));
  PetscCall(CheckRefused("save it as CSV"));
  Check(rank || !truncate(PATH, ((off_t)1 << 30) + 1), "Cannot extend " PATH);
  PetscCall(Load(PATH, 2, &found));
  PetscCall(CheckRefused("larger than the limit"));
  PetscCall(Load("absent.csv", 2, &found));
  PetscCall(CheckRefused("absent.csv: No such file"));
  PetscCall(Load(".", 2, &found));
  PetscCall(CheckRefused("directory"));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static int Draw(int n)
{
  static uint64_t state = 20240229;

  state = state * 6364136223846793005u + 1442695040888963407u;
  return (int)((state >> 33) % (uint64_t)n);
}

#define PICK(...) ((const char *[]){__VA_ARGS__})[Draw(sizeof((const char *[]){__VA_ARGS__}) / sizeof(char *))]

enum { VALUE = 3, COMPONENT, SIGMA, EXTRA, KINDS };

/* A table, and one way to write it */
typedef struct {
  int         dim, nRows, nColumns, kinds[KINDS], has[KINDS], header, decimalComma;
  double      cells[MAX_ROWS][KINDS];
  const char *delimiter, *quote, *lineEnd;
  char        text[8192];
  int         length, line;
} Sample;

static void Put(Sample *s, const char text[])
{
  s->length += sprintf(s->text + s->length, "%s", text);
}

static void PutLine(Sample *s, const char text[])
{
  Put(s, text);
  Put(s, s->lineEnd);
  s->line++;
}

static void PutField(Sample *s, int column, const char text[])
{
  s->length += sprintf(s->text + s->length, "%s%s%s%s", column ? s->delimiter : "", s->quote, text, s->quote);
}

static void DrawSample(Sample *s)
{
  *s              = (Sample){.line = 1};
  s->dim          = 1 + Draw(3);
  s->header       = Draw(4);
  s->nRows        = s->header ? 1 + Draw(MAX_ROWS) : 2 + Draw(MAX_ROWS - 1); /* one damaged row alone may be a title */
  s->delimiter    = PICK(",", ", ", ";", "\t", " ", "   ");
  s->quote        = PICK("", "", "\"");
  s->lineEnd      = PICK("\n", "\r\n", "\r");
  s->decimalComma = (s->delimiter[0] != ',' || s->quote[0]) && Draw(2);
  for (int kind = 0; kind < KINDS; kind++) {
    s->has[kind] = kind < s->dim || kind == VALUE || (kind > VALUE && s->header && Draw(2));
    if (s->has[kind]) {
      const int place = s->header ? Draw(s->nColumns + 1) : s->nColumns;

      s->kinds[s->nColumns++] = s->kinds[place];
      s->kinds[place]         = kind;
    }
    for (int row = 0; row < s->nRows; row++) {
      const double size = ldexp(1 + Draw(1 << 30) / 1073741824.0, Draw(80) - 40);

      s->cells[row][kind] = kind == COMPONENT ? Draw(3) : kind == SIGMA || Draw(2) ? size : -size;
    }
  }
}

/* Unless `damage` is NULL, it replaces the value in one row. Returns the line of that row. */
static int WriteSample(Sample *s, const char damage[])
{
  static const char *const names[][3] = {{"x", "X", "x(m)"},
                                         {"y", "Y", "y[m]"},
                                         {"z", "Z", "Z"},
                                         {"value", "VALUE", "Observed"},
                                         {"component", "Component", "comp"},
                                         {"sigma", "Sigma", "std"},
                                         {"station", "Time", "ID"}};
  const int                damaged    = s->nRows - 1 - (s->header ? Draw(s->nRows) : 0);
  int                      line       = 0;

  if (Draw(2)) PutLine(s, PICK("Survey", "# made in 2024, by script", ""));
  for (int j = 0; j < s->nColumns && s->header; j++) PutField(s, j, names[s->kinds[j]][Draw(3)]);
  if (s->header) PutLine(s, "");
  for (int row = 0; row < s->nRows; row++) {
    if (!Draw(4)) PutLine(s, PICK("", "  ", "# 1,2,3", "// checked"));
    if (row == damaged) line = s->line;
    for (int j = 0; j < s->nColumns; j++) {
      char field[64];

      (void)snprintf(field, sizeof(field), Draw(2) || s->kinds[j] == COMPONENT ? "%.17g" : "%+.16E",
                     s->cells[row][s->kinds[j]]);
      if (s->decimalComma && strchr(field, '.')) *strchr(field, '.') = ',';
      if (s->kinds[j] == EXTRA) PutField(s, j, PICK("B-7", "12", "2024-01-02"));
      else PutField(s, j, damage && row == damaged && s->kinds[j] == VALUE ? damage : field);
    }
    if (row + 1 < s->nRows || Draw(2)) PutLine(s, "");
  }
  return line;
}

static PetscErrorCode LoadSample(const Sample *s, FathomObservations *found)
{
  static char bytes[2 * sizeof(s->text) + 4];
  const int   width = 1 + !Draw(3), high = Draw(2);
  size_t n = Draw(2) ? (size_t)sprintf(bytes, "%s", width == 1 ? "\xEF\xBB\xBF" : high ? "\xFF\xFE" : "\xFE\xFF") : 0;

  PetscFunctionBeginUser;
  for (int i = 0; i < s->length; i++) {
    for (int b = 0; b < width; b++) bytes[n++] = width == 2 && b == high ? '\0' : s->text[i];
  }
  PetscCall(LoadBytes(bytes, n, s->dim, found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRoundTrip(void)
{
  Sample             s;
  FathomObservations found;

  PetscFunctionBeginUser;
  DrawSample(&s);
  WriteSample(&s, NULL);
  PetscCall(LoadSample(&s, &found));
  Check(!message[0] && found.hasSigmas == s.has[SIGMA], "%s\n%s", message, s.text);
  Check(rank ? !found.n : found.n == s.nRows && !found.components == !s.has[COMPONENT], "Misread:\n%s", s.text);
  for (PetscInt row = 0; row < found.n; row++) {
    const double *cells = s.cells[row];

    Check(!memcmp(&found.x[row * s.dim], cells, s.dim * sizeof(double)) && found.values[row] == cells[VALUE] &&
            (!found.components || found.components[row] == cells[COMPONENT]) &&
            (!found.sigmas || found.sigmas[row] == cells[SIGMA]),
          "Misread:\n%s", s.text);
  }
  PetscCall(FathomObservationsReset(&found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestMissingValue(void)
{
  Sample             s;
  FathomObservations found;
  char               where[32];

  PetscFunctionBeginUser;
  DrawSample(&s);
  if (s.dim == 1) s.decimalComma = 0; /* "0,5" alone would be a whole row */
  (void)snprintf(where, sizeof(where),
                 "line %d:", WriteSample(&s, PICK("", "NaN", "-inf", "NA", "1e400", "?", "0x10")));
  PetscCall(LoadSample(&s, &found));
  Check(strstr(message, where), "\"%s\" does not name %s\n%s", message, where, s.text);
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRandomBytes(void)
{
  static const char  characters[] = "\"',;\t\n #.-e1x(\xFF";
  Sample             s;
  FathomObservations found;

  PetscFunctionBeginUser;
  DrawSample(&s);
  WriteSample(&s, NULL);
  for (int k = Draw(4); k >= 0; k--) {
    const int place = Draw(s.length);

    s.text[place] = characters[Draw(sizeof(characters))];
  }
  s.length -= Draw(2) ? Draw(s.length) : 0;
  PetscCall(LoadSample(&s, &found));
  Check(message[0] ? !found.n && strstr(message, PATH) : rank || found.n > 0, "Neither rows nor an error:\n%s", s.text);
  for (PetscInt row = 0; row < found.n; row++)
    Check(isfinite(found.values[row]) && (!found.sigmas || found.sigmas[row] > 0), "Misread:\n%s", s.text);
  PetscCall(FathomObservationsReset(&found));
  PetscFunctionReturn(PETSC_SUCCESS);
}

int main(int argc, char **argv)
{
  PetscInt nSamples = 1000;

  PetscCall(PetscInitialize(&argc, &argv, NULL, help));
  PetscCallMPI(MPI_Comm_rank(PETSC_COMM_WORLD, &rank));
  PetscCall(PetscOptionsGetInt(NULL, NULL, "-samples", &nSamples, NULL));
  PetscCall(TestSpellings());
  PetscCall(TestRefusals());
  for (PetscInt i = 0; i < nSamples; i++) {
    PetscCall(TestRoundTrip());
    PetscCall(TestMissingValue());
    PetscCall(TestRandomBytes());
  }
  PetscCall(PetscFinalize());
  return 0;
}

// TEST all
// TEST all_ranks_hear ranks=2 : -samples 10
