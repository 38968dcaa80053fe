# awk -f layers.awk layers.txt FILE...: fails if a file of the library includes a header of a higher layer.
function layer(path,    stem) {
  if (path ~ /^(include\/)?fathom[.\/]/) {
    stem = path
    sub(/.*\//, "", stem)
    sub(/\..*/, "", stem)
    return headers[stem]
  }
  sub(/\/[^\/]*$/, "", path)
  return folders[path]
}

function refuse(cause) {
  print FILENAME ":" FNR ": " cause
  status = 1
}

NR == FNR {
  if (/^#/) next
  folders[$1] = FNR
  for (i = 2; i <= NF; i++) headers[$i] = FNR
  next
}

FNR == 1 && !(own = layer(FILENAME)) { refuse("this file has no place in " ARGV[1]) }

own && /^ *# *include *("|<fathom[.\/])/ {
  split($0, parts, /["<>]/)
  included = layer(parts[2])
  if (!included) refuse(parts[2] " has no place in " ARGV[1] "; name it by its path from the top folder")
  else if (included > own) refuse(parts[2] " is in a higher layer")
}

END { exit status }
