/* Decides what the columns of a table mean, from the user's wishes, their names and their contents. */
#include <ctype.h>
#include <strings.h>
#include "src/io/table.h"

#define AXES              (BIT(X) | BIT(Y) | BIT(Z))
#define TIMES             (BIT(WHEN) | BIT(CLOCK))
#define ERRORS            (BIT(SIGMA) | BIT(SPREAD))
#define DATE              "%*[0-9]%*1[-/.:]%*[0-9]%1[-/.:]"
#define IS(c, kind)       ((c)->is & BIT(kind))
#define MENTIONS(c, kind) ((c)->mentions & BIT(kind))
#define WORD(text)        ((FathomField){text, strlen(text)})

const char *RoleName(const FathomTable *table, int role)
{
  static const char *const names[] = {"x",     "y",    "z",     "value", "component", "sigma", "source",
                                      "field", "time", "clock", "x_ref", "y_ref",     "z_ref"};

  return role == FATHOM_VALUE && table->use.kind == FATHOM_TABLE_SOURCES ? "rate" : names[role];
}

/* In the order of the kinds */
static const char *const vocabulary[] = {
  " x xcoord xcoordinate e east easting lon long longitude ",
  " y ycoord ycoordinate n north northing lat latitude ",
  " z zcoord zcoordinate ",
  " value values val obs observed observation measured measurement data ",
  " component comp ",
  (" sigma sigmas \u03C3 std stdev stddev sd standarddeviation noisestd uncertainty uncertainties unc error errors err "
   "errorbar stderr stderror standarderror "),
  " source src sourcename sourceid ",
  "",
  " time times t date datetime timestamp elapsed day days hours minutes seconds ",
  "",
  " xref ",
  " yref ",
  " zref ",
  (" variance var weight accuracy acy precision tolerance deviation sig se sem rms rmse noise ci cv rel relative 95 "
   "2\u03C3 \u00B1 \u2030 "),
  (" time times t date dt datetime timestamp timestep step elapsed period epoch year month day days hour hours minutes "
   "seconds "),
  (" id fid objectid wellid index no nr number code name label row station site well obs observation measurement "
   "unnamed note notes comment remarks "),
  " percent pct ",
  " head level drawdown pressure temperature temp concentration displacement rate discharge current q ",
  " na nan null none nd nm nr ns nodata notmeasured missing dry flowing blocked ",
  " total totals subtotal sum mean average avg median min max count std overall "};

/* Case, punctuation and a unit in brackets do not count. A capital or a digit after a small letter begins a word. */
int NameGetKinds(FathomField name, PetscBool whole)
{
  char   word[32] = " ";
  size_t n        = 1;
  int    kinds    = 0;

  for (int i = 0, before = ' '; before; i++) {
    const int c      = i < (int)name.length && !strchr("([", name.start[i]) ? (unsigned char)name.start[i] : 0;
    const int letter = c >= 0x80 || isalnum(c);

    if (n > 1 && (!c || (!whole && (!letter || (!islower(c) && islower(before) && c < 0x80))))) {
      memcpy(word + n, " ", 2);
      for (int kind = 0; kind <= FATHOM_TOTAL; kind++) kinds |= (strstr(vocabulary[kind], word) != NULL) << kind;
      n = 1;
    }
    if (letter && n < sizeof(word) - 2) word[n++] = (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c);
    kinds |= (c == '%') << FATHOM_PERCENT | (c == '#') << FATHOM_LABEL | (c == '/' && before == '+') << FATHOM_SPREAD;
    before = c;
  }
  return kinds;
}

static int Same(FathomField a, FathomField b)
{
  return a.length && a.length == b.length && !strncasecmp(a.start, b.start, a.length);
}

static FathomField WithoutUnit(FathomField name)
{
  for (size_t i = 0; i < name.length; i++) name.length = strchr("([", name.start[i]) ? i : name.length;
  while (name.length && name.start[name.length - 1] == ' ') name.length--;
  return name;
}

int NameIsKnown(const FathomTable *table, FathomCell cell, PetscBool whole)
{
  int known = NameGetKinds(cell.text, whole) % BIT(ROLES) & ~(table->use.timed ? 0 : BIT(WHEN));

  known |= Same(WithoutUnit(cell.text), WORD(RoleName(table, FATHOM_VALUE)));
  for (int k = 0; k < FATHOM_ROLES; k++) known |= Same(WithoutUnit(table->wishes[k]), WithoutUnit(cell.text));
  return known && !cell.isNumber;
}

/* A name may hold commas: an entry ends at the last comma before the next "=". */
void ColumnsReadWishes(FathomTable *table, const char list[])
{
  for (const char *at = list, *end; *at && !table->fault[0]; at = end + strspn(end, ", ")) {
    const FathomField key  = WithoutUnit((FathomField){at, strcspn(at, "=")});
    const char       *name = at + strcspn(at, "=");
    int               role = 0;

    name += strspn(name, "= ");
    for (end = name + strcspn(name, "="); end > name && *end && *end != ',';) end--;
    while (role < FATHOM_ROLES && !Same(key, WORD(RoleName(table, role)))) role++;
    if (role == FATHOM_ROLES || end == name || table->wishes[role].length || (1 << role & AXES & ~table->needed) ||
        (1 << role & TIMES && !table->use.timed))
      TableFail(table, 0,
                "\"%.60s\" is not a list like x=2,y=3,value=head,sigma=err that suits the mesh and the equation", at);
    else table->wishes[role] = (FathomField){name, (size_t)(end - name)};
  }
}

/* The grounds for giving a column a role, the best first. From BY_GUESS on, they only serve the advice. */
enum { BY_NUMBER, BY_WISH, BY_NAME, BY_SYNONYM, BY_DEFAULT, BY_BEING_LAST, BY_GUESS, BY_FORCE };

/* Beside a column of dates, one that is named "time" holds the time of day. */
static int FitsTime(const FathomTable *table, const FathomColumn *c, int role, int ground)
{
  const FathomColumn *when = table->place[FATHOM_WHEN];

  if (role == FATHOM_CLOCK)
    return ground == BY_SYNONYM && c->isClock && when && when->isDate &&
           !memchr(when->first.start, ':', when->first.length);
  if (c->isClock && table->hasDates) return 0;
  if (ground == BY_NAME) return Same(WithoutUnit(c->name), WORD("time"));
  return ground == BY_SYNONYM && (c->isDate || c->isClock || (c->hasNumber && MENTIONS(c, WHEN)));
}

static int Fits(const FathomTable *table, const FathomColumn *c, int role, int ground)
{
  const FathomField wish = table->wishes[role], name = WithoutUnit(c->name);
  const int         number = (int)(c - table->columns) + 1, spare = c->is & AXES & ~table->needed;
  const int         isLabel = c->hasFraction ? IS(c, LABEL) : MENTIONS(c, LABEL) || !c->name.length;

  if (ground == BY_NUMBER) return TextToCell(wish).isNumber && TextToCell(wish).value == number;
  if (ground == BY_WISH) return Same(wish, c->name) || Same(wish, name);
  if (1 << role & TIMES) return FitsTime(table, c, role, ground);
  if (ground == BY_NAME) return Same(name, WORD(RoleName(table, role)));
  if (ground == BY_SYNONYM && table->use.kind == FATHOM_TABLE_SERIES)
    return c->hasNumber && !IS(c, LABEL) && !MENTIONS(c, TIME) && !MENTIONS(c, WHEN);
  if (role >= FATHOM_VALUE && ground == BY_SYNONYM) /* "Obs" may be the number of the row */
    return c->is & 1 << role && (!IS(c, LABEL) || (c->hasFraction && number > 1));
  if (role > FATHOM_VALUE) return ground == BY_GUESS && c->hasNumber && (c->mentions & (ERRORS | AXES)) == 1 << role;
  if (ground == BY_FORCE || !c->hasNumber) return ground == BY_FORCE;
  if (ground == BY_SYNONYM) return c->mentions & 1 << role && !(c->mentions & ERRORS);
  if (role < FATHOM_VALUE) return !isLabel && (!spare || c->varies);
  if (ground == BY_DEFAULT) return !isLabel && !spare && !(c->mentions & ERRORS) && !MENTIONS(c, TIME);
  return ground == BY_GUESS || (number == table->nFilled && (spare == BIT(Z) || Same(name, WORD("T"))));
}

static void Place(FathomTable *table, int role, int ground)
{
  FathomColumn *c    = NULL;
  const char   *name = RoleName(table, role);
  const int     line = table->header.line, guess = ground >= (role < FATHOM_VALUE ? BY_DEFAULT : BY_GUESS);

  for (FathomColumn *d = table->columns; d < table->columns + table->n; d++) {
    if (d->role || !Fits(table, d, role, ground)) continue;
    if (c && line && !guess)
      TableFail(table, line, "%s could be \"%.*s\" or \"%.*s\"", name, SHOW(c->name), SHOW(d->name));
    if (!c || d->hasNumber > c->hasNumber || (line && role == FATHOM_VALUE && d->hasFraction > c->hasFraction)) c = d;
  }
  if (!c && ground == BY_WISH && table->wishes[role].length)
    TableFail(table, line, "there is no free column \"%.*s\" for %s", SHOW(table->wishes[role]), name);
  if (!c && ground == BY_FORCE && role <= FATHOM_VALUE) TableFail(table, line, "no column is left for %s", name);
  if (!c) return;
  c->role            = name;
  table->place[role] = c;
  if (ground < BY_DEFAULT || table->bare) return;
  if (guess || !line) TableFail(table, line, "%sno column is clearly %s", line ? "" : "without a header, ", name);
  if (!c->hasFraction && !MENTIONS(c, QUANTITY))
    TableFail(table, line, "the whole numbers under \"%.*s\" could be values or labels", SHOW(c->name));
}

/* Sigma is in the value's unit, or a percentage of the value. A column in another unit is taken only by wish. */
static void CheckUnit(FathomTable *table, FathomColumn *sigma, const FathomColumn *value)
{
  const int unit = NameGetKinds(sigma->unit, PETSC_FALSE), percent = (sigma->mentions | unit) & BIT(PERCENT);

  if (!value && (percent || unit & BIT(SPREAD)))
    TableFail(table, table->header.line, "\"%.*s\" is no standard deviation in the unit of the state",
              SHOW(sigma->name));
  if (!value) return;
  const int same = !sigma->unit.length || !value->unit.length || Same(sigma->unit, value->unit);

  table->percent = unit & BIT(SPREAD) ? 0 : percent & ~(value->mentions | NameGetKinds(value->unit, PETSC_FALSE));
  if (table->percent) sigma->remark = "in percent of the value";
  else if ((percent || unit & BIT(SPREAD) || !same) && !table->wishes[FATHOM_SIGMA].length) sigma->role = NULL;
  if (!sigma->role) table->place[FATHOM_SIGMA] = NULL;
}

static int IsOptional(const FathomTable *table, int role)
{
  if (1 << role & TIMES) return table->use.timed;
  if (table->use.kind == FATHOM_TABLE_SERIES) return 0;
  if (role >= FATHOM_X_REF)
    return table->use.kind != FATHOM_TABLE_SOURCES && table->needed & 1 << (role - FATHOM_X_REF);
  if (role == FATHOM_FIELD) return table->use.mixed != NULL;
  if (role == FATHOM_SOURCE) return table->use.sources != NULL;
  return role != FATHOM_SIGMA || table->use.kind == FATHOM_TABLE_DATA || table->use.noisy;
}

/* Which rows belong together, and whether they are differences, must not be left to a guess. */
static void CheckSurvey(FathomTable *table, int open)
{
  FathomColumn **place       = table->place;
  int            nReferences = 0;

  for (int role = FATHOM_X_REF; role < FATHOM_ROLES; role++) nReferences += place[role] != NULL;
  if (nReferences && nReferences < table->nAxes) TableFail(table, 0, "the reference point lacks a coordinate");
  if (!table->use.sources || place[FATHOM_SOURCE]) return;
  if (table->use.kind != FATHOM_TABLE_SOURCES && table->use.sources->n > 1)
    TableFail(table, 0, "there are %d sources, but no column is named source; add source=COLUMN to the option below",
              (int)table->use.sources->n);
  for (const FathomColumn *c = table->columns; c < table->columns + table->n && table->use.kind == FATHOM_TABLE_SOURCES;
       c++) {
    if (!c->role && c->varies && open & BIT(SOURCE) && (c->hasText || MENTIONS(c, LABEL)))
      TableFail(table, 0, "add source=%d to the option below if the rows act one at a time, or source=none if together",
                (int)(c - table->columns) + 1);
  }
}

static void NoteDates(FathomTable *table, FathomColumn *c)
{
  const int dated = c->hasNumber && !MENTIONS(c, LABEL) && sscanf(c->first.start, DATE, (char[2]){0}) == 1;

  c->isClock = table->use.timed && c->hasNumber && sscanf(c->first.start, "%*2[0-9]:%1[0-9]", (char[2]){0}) == 1;
  c->isDate  = !c->isClock && (dated || (MENTIONS(c, WHEN) && c->first.length && !TextToCell(c->first).isNumber));
  table->hasDates |= c->isDate;
  if (dated || c->isClock) c->is = c->mentions = BIT(TIME);
}

/* A unit in the header counts once that of the equation is known. */
static void CheckTime(FathomTable *table)
{
  FathomColumn *c = table->place[FATHOM_WHEN];

  table->timeScale = 1;
  if (!c && table->use.kind != FATHOM_TABLE_SOURCES)
    TableFail(table, 0,
              "the equation depends on time, but no column is named time; add time=COLUMN to the option below");
  if (!c || c->isDate || c->isClock || table->clock.unit == 0) return;
  const FathomField text = c->unit.length ? c->unit : c->name;
  const PetscReal   unit = ClockFindUnit(text.start, text.length);

  if (unit > 0) table->timeScale = unit / table->clock.unit;
  else if (c->unit.length)
    TableFail(table, table->header.line, "\"%.*s\" is no unit of time like s, min, h, d or year", SHOW(c->unit));
  if (table->timeScale != 1) c->remark = "converted to -time_unit";
}

void ColumnsChoose(FathomTable *table)
{
  FathomColumn **place = table->place, *const end = table->columns + table->n;
  int open = table->needed, nNumeric = 0, unwished = 0; /* who names all that is needed has seen the other columns */

  for (int role = 0; role < FATHOM_ROLES; role++) {
    if (!table->wishes[role].length) unwished |= table->needed & 1 << role;
    if (role > FATHOM_VALUE && IsOptional(table, role) && !Same(table->wishes[role], WORD("none"))) open |= 1 << role;
  }
  for (FathomColumn *c = table->columns; c < end; nNumeric += c++->hasNumber) {
    const size_t bare = WithoutUnit(c->name).length, unit = bare + strspn(c->name.start + bare, " ") + 1;

    if (unit < c->name.length) c->unit = (FathomField){c->name.start + unit, c->name.length - unit - 1};
    c->is       = NameGetKinds(c->name, PETSC_TRUE);
    c->mentions = NameGetKinds(c->name, PETSC_FALSE);
    NoteDates(table, c);
  }
  if (table->use.kind == FATHOM_TABLE_SERIES && !table->header.line && !table->hasDates && table->nFilled == 2) {
    table->wishes[FATHOM_WHEN]  = WORD("1");
    table->wishes[FATHOM_VALUE] = WORD("2");
  }
  table->bare = !table->header.line && table->use.kind != FATHOM_TABLE_SERIES &&
                (nNumeric == table->dim + 1 || table->nFilled == table->dim + 1);
  if (unwished && table->suspect.line && !table->header.line)
    TableFail(table, table->suspect.line, "this looks like a header, but the rows have %d fields", table->n);
  for (int ground = 0; ground <= (unwished || table->fault[0] ? BY_FORCE : BY_SYNONYM); ground++) {
    if (ground > BY_WISH && table->bare) ground = BY_FORCE;
    for (int k = 0; k < FATHOM_ROLES; k++) {
      const int role = k < 2 && table->suspect.line && table->firstAxis == BIT(Y) ? 1 - k : k;

      if (open & 1 << role && !place[role]) Place(table, role, ground);
    }
  }
  if (table->needed & BIT(VALUE) && !place[FATHOM_VALUE]) return;
  table->chosen = 1;
  CheckSurvey(table, open);
  if (table->use.timed) CheckTime(table);
  if (place[FATHOM_SIGMA]) CheckUnit(table, place[FATHOM_SIGMA], place[FATHOM_VALUE]);
  for (FathomColumn *c = table->columns; c < end; c++) {
    if (c->role || !c->first.length) continue;
    if (c->mentions & ERRORS && c->hasNumber && !place[FATHOM_SIGMA] && open & BIT(SIGMA)) c->remark = "errors";
    if (c->varies && MENTIONS(c, TIME)) c->remark = "times that differ";
    if (c->varies && c->is & AXES & ~table->needed) c->remark = "a coordinate that the mesh lacks";
    if (table->use.sources && c->hasFraction && c->mentions & AXES & table->needed && !MENTIONS(c, SOURCE))
      c->remark = table->use.kind == FATHOM_TABLE_SOURCES
                    ? "another pole, which needs a row of its own"
                    : "another point; that of a difference is x_ref, y_ref, z_ref";
    if (unwished && c->remark) TableFail(table, 0, "\"%.*s\" seems to hold %s", SHOW(c->name), c->remark);
  }
  table->advise = table->fault[0] != 0;
}
