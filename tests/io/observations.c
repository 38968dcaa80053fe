static const char help[] =
  "Checks the reader of observation files on spellings, choices of columns, damage and random files.\n";

#include <unistd.h>
#include "check.h"

#define PATH     "observations.csv"
#define MAX_ROWS 6

static char        message[2048], report[2048];
static PetscMPIInt rank;

static PetscErrorCode KeepMessage(PETSC_UNUSED MPI_Comm comm, PETSC_UNUSED int line, PETSC_UNUSED const char *function,
                                  PETSC_UNUSED const char *file, PetscErrorCode code, PetscErrorType type,
                                  const char *text, PETSC_UNUSED void *context)
{
  if (type == PETSC_ERROR_INITIAL) (void)snprintf(message, sizeof(message), "%s", text);
  return code;
}

/* Afterwards `message` holds the error, if there was one, and `report` what was printed. */
static PetscErrorCode Load(const char path[], PetscInt dim, FathomObservations *observations)
{
  FILE *const    terminal = PETSC_STDOUT;
  PetscErrorCode code;

  PetscFunctionBeginUser;
  message[0] = report[0] = '\0';
  PETSC_STDOUT           = fmemopen(report, sizeof(report), "w");
  PetscCall(PetscPushErrorHandler(KeepMessage, NULL));
  code = FathomObservationsLoad(PETSC_COMM_WORLD, path, dim, observations);
  PetscCall(PetscPopErrorHandler());
  (void)fclose(PETSC_STDOUT);
  PETSC_STDOUT = terminal;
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

static PetscErrorCode SetOption(const char name[], const char value[])
{
  return value ? PetscOptionsSetValue(NULL, name, value) : PetscOptionsClearValue(NULL, name);
}

/* All tables of TestSpellings() and TestColumns() hold the same two observations. */
static PetscErrorCode CheckRead(const char file[], const char columns[], PetscBool hasSigmas)
{
  const PetscReal    x[] = {0.5, 2, 1, 0.125}, values[] = {-3.25, 4000}, sigmas[] = {0.8125, 1000};
  FathomObservations found;

  PetscFunctionBeginUser;
  PetscCall(SetOption("-obs_columns", columns));
  PetscCall(LoadBytes(file, strlen(file), 2, &found));
  PetscCall(SetOption("-obs_columns", NULL));
  Check(!message[0], "%s\n%s", message, file);
  Check(found.n == (rank ? 0 : 2) && !found.components && found.hasSigmas == hasSigmas, "Misread:\n%s", file);
  Check(!found.n || (!memcmp(found.x, x, sizeof(x)) && !memcmp(found.values, values, sizeof(values))), "Misread:\n%s",
        file);
  Check(!found.sigmas || !memcmp(found.sigmas, sigmas, sizeof(sigmas)), "Wrong sigmas:\n%s", file);
  PetscCall(FathomObservationsReset(&found));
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
    "x;y;value;Temp (\260C);Br\xFCnnen\n0,5;2;-3,25;9;\xC4\n1;0,125;4000;8;\xD6\n",
    "# northing easting head\n2 0.5 -3.25\n0.125 1 4000\n",
    "# y (deg N)  x (deg E)  head [m asl]\n2 0.5 -3.25\n0.125 1 4000\n",
    "\"\",\"x\",\"y\",\"head\"\n\"1\",0.5,2,-3.25\n\"7\",1,0.125,4000\n",
    "well,x,y,head\nA,0.5,2,-3.25\nB,1,0.125,4000\n",
    "SiteNo,Northing_m,Easting_m,head_m\n907,2,0.5,-3.25\n31,0.125,1,4000\n",
    "Well #,x,y,head\n#1,0.5,2,-3.25\n#2,1,0.125,4000\n",
    "well x y head\nA 0.5 2 -3.25\n#2 was redrilled\n#2 1 0.125 4000\n",
    "x,y,2024\n0.5,2,-3.25\n1,0.125,4000\n",
    "Survey 12 of 3 May 2024\nx y value\n0.5 2 -3.25\n1 0.125 4000\n",
    "Year,2024,,\nPlace,,,Result\nwell,x,y,\"Head\n(m)\"\nA,0.5,2,-3.25\nB,1,0.125,4000\nSource: a survey\n",
    "x,y,T\n0.5,2,-3.25\n1,0.125,4000\n",
    "Obs,x,y,head\n1.1,0.5,2,-3.25\n1.2,1,0.125,4000\n",
    "MW1 0.5 2 -3.25\nMW2 1 0.125 4000\n",
    "# northing easting water level\n2 0.5 -3.25\n0.125 1 4000\n",
    "Heads\n3\neasting\nnorthing\nhead\n0.5 2 -3.25\n1 0.125 4000\n",
    "well,x,y,head,note\nMW-1,0.5,2,-3.25\nSUM-1,1,0.125,4000,pumping\n(2 rows)\n",
    ("#  dec_lat_va -- Decimal latitude\nagency_cd\tsite_no\tdec_lat_va\tdec_long_va\tlev_va\n5s\t15s\t16s\t16s\t7s\n"
     "USGS\t0123\t2\t0.5\t-3.25\nUSGS\t0456\t0.125\t1\t4000\n"),
  };

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(files); k++) PetscCall(CheckRead(files[k], NULL, PETSC_FALSE));
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode CheckRefused(const char expected[])
{
  PetscFunctionBeginUser;
  Check(strstr(message, expected), "The error is \"%s\", not \"%s\"", message, expected);
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tables with one sensible reading, or with the option that settles it; and what the reader says of them */
static PetscErrorCode TestColumns(void)
{
  static const char *const cases[][3] = {
    {"Obs,X,Y,Head\n1,0.5,2,-3.25\n2,1,0.125,4000\n", NULL,
     "Read 2 rows of " PATH
     ", skipped 0\n  columns used: x=2 \"X\", y=3 \"Y\", value=4 \"Head\"\n  columns ignored: 1 \"Obs\"\n"},
    {"well,x,y,value\n#1,0.5,2,-3.25\nMW2,1,0.125,4000\n# MW3,1,1,1\n", NULL, "skipped 1: line 4 (a comment)"},
    {"id,x,y,value\n1,0.5,2,-3.25\n#2,1,1,1\n3,1,0.125,4000\n", NULL, "skipped 1: line 3 (a comment)"},
    {"x,y,value,error\n0.5,2,-3.25,0.8125\n1,0.125,4000,1000\n", NULL, "sigma=4 \"error\"\n  columns ignored: none"},
    {"x,y,value,uncertainty (%)\n0.5,2,-3.25,25\n1,0.125,4000,25\n", NULL, "sigma=4 \"uncertainty (%)\" (in percent"},
    {"x,y,value,sd\nm,m,K,%\n0.5,2,-3.25,25\n1,0.125,4000,25\n", NULL, "sigma=4 \"sd\" (in percent"},
    {"x,y,z\n0.5,2,-3.25\n1,0.125,4000\n", NULL, "value=3 \"z\""},
    {"x,y,z,time,head\n0.5,2,0,7,-3.25\n1,0.125,0,7,4000\n", NULL, "ignored: 3 \"z\", 4 \"time\"\n"},
    {"x,y,value\n1,2,\n0.5,2,-3.25\n1,2,NaN\n1,2,#N/A\n1,2,-9999\nNA,2,3\n1,0.125,4000\n", NULL,
     "skipped 5: line 2 (no value), line 4 (no value), line 5 (no value), line 6 (no value), line 7 (no "
     "coordinates)\n"},
    {"well,x,y,head\nA,0.5,2,-3.25\nB,1,1\nC,1,1,flowing\nD,1,0.125,4000\n", NULL,
     "skipped 2: line 3 (no value), line 4 (no value)\n"},
    {"id,well,x,y,head\n1,A,0.5,2,-3.25\n2,B,1,0.125,4000\n,Mean,0.75,1,1998\n", NULL, "skipped 1: line 4 (a total)"},
    {"1,,3\n0.5,2,-3.25\n1,0.125,4000\n", NULL, "skipped 1: line 1 (no coordinates)"},
    {"x,y,value,note\n0.5,2,-3.25,\n1,0.125,4000,at max depth\n1.5,2.125,3996.75,Total\n", NULL, "line 4 (a total)"},
    {"well,x,y,value\nA,0.5,2,-3.25\nB,1,0.125,4000\nTotal of 2 wells,1.5,2.125,3996.75\n", NULL,
     "skipped 1: line 4 (a total)"},
    {"level,err,a,b,c\n-3.25,0.8125,2,0.5,1.5\n4000,1000,0.125,1,2.5\n", "x=b,y=3,value=Level,sigma=err", "sigma=2"},
    {"x;y;Temp (C);head, corrected [m]\n0.5;2;1.5;-3.25\n1;0.125;2.5;4000\n", "value=head, corrected, x=1", "value=4"},
    {"x,y,T,a=b\n0.5,2,1.5,-3.25\n1,0.125,2.5,4000\n", "value=4,x=x,y=y", "ignored: 3 \"T\" (times that differ)"},
    {"x,y,value,sigma\n0.5,2,-3.25,0\n1,0.125,4000,0\n", "sigma=none", "ignored: 4 \"sigma\""},
    {"-3.25 7 2 0.5\n4000 8 0.125 1\n", "x=4,y=3,value=1", "ignored: 2"},
  };

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscCall(CheckRead(cases[k][0], cases[k][1], (PetscBool)(strstr(cases[k][2], "sigma=") != NULL)));
    Check(rank ? !report[0] : !!strstr(report, cases[k][2]), "The report is \"%s\", not \"%s\"", report, cases[k][2]);
  }
  PetscCall(SetOption("-obs_hash_names", "1"));
  PetscCall(CheckRead("well,x,y,value\n#A,0.5,2,-3.25\nB,1,0.125,4000\n", NULL, PETSC_FALSE));
  PetscCall(SetOption("-obs_hash_names", "0"));
  PetscCall(CheckRead("well,x,y,value\n#A,1,1,1\nB,0.5,2,-3.25\n#3,1,1,1\nD,1,0.125,4000\n", NULL, PETSC_FALSE));
  PetscCall(SetOption("-obs_hash_names", NULL));
  PetscFunctionReturn(PETSC_SUCCESS);
}

/* Tables with several readings are refused, and the option in the message reads them. */
static PetscErrorCode TestAdvice(void)
{
  static const char *const cases[][3] = {
    {"well,x,y,head,temperature\nA,0.5,2,-3.25,11.0\nB,1,0.125,4000,11.5\n",
     "value could be \"head\" or \"temperature\""},
    {"bore,x,y,head\n17,0.5,2,-3.25\n4,1,0.125,4000\n", "value could be \"bore\" or \"head\""},
    {"x,y,time,value\n0.5,2,0,-3.25\n1,0.125,1,4000\n", "\"time\" seems to hold times that differ"},
    {"x,y,SampleDate,head\n0.5,2,2024-01-02,-3.25\n1,0.125,2024-01-03,4000\n", "times that differ"},
    {"x,y,sampled,head\n0.5,2,1.2.2024,-3.25\n1,0.125,1.3.2024,4000\n", "times that differ"},
    {"x,y,value,+/-\n0.5,2,-3.25,1\n1,0.125,4000,2\n", "seems to hold errors"},
    {"x,y,z,head\n0.5,2,-3.25,\n1,0.125,4000,\n", "no column is clearly value"},
    {"x,y,z,value\n0.5,2,1,-3.25\n1,0.125,2,4000\n", "\"z\" seems to hold a coordinate that the mesh lacks"},
    {"x,y,head,head_err\n0.5,2,-3.25,0.8125\n1,0.125,4000,1000\n", "no column is clearly sigma"},
    {"x,y,value,variance\n0.5,2,-3.25,1\n1,0.125,4000,2\n", "\"variance\" seems to hold errors"},
    {"x,y,value (m),error (cm)\n0.5,2,-3.25,1\n1,0.125,4000,2\n", "\"error (cm)\" seems to hold errors"},
    {"x,y,value,error (95 %)\n0.5,2,-3.25,1\n1,0.125,4000,2\n", "seems to hold errors"},
    {"x,y,value,Value\n0.5,2,-3.25,1\n1,0.125,4000,2\n", "value could be \"value\" or \"Value\""},
    {"a,b,head\n0.5,2,-3.25\n1,0.125,4000\n", "line 1: no column is clearly x"},
    {"# along across head\n0.5 2 -3.25\n1 0.125 4000\n", "line 1: no column is clearly x"},
    {"# water level at x and y\n0.5 2 -3.25\n1 0.125 4000\n", "line 1: this looks like a header"},
    {"# 1: northing\n# 2: easting\n# 3: head\n2 0.5 -3.25\n0.125 1 4000\n", "this looks like a header"},
    {"1 0.5 2 -3.25\n2 1 0.125 4000\n", "without a header, no column is clearly x"},
    {"\"x\" \"y\" \"value\"\n\"1\" 0.5 2 -3.25\n\"7\" 1 0.125 4000\n", "but the rows have 4 fields"},
    {"x,y,value,sd\n0.5,2,-3.25,1\n1,0.125,4000,\n", "line 3: sigma is \"\""},
  };

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    FathomObservations found;
    char               option[100];

    PetscCall(LoadBytes(cases[k][0], strlen(cases[k][0]), 2, &found));
    PetscCall(CheckRefused(cases[k][1]));
    PetscCall(CheckRefused("-obs_columns "));
    Check(sscanf(strstr(message, "-obs_columns "), "%*s %99s", option) == 1, "No option in \"%s\"", message);
    PetscCall(CheckRead(cases[k][0], option, (PetscBool)(strstr(option, "sigma=4") != NULL)));
  }
  PetscFunctionReturn(PETSC_SUCCESS);
}

static PetscErrorCode TestRefusals(void)
{
  static const char *const cases[][3] = {
    {"", "has no observations"},
    {"x,y,value\n", "has no observations"},
    {"x,y,value\n1,2,nan\n", "has no observations, only rows to skip: line 2 (no value)"},
    {"x,y,value\n1,2,1e999\n", PATH ", line 2: value is \"1e999\""},
    {"x,y,value\n1,2,3 K\n", "line 2: value is \"3 K\""},
    {"x,y,value\n1,2,3\n1,2,<0.5\n", "line 3: value is \"<0.5\""},
    {"x,y,value,tds\n1,2,3,4\n1,3,4\n", "line 3: the row has 3 fields, but the table has 4"},
    {"x,y,value\n1,2,3\n0,5,2,3\n", "line 3: the row has 4 fields, but the table has 3"},
    {"x,y,value\n1,2,3\n1;2;3\n", "line 3: this is another header, or a row with other delimiters"},
    {"x,y,value\n0,5,2,3\n", "line 1: this looks like a header, but the rows have 4 fields"},
    {"x,y,value\n1,2,3\ny,x,value\n1,2,3\n", "line 3: this is another header"},
    {"id,x,y\n1,2,3\n", "line 1: no column is clearly value"},
    {"x,y,well_id\n0.5,2,101\n1,2,205\n", "line 1: no column is clearly value"},
    {"x,y,bore\n0.5,2,17\n1,2,4\n", "the whole numbers under \"bore\" could be values or labels"},
    {"well,x,y,value\n#A,1,2,3\nB,1,2,3\n", "line 2: give -obs_hash_names 1 if # begins a name, or 0 for a comment"},
    {"x,y,value\n1,2,3\n", "there is no free column \"haed\" for value", "value=haed"},
    {"x,y,value\n1,2,3\n", "there is no free column \"4\" for sigma", "x=1,y=2,value=3,sigma=4"},
    {"x,y,value\n1,2,3\n", "there is no free column \"1\" for y", "x=1,y=1"},
    {"x,y,value\n1,2,3\n", "\"valeu=3\" is not a list", "x=1,valeu=3"},
    {"x,y,value\n1,2,3\n", "\"z=3\" is not a list", "z=3"},
    {"x,y,value\n1,2,3\n", "\"1,2,3\" is not a list", "1,2,3"},
    {"x;y;value\n0,5;1;1.234\n", "line 2: value is 1.234, but line 2 has 0,5"},
    {"x\ty\tvalue\n1\t2\t3\n1\t2\t1,234\n", "line 3: 1,234 may have a decimal mark or a thousands separator"},
    {"x,y,value,sigma\n1,2,3,0\n", "line 2: sigma is 0, but must be positive"},
    {"x,y,value,component\n1,2,3,0.5\n", "line 2: component is 0.5"},
    {"x,y,value\n1,2,3\n\"1,2,3\n", "line 3: a quote is not closed"},
    {"<html>\n", "has no observations"},
  };
  FathomObservations found;
  static char        wide[70000] = "x,y,value\n1,2,3\n";

  PetscFunctionBeginUser;
  for (size_t k = 0; k < PETSC_STATIC_ARRAY_LENGTH(cases); k++) {
    PetscCall(SetOption("-obs_columns", cases[k][2]));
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
  PetscCall(LoadBytes("x\0,\0", 4, 2, &found));
  PetscCall(CheckRefused("-obs_encoding UTF-16LE"));
  PetscCall(LoadBytes("\xFF\xFEx", 3, 2, &found));
  PetscCall(CheckRefused("cut off"));
  PetscCall(SetOption("-obs_encoding", "UFT-16"));
  PetscCall(Load(PATH, 2, &found));
  PetscCall(CheckRefused("the encoding is unknown"));
  PetscCall(SetOption("-obs_encoding", NULL));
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
                                         {"station", "Note", "ID"}};
  const int                damaged    = s->nRows - 1 - (s->header ? Draw(s->nRows) : 0);
  int                      line       = 0;

  if (Draw(2)) PutLine(s, PICK("Survey", "# made in 2024 by script", ""));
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
  const int   width = 1 + !Draw(3), high = Draw(2), marked = Draw(2);
  size_t n = marked ? (size_t)sprintf(bytes, "%s", width == 1 ? "\xEF\xBB\xBF" : high ? "\xFF\xFE" : "\xFE\xFF") : 0;

  PetscFunctionBeginUser;
  for (int i = 0; i < s->length; i++) {
    for (int b = 0; b < width; b++) bytes[n++] = width == 2 && b == high ? '\0' : s->text[i];
  }
  PetscCall(SetOption("-obs_encoding", width == 1 || marked ? NULL : high ? "UTF-16LE" : "UTF-16BE"));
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

/* A row without a value is skipped, and one with a damaged value is refused. Both are named. */
static PetscErrorCode TestMissingValue(void)
{
  const int          missing = Draw(2);
  Sample             s;
  FathomObservations found;
  char               where[32];

  PetscFunctionBeginUser;
  DrawSample(&s);
  if (s.dim == 1) s.decimalComma = 0; /* "0,5" alone would be a whole row */
  /* Between blanks, an empty field is a missing field. */
  const int line = WriteSample(&s, missing ? PICK(s.delimiter[0] == ' ' ? "-" : "", "NaN", "NA", "?")
                                           : PICK("-inf", "3K", "1e400", "0x10"));

  /* A column without any number is not recognized as the value, unless it has that very name. */
  if (!missing && s.nRows == 1 && strstr(s.text, "Observed")) memcpy(strstr(s.text, "Observed"), "value(m)", 8);
  (void)snprintf(where, sizeof(where), missing ? "line %d (no value)" : "line %d:", line);
  PetscCall(LoadSample(&s, &found));
  if (missing && s.nRows > 1)
    Check(!message[0] && (rank || (found.n == s.nRows - 1 && strstr(report, where))), "\"%s%s\" does not skip %s\n%s",
          message, report, where, s.text);
  else Check(strstr(message, where), "\"%s\" does not name %s\n%s", message, where, s.text);
  PetscCall(FathomObservationsReset(&found));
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
  PetscCall(TestColumns());
  PetscCall(TestAdvice());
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
