#!/bin/sh
# Installs Sourcegate and its models from the folder that `make offline` wrote, into .venv beside this file.
set -eu
cd "$(dirname "$0")"
"${PYTHON:-python3}" -m venv .venv
.venv/bin/pip install --quiet --no-index wheels/*.whl
cache=$(.venv/bin/python -c 'from sourcegate.settings import Settings; print(Settings().cache)')
mkdir -p "$cache"
cp -R cache/. "$cache"
echo "Ready. Try: $PWD/.venv/bin/sourcegate demo"
