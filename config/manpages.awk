# awk -v folder=DIR -f manpages.awk FILE...: writes a page for man(1) from each comment in the format of PETSc's manual pages.
function text(line) {
  gsub(/\\/, "\\\\e", line)
  gsub(/-/, "\\-", line)
  while (sub(/`/, "\\fB", line)) sub(/`/, "\\fR", line)
  return "\\&" line "\n"
}

function write(    file) {
  file = folder "/" name ".3"
  printf ".TH %s 3 \"\" Fathom \"Fathom manual\"\n.nh\n.ad l\n.SH NAME\n%s\\- %s", name, name " ", summary > file
  if (synopsis) printf ".SH SYNOPSIS\n.B #include <fathom.h>\n.PP\n%s", synopsis > file
  printf "%s%s", (body ~ /^\.SH/ ? "" : ".SH DESCRIPTION\n"), body > file
  close(file)
  state = ""
}

/^\/\*(@C?|MC|[EJS])$/ { state = "name"; body = synopsis = ""; next }
!state { next }
{ line = $0; sub(/^ +/, "", line) }

state == "name" { name = $1; sub(/^[^ ]+ +- +/, "", line); summary = text(line); state = "summary"; next }
state == "summary" { if (line) summary = summary text(line); else state = "body"; next }
state == "declaration" { synopsis = synopsis text(line); if (line ~ /\)$/) write(); next }

/^@\*\/$/ { state = "declaration"; next }
/^[MEJS]\*\/$/ { write(); next }
/^\.vb$/ { body = body ".EX\n"; verbatim = 1; next }
/^\.ve$/ { body = body ".EE\n"; verbatim = 0; next }
verbatim { body = body text($0); next }
/^\.seealso:/ { body = body ".SH SEE ALSO\n" text(substr(line, 11)); next }
/^  Level: / { body = body ".SH LEVEL\n" text($2); next }
/^  [A-Z][a-z]+( [A-Z][a-z]+)*:$/ { body = body ".SH " toupper(substr(line, 1, length(line) - 1)) "\n"; next }
/^[-+.] / && match(line, / +- /) {
  body = body ".TP\n" text("`" substr(line, 3, RSTART - 3) "`") text(substr(line, RSTART + RLENGTH))
  next
}
{ body = body (line ? text(line) : ".PP\n") }
