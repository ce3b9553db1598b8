#!/usr/bin/env bash
# The work of make dist and make deb. Prints the path of the package.
#
# Usage: make_package.sh source OUTPUT-FOLDER
#        make_package.sh (tar|deb) OUTPUT-FOLDER STAGE MACHINE
# STAGE has an installation in opt/cortado, built for the triplet MACHINE.
set -euo pipefail
umask 022

checkout=$(realpath "$(dirname "$0")/..")
version=$(cat "$checkout/VERSION")
name=cortado-$version
mkdir -p "$2"
output=$(realpath "$2")

archive() {  # FOLDER PACKAGE TAR-ARGUMENT...
  tar -C "$1" -czf "$2" --owner=0 --group=0 --sort=name --transform="s,^\(\./\|\.$\)\?,$name/,S" "${@:3}"
  echo "$2"
}

# An unpacked source package has no git, so there the ignored names are left out.
source_files() {
  cd "$checkout"
  if [ -e .git ]; then
    git ls-files -z
  else
    find . \( -path './build*' -o -path './tools/OpenBLAS' -o -path './tools/openfst*' -o -name __pycache__ \
      -o -path ./src/kaldi.mk -o -regex './egs/[^/]*/s5/\(data\|exp\|stages.tsv\)' \) -prune -o ! -type d -print0
  fi
}

build_deb() {  # STAGE MACHINE
  local architecture libraries
  cd "$1"
  architecture=$(dpkg-architecture -t "$2" -q DEB_HOST_ARCH 2>/dev/null)
  mkdir -p debian DEBIAN etc/profile.d
  touch debian/control
  libraries=$(find "$PWD"/opt/cortado/{bin,lib} -maxdepth 1 -type f -perm -u+x ! -name with-cortado -print0 |
    xargs -0 dpkg-shlibdeps -O --ignore-missing-info --warnings=0 -lopt/cortado/lib/cortado/lib)
  rm -r debian
  # Under /opt, since OpenFst's package has a /usr/bin/fstproject of its own.
  # shellcheck disable=SC2016
  printf '%s\n' 'export PATH="/opt/cortado/bin:$PATH"' \
    'export PKG_CONFIG_PATH="/opt/cortado/lib/pkgconfig${PKG_CONFIG_PATH:+:$PKG_CONFIG_PATH}"' >etc/profile.d/cortado.sh
  echo /etc/profile.d/cortado.sh >DEBIAN/conffiles
  cat >DEBIAN/control <<CONTROL
Package: cortado
Version: $version
Architecture: $architecture
Maintainer: ${DEBFULLNAME:-$(id -un)} <${DEBEMAIL:-$(id -un)@localhost}>
Installed-Size: $(du -sk opt | cut -f 1)
Depends: ${libraries#shlibs:Depends=}, python3, libfst-tools
Suggests: g++, pkg-config, libfst-dev, libopenblas-dev, libsndfile1-dev
Section: science
Priority: optional
Description: speech recognition toolkit that works with Kaldi's files
 Programs, recipes and libraries for training and decoding, in /opt/cortado.
CONTROL
  chmod 755 .
  dpkg-deb --root-owner-group -Zgzip --build . "$output/cortado_${version}_$architecture.deb" >&2
  echo "$output/cortado_${version}_$architecture.deb"
}

case $1 in
  source) source_files | archive "$checkout" "$output/$name.tar.gz" --null --files-from=- ;;
  tar) archive "$3/opt/cortado" "$output/$name-linux-${4%%-*}.tar.gz" . ;;
  deb) build_deb "$3" "$4" ;;
esac
