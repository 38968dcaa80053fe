#!/usr/bin/env bash
# Builds the manual as a site. A broken link, a page that the menu lacks, or an option without a description is an error.
# shellcheck source-path=SCRIPTDIR
. "$(dirname "${BASH_SOURCE[0]}")/steps.sh"

tools=('mkdocs==1.6.*' 'mkdocstrings-python==2.*' pygments)
venv=$deps/docs

install_tools() {
  python3 -m venv --clear "$venv"
  "$venv/bin/pip" install --no-compile "${tools[@]}"
}

need python3-venv python3 -c 'import ensurepip'
install_missing
once docs-tools "$venv ${tools[*]}" "Installing MkDocs" install_tools
logged docs "Building the manual" "$venv/bin/mkdocs" build --config-file "$root/mkdocs.yml" --site-dir "$build/site"
say "Open $build/site/index.html"
