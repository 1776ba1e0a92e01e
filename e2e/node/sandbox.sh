#!/usr/bin/env bash
# sandbox.sh FOLDER COMMAND...: PID 1 of the namespaces that sandbox.py makes. It fences them off, then runs COMMAND.
set -euo pipefail
(($$ == 1)) || { echo "Error: this changes mounts and the network; run it only through make e2e-node" >&2; exit 2; }
folder=$1
shift

# Mounted anew, each cgroup hierarchy has our own cgroup as its root.
hierarchies=$(findmnt --raw --noheadings --types cgroup,cgroup2 --output TARGET,FSTYPE,FS-OPTIONS)
mount -t sysfs -o ro sysfs /sys
mount -t tmpfs tmpfs /sys/fs/cgroup
while read -r target type options; do
  [[ $target == /sys/fs/cgroup/* ]] || continue
  mkdir "$target"
  # The release agent belongs to the machine, and only its own namespace may name one.
  mount -t "$type" -o "${options/release_agent=*,/}" "$type" "$target"
done <<<"$hierarchies"

# A kubelet would set these for the whole machine. It is shown the values that it wants, and can write none.
for tree in vm kernel fs; do
  mount --bind -o ro /proc/sys/$tree /proc/sys/$tree
done
for setting in vm/overcommit_memory=1 vm/panic_on_oom=0 kernel/panic=10 kernel/panic_on_oops=1 \
  kernel/keys/root_maxkeys=1000000 kernel/keys/root_maxbytes=25000000; do
  file=$(mktemp --tmpdir="$folder" sysctl.XXXXXX)
  echo "${setting#*=}" >"$file"
  mount --bind "$file" "/proc/sys/${setting%=*}"
done

for place in lib log; do
  mkdir "$folder/$place"
  mount --bind "$folder/$place" /var/$place
done
mount -t tmpfs tmpfs /run
mount --make-rshared /  # among our own mounts only: unshare has cut them off from the machine's

# No route leads out. A bridge with no fixed address would change it as Pods come and go.
ip link set lo up
ip link add "$BRIDGE" address 02:00:00:00:00:01 type bridge
ip address add "$BRIDGE_ADDRESS" dev "$BRIDGE"
ip link set "$BRIDGE" up
ip route add "$SERVICE_RANGE" dev "$BRIDGE"
echo 1 >/proc/sys/net/ipv4/ip_forward

# No exec: bash stays to reap the orphans that containerd's shims become.
"$@" &
wait $!
