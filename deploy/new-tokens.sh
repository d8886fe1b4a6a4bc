#!/bin/sh
# Writes fresh secrets to DIRECTORY/.env, by default beside this script, for Compose or kustomize.
# It never replaces a file that is there.
set -euC
umask 077
file="${1:-$(dirname "$0")}/.env"
for name in INGEST_TOKEN READ_TOKEN ADMIN_TOKEN GRAFANA_PASSWORD; do
  echo "$name=$(od -An -N24 -tx1 /dev/urandom | tr -d ' \n')"
done >"$file"
echo "Wrote $file"
