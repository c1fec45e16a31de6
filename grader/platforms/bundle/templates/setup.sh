#!/usr/bin/env bash
# Gradescope runs this once, as root, when it builds the image.
set -euo pipefail
umask 022

source="$(cd "$(dirname "${BASH_SOURCE[0]}")" && pwd)"
[ -f "$source/bundle.json" ] || source="${AUTOGRADER_ROOT:-/autograder}/source"
root="${AUTOGRADER_ROOT:-$(dirname "$source")}"
python="${GRADER_PYTHON:-python3}"

if ! "$python" -c 'import ctypes, ensurepip; ctypes.CDLL("libseccomp.so.2")' 2>/dev/null; then
    apt-get update
    DEBIAN_FRONTEND=noninteractive apt-get install -y python3 python3-venv libseccomp2
fi
if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 10))'; then
    echo "The grader needs Python 3.10 or later. Choose Ubuntu 22.04 or later as the base image." >&2
    exit 1
fi

# Beside the bundle, which student code may not read, and apart from Gradescope's own Python.
# Only libraries are installed: the grader itself is in the bundle.
"$python" -m venv "$root/grader-venv"
cd "$source"
"$root/grader-venv/bin/python" -m pip install --disable-pip-version-check \
    -r grader-requirements.txt -r requirements.txt

# A bank that cannot load here fails the build, and not the first student.
AUTOGRADER_ROOT="$root" GRADER_PYTHON="" bash "$source/run_autograder" --check
