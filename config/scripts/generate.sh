#!/usr/bin/env bash
# `make generate`: write the files that derive from others, under the folder given.
set -euo pipefail
config=$(cd "$(dirname "$0")/.." && pwd)
out=$1

# write FILE COMMAND...: a command that fails leaves the file as it was.
write() {
  local text
  text=$("${@:2}")
  mkdir -p "$(dirname "$out/$1")"
  printf '# Written by make generate. Do not edit.\n%s\n' "$text" >"$out/$1"
}

join() { (cd "$config" && awk 'FNR == 1 && NR > 1 { print "---" } !/^ *#/' "$@"); }

# A chart can neither run a program nor read outside its folder.
chart() {
  cat <<END
apiVersion: v2
name: slicetoll
description: slicetoll as a Deployment of its own, for clusters where Kueue's pod cannot be changed
version: $1
appVersion: $1
kubeVersion: ">=1.34.0-0"
END
}
write chart/Chart.yaml chart "$("$config/scripts/version.sh")"
write chart/files/settings.yaml "${PYTHON:-python3}" -m admission.commands.derive chart
write chart/files/base.yaml join rbac/{role,binding}.yaml base/{certificates,found}.yaml
write chart/files/dra.yaml join components/dra/{role,binding,policy}.yaml
write chart/files/controller.yaml join controller/{role,holds,account,service,deployment}.yaml
write chart/files/registration.yaml join components/registration/{role,configuration}.yaml
write chart/files/prometheus.yaml join components/prometheus/{monitor,alerts}.yaml
write chart/files/dashboard.yaml cat "$config/components/prometheus/dashboard.json"
