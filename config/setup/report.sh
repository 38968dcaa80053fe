#!/usr/bin/env bash
# report.sh ARGUMENT...: runs tutorials/report.py with a Python that has Matplotlib, which is installed if none has.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "${BASH_SOURCE[0]}")/steps.sh"

python=python3
if ! "$python" -c 'import matplotlib' &>/dev/null; then
  python=/usr/bin/python3
  need python3-matplotlib "$python" -c 'import matplotlib'
  install_missing
fi
exec "$python" "$root/tutorials/report.py" "$@"
