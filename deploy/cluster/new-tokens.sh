#!/bin/sh
# Writes the usual secrets and two for NATS to .env beside this script. It never replaces that file.
set -eu
here="$(dirname "$0")"
"$here/../new-tokens.sh" "$here"
for name in NATS_PASSWORD NATS_ROUTE_PASSWORD; do
  # NATS would read a value that starts with a digit as a number.
  echo "$name=p$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >>"$here/.env"
