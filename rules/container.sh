#!/usr/bin/env bash
# Runs a command for one project in a hardened Docker or Podman container. Written by `sandcast export`.
#
#   SCRIPT install COMMAND...   with the network, to fetch dependencies
#   SCRIPT work [COMMAND...]    with no network; a shell if no command is given
#
# Settings: SANDCAST_ENGINE, SANDCAST_IMAGE, SANDCAST_RUNTIME (runsc for gVisor), SANDCAST_MEMORY, SANDCAST_CPUS,
# SANDCAST_PIDS. Keep this script outside the project: it decides what the container may touch.

# shellcheck disable=SC2016 # a path may hold a dollar sign
set -euo pipefail

# sandcast script 1
project='' name='' home='' image='' runtime=''

image=${SANDCAST_IMAGE:-$image}
runtime=${SANDCAST_RUNTIME:-$runtime}
engine=${SANDCAST_ENGINE:-$(command -v docker || command -v podman || true)}

warn() { printf '%s: %s\n' "${0##*/}" "$1" >&2; }
fail() {
  warn "$1"
  exit 125
}

options=(
  --rm --init --interactive
  --cap-drop ALL
  --security-opt no-new-privileges
  --read-only
  --pids-limit "${SANDCAST_PIDS:-1024}"
  --memory "${SANDCAST_MEMORY:-4g}"
  --cpus "${SANDCAST_CPUS:-2}"
  --tmpfs '/tmp:rw,exec,nosuid,nodev,mode=1777'
  --tmpfs '/var/tmp:rw,exec,nosuid,nodev,mode=1777'
  --env "HOME=$home"
  --workdir "$project"
)
case ${1:-} in
  install) [[ $# -gt 1 ]] || fail "install needs a command, such as: install npm ci" ;;
  work) options+=(--network none) ;;
  *) fail "say 'install COMMAND...' or 'work [COMMAND...]'" ;;
esac
shift
[[ $# -gt 0 ]] || set -- sh
[[ -n $engine ]] || fail "found neither docker nor podman; set SANDCAST_ENGINE"
[[ -n $image && $image != -* ]] || fail "set SANDCAST_IMAGE to an image with the project's tools"
[[ -d $project ]] || fail "$project is not there"
[[ $image == *@sha256:* ]] || warn "warning: $image has no digest, so its content can change under that name"
[[ -z $runtime ]] || options+=(--runtime "$runtime")
[[ ! -t 0 || ! -t 1 ]] || options+=(--tty)
user=$(id -u):$(id -g)
if [[ $user == 0:* ]]; then
  user=65534:65534
  warn "warning: you are root, so the container runs as $user, who needs write access to the project"
elif [[ $("$engine" --version) == *[Pp]odman* ]]; then
  options+=(--userns keep-id)
fi
options+=(--user "$user")

# bind SOURCE TARGET [,readonly]
mounted=,
bind() {
  [[ $1$2 != *[,\"$'\n']* ]] || fail "cannot mount $2, whose name holds a comma, a quote or a line break"
  # The engine refuses a second mount at one place.
  [[ $mounted != *",$2,"* ]] || return 0
  mounted+=$2,
  options+=(--mount "type=bind,source=$1,target=$2${3:-}")
}

# The engine follows links on the host, so one that a command has planted could lead to any of your files.
present() {
  [[ -e $1 || -L $1 ]] || return 1
  local real
  real=$(cd "${1%/*}/" && pwd -P)
  # On macOS /tmp and /var are links into /private.
  [[ ! -L $1 && ${real#/private} == "$(dirname "${1#/private}")" ]] || fail "$1 is reached through a link; export again if you made it"
}

share() { if present "$1"; then bind "$1" "$1"; fi; }
read_only() { if present "$1"; then bind "$1" "$1" ,readonly; fi; }

hide() {
  present "$1" || return 0
  if [[ -d $1 ]]; then bind "$store/empty" "$1" ,readonly; else bind /dev/null "$1" ,readonly; fi
}

# hide_named FOLDER PATTERN: every such file below the folder.
hide_named() {
  local file
  while IFS= read -r -d '' file; do hide "$file"; done < <(
    find "$1" \( -name .git -o -name node_modules \) -prune -o -type f -name "$2" -print0
  )
}

# The container gets a cache of its own, so nothing that it writes there is run by builds on the host.
cache() {
  local copy=$store/${1//\//%}
  if [[ ${2:-} == file ]]; then touch "$copy"; else mkdir -p "$copy"; fi
  [[ $EUID != 0 ]] || chown -h "$user" "$copy"
  bind "$copy" "$1"
}

# git obeys these as soon as they exist, so they are made, with git's defaults, in order to be guarded.
git_defaults() {
  present "$1" || return 0
  [[ -e $1/hooks || -L $1/hooks ]] || mkdir "$1/hooks"
  [[ -e $1/commondir || -L $1/commondir ]] || echo ./ >"$1/commondir"
}

store=${XDG_CACHE_HOME:-$HOME/.cache}/sandcast/containers/$name
(umask 077 && mkdir -p "$store")
mkdir -p "$store/empty"

# The policy.

self=$(cd "$(dirname "$0")" && pwd -P)/${0##*/}
[[ $self != "$project"/* ]] || read_only "$self"

exec "$engine" run "${options[@]}" "$image" "$@"
