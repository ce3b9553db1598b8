# shellcheck shell=bash
# Sourced by the scripts that build or fetch a dependency. It makes a temporary
# folder, `work`, since those libraries do not build in a path with spaces.

set -euo pipefail
# The libraries' builds must not take the caller's make variables for their own.
unset MAKEFLAGS MFLAGS MAKELEVEL
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

die() {
  echo "${0##*/}: ERROR: $*" >&2
  exit 1
}

need() {  # COMMAND PACKAGE
  command -v "$1" >/dev/null || die "there is no $1; install the package $2."
}

# Unpacks a file or a URL into FOLDER. A URL must come with its checksum.
unpack() {  # ARCHIVE SHA256 FOLDER
  local archive=$1 found
  if [[ $1 == *://* ]]; then
    [ -n "$2" ] || die "$1 has no checksum; give --sha256."
    archive=$work/download
    echo "Downloading $1"
    if command -v curl >/dev/null; then
      curl -fsSL --retry 2 -o "$archive" "$1"
    else
      need wget curl
      wget -q --tries=3 -O "$archive" "$1"
    fi || die "cannot download $1; fetch it in another way, and give --archive=FILE."
  fi
  [ -f "$archive" ] || die "there is no archive $1; check the path."
  found=$(sha256sum <"$archive" | cut -d ' ' -f 1)
  [ "$found" = "${2:-$found}" ] || die "$1 has the checksum $found, not $2; fetch it again."
  mkdir "$3"
  tar -xf "$archive" -C "$3" --strip-components=1 --no-same-owner ||
    die "cannot unpack $1; give a tar archive, and install its decompressor (xz-utils or bzip2)."
}

# Shows a command's output only if it fails.
quietly() {  # MESSAGE COMMAND...
  echo "$1"
  "${@:2}" >"$work/log" 2>&1 && return
  tail -n 30 "$work/log" >&2
  die "this failed, for the reason above: ${*:2}"
}

# apt-get on an empty state in `work`, so it needs no root and changes nothing.
private_apt() {  # ARGUMENT...
  mkdir -p "$work"/{lists,archives}/partial
  touch "$work/status"
  apt-get -q -o "Dir::State::lists=$work/lists" -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" \
    -o "Dir::Cache::archives=$work/archives" -o Debug::NoLocking=true "$@"
}

# Copies a finished installation, so that a failed build leaves the old one.
deliver() {  # STAGED-FOLDER PREFIX
  mkdir -p "$2"
  cp -a --remove-destination "$1/." "$2"
  echo "Installed in $2"
}
