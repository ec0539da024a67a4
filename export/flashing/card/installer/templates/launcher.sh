#!/bin/sh
export PYTHONPATH=/opt/smearkit/current/site SMEARKIT_DATA_DIR=/var/lib/smearkit
export SMEARKIT_BUNDLE="${SMEARKIT_BUNDLE:-/opt/smearkit/current/bundle.zip}"
export SMEARKIT_THICK_BUNDLE="${SMEARKIT_THICK_BUNDLE:-/opt/smearkit/current/thick-bundle.zip}"
exec /usr/bin/python3 -P -s -m toolkit "$@"
