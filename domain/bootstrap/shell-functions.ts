// The functions of the join script. POSIX shell, since an image need not have bash.
import type { K3sRole } from './input.ts';
import { PATHS, SERVER_PATHS } from './paths.ts';

// `retry TRIES PAUSE COMMAND...`. `set -e` is off inside a function that it calls, so those chain their steps with &&.
const GENERAL = String.raw`
say() { echo "fleetwright: $*" >&2; }
fail() { say "$* This host does not join."; exit 1; }

retry() {
  tries=$1 pause=$2
  shift 2
  until "$@"; do
    [ $((tries -= 1)) -gt 0 ] || return 1
    sleep "$pause"
  done
}

write_file() { mkdir -p "$(dirname "$1")" && cat >"$1"; }
has() { command -v "$1" >/dev/null; }
active() { systemctl is-active --quiet "$1"; }
`;

// The interface's name depends on the server type and the image, so it is found by its route and its address.
const NETWORK = String.raw`
find_interface() {
  found=$(ip -4 -o route get "$GATEWAY" 2>/dev/null | awk -v first="$FIRST_ADDRESS" -v last="$LAST_ADDRESS" '{
    for (i = 1; i < NF; i++) field[$i] = $(i + 1)
    split(field["src"], byte, ".")
    address = ((byte[1] * 256 + byte[2]) * 256 + byte[3]) * 256 + byte[4]
    if (address >= first && address <= last) print field["dev"], field["src"]
  }')
  interface=${'${found% *}'} address=${'${found#* }'}
  [ -n "$found" ]
}

wait_for_interface() {
  rounds=30 link=
  until retry 6 2 find_interface; do
    [ $((rounds -= 1)) -gt 0 ] || fail "No interface has an address in $NETWORK after five minutes."
    [ -n "$link" ] || start_interface || true
  done
  say "The private address is $address, on $interface."
}

find_ipv6() {
  address6=$(ip -6 -o addr show scope global | awk '$4 ~ /^[23]/ { sub("/.*", "", $4); print $4; exit }')
  [ -n "$address6" ]
}

wait_for_ipv6() { retry 30 2 find_ipv6 || fail "The cluster needs a public IPv6 address, and there is none."; }
`;

// An interface that is attached during the boot can miss whatever would have configured it. Hetzner's private ones have
// this MAC prefix. Its hc-utils comes first, since two DHCP clients would fight over the address, and has a udev rule
// for later boots. The others keep what they are given. netplan's files sort before ours, and so win.
const LATE_INTERFACE = String.raw`
start_interface() {
  link=$(ip -o link | awk -F': ' '/ 86:00:00/ { print $2; exit }')
  [ -n "$link" ] || return
  say "Starting $link."
  if systemctl --no-block start "hc-net-ifup@$link" 2>/dev/null; then return; fi
  if active NetworkManager; then
    nmcli device connect "$link"
  elif active systemd-networkd; then
    printf '[Match]\nName=%s\n[Network]\nDHCP=ipv4\n[DHCPv4]\nUseMTU=yes\n' "$link" | write_file ${PATHS.network}
    networkctl reload
  fi
}
`;

// A route that is set by hand is lost when the interface's manager restarts, while the Node stays Ready. Under hc-utils,
// NetworkManager may show a profile too, and changing that would make it take the interface over.
const ROUTE = String.raw`
route_through_gateway() {
  ip -4 route replace default via "$GATEWAY" dev "$interface" onlink || fail "Cannot route through $GATEWAY."
  if active systemd-resolved; then
    printf '[Resolve]\nDNS=185.12.64.1 185.12.64.2\n' | write_file ${PATHS.resolvedDropIn}
    systemctl restart systemd-resolved
  elif ! grep -qs '^nameserver [0-9]*\.' /etc/resolv.conf; then
    others=$(cat /etc/resolv.conf 2>/dev/null || true)
    printf 'nameserver 185.12.64.1\nnameserver 185.12.64.2\n%s\n' "$others" >/etc/resolv.conf
  fi
}

store_route() {
  if file=$(networkctl status "$interface" 2>/dev/null | grep 'Network File: /' | grep -o '[^/]*\.network$'); then
    printf '[Route]\nGateway=%s\nGatewayOnLink=yes\n' "$GATEWAY" | write_file "/etc/systemd/network/$file.d/50-fleetwright.conf" &&
      networkctl reload
  elif active "hc-net-ifup@$interface"; then
    printf '[Service]\nTimeoutStartSec=400\nExecStartPost=-/bin/sh ${PATHS.script} network\n' | write_file ${PATHS.hcUtilsDropIn}
  elif profile=$(nmcli -g GENERAL.CONNECTION device show "$interface" 2>/dev/null | grep .); then
    nmcli connection modify "$profile" +ipv4.routes "0.0.0.0/0 $GATEWAY onlink=true" +ipv4.dns 185.12.64.1,185.12.64.2 &&
      nmcli device reapply "$interface"
  elif has ifup; then
    printf '#!/bin/sh\n[ "$IFACE" != %s ] || sh ${PATHS.script} network\n' "$interface" | write_file ${PATHS.ifUpHook} &&
      chmod +x ${PATHS.ifUpHook}
  else
    false
  fi || say "The route is not stored, and is set again only when k3s starts."
}
`;

// `mount_volume DEVICE FOLDER FORMAT`. An entry for the same folder is dropped: a snapshot may still list the volume of
// the server it was taken from. At a later boot systemd would give a late volume 90 seconds, fail k3s for want of it, and
// never try again; a timeout of 0 waits for ever.
const VOLUMES = String.raw`
mount_volume() {
  retry 150 2 test -e "$1" || fail "The volume $1 is not attached after five minutes."
  mkdir -p "$2"
  mountpoint -q "$2" || retry 5 2 mount -t "$3" -o discard "$1" "$2" || fail "Cannot mount $1 at $2."
  others=$(awk -v folder="$2" '$2 != folder' /etc/fstab)
  printf '%s\n%s %s %s discard,nofail,x-systemd.device-timeout=0 0 0\n' "$others" "$1" "$2" "$3" >/etc/fstab
}
`;

// cloud-init's own `packages` would run before there is a route, and its failure would not stop the join.
const OPERATOR = String.raw`
try_packages() {
  if has apt-get; then
    apt-get -q update && DEBIAN_FRONTEND=noninteractive apt-get -qy -o DPkg::Lock::Timeout=60 \
      -o Dpkg::Options::=--force-confold install "$@"
  elif has dnf; then
    dnf -y install "$@"
  elif has zypper; then
    zypper --non-interactive install "$@"
  else
    fail "This image has none of apt-get, dnf and zypper."
  fi
}

install_packages() { retry 5 10 try_packages "$@" || fail "Cannot install cloudInit.packages."; }

run_command() { sh -ec -- "$2" </dev/null || fail "Command $1 of cloudInit.commands ended with status $?."; }
`;

// The installer picks the binary for the architecture and checks its hash, but its downloads never time out. Where the
// image has k3s's SELinux policy, the installer would install the RPM again; told not to, it labels nothing either.
const k3sFunctions = ({ command, unit }: K3sRole): string => String.raw`
describe_host() {
  server_id=$(cat /var/lib/cloud/data/instance-id || true)
  case $server_id in '' | *[!0-9]*) fail "cloud-init's instance ID is not that of a Hetzner server." ;; esac
  printf 'kubelet-arg+: ["provider-id=hcloud://%s"]\n' "$server_id" | write_file ${PATHS.k3sDropIn}
}

configure() { printf '%s: "%s"\n' "$1" "$2" >>${PATHS.k3sDropIn}; }

has_wanted_k3s() { k3s --version 2>/dev/null | grep -qF "k3s version $INSTALL_K3S_VERSION "; }

run_installer() {
  curl -fsSL --connect-timeout 10 --max-time 60 -o ${PATHS.installer} https://get.k3s.io &&
    INSTALL_K3S_SKIP_START=true timeout 300 sh ${PATHS.installer} ${command}
}

start_k3s() {
  if has_wanted_k3s; then export INSTALL_K3S_SKIP_DOWNLOAD=true; fi
  policy=/usr/share/selinux/packages/k3s.pp
  if [ -f $policy ]; then export INSTALL_K3S_SKIP_SELINUX_RPM=true; fi
  if ! { has_wanted_k3s && systemctl cat ${unit} >/dev/null 2>&1; }; then
    retry 10 15 run_installer ||
      fail "Cannot install k3s $INSTALL_K3S_VERSION: that needs get.k3s.io, and github.com over IPv4."
  fi
  if [ -f $policy ]; then
    semodule -i $policy || semodule -l | grep -qw ^k3s || fail "Cannot load $policy."
    restorecon "$(command -v k3s)" || fail "Cannot relabel k3s."
  fi
  systemctl daemon-reload
  systemctl enable ${unit}
  systemctl --no-block restart ${unit}
  say "k3s is starting. Follow it with: journalctl -u ${unit}"
}
`;

// `fetch_server_token URL BOOTSTRAP_TOKEN`. A Secret's values are in base64, so none has a quote.
const SERVER_TOKEN = String.raw`
read_secret() {
  secret=$(curl -fsS --connect-timeout 10 --max-time 30 --cacert ${SERVER_PATHS.ca} -H "Authorization: Bearer $2" "$1")
}

store_token() {
  value=$(printf '%s\n' "$secret" | sed -n 's/.*"'"$1"'": *"\([^"]*\)".*/\1/p' | base64 -d) && [ -n "$value" ] &&
    (umask 077 && printf '%s\n' "$value" | write_file "${SERVER_PATHS.tokens}/$1") &&
    configure "$1-file" "${SERVER_PATHS.tokens}/$1"
}

fetch_server_token() {
  retry 30 10 read_secret "$1" "$2" || fail "Cannot read the server token from $1."
  store_token token || fail "Cannot store the server token."
  case $secret in *'"agent-token"'*) store_token agent-token || fail "Cannot store the agent token." ;; esac
}
`;

// `join_from_now_on URL`. A server that is removed from etcd restarts without its data, and with `cluster-init` alone it
// would then begin a second, empty cluster. `server` counts for more, and is ignored while there is data.
const FIRST_SERVER = String.raw`
join_from_now_on() {
  retry 600 1 test -d ${SERVER_PATHS.etcdLog} || fail "k3s has not begun the cluster."
  configure server "$1"
}
`;

function definitionsFor(role: K3sRole): Map<string | undefined, string> {
  return new Map(
    [GENERAL, NETWORK, LATE_INTERFACE, ROUTE, VOLUMES, OPERATOR, SERVER_TOKEN, FIRST_SERVER, k3sFunctions(role)]
      .join('')
      .split(/^(?=\w+\(\) \{)/m)
      .map((text) => [/^\w*/.exec(text)?.[0], text.trim()]),
  );
}

/** The definitions of these functions and of those that they call. The rest would only use up the user data's room. */
export function shellFunctions(names: readonly string[], role: K3sRole): string[] {
  const definitions = definitionsFor(role);
  const needed = new Set<string | undefined>(names);
  // A Set's iterator also visits what is added on the way.
  for (const name of needed) {
    const code = definitions.get(name)?.replace(/(say|fail) ".*?"/g, '$1');
    for (const word of code?.match(/\w+/g) ?? []) needed.add(word);
  }
  return [...definitions].filter(([name]) => needed.has(name)).map(([, text]) => text);
}
