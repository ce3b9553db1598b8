#!/usr/bin/env bash
# Unpacks another architecture's Debian packages of Cortado's libraries into a
# folder, without root and without changing the system's apt. FOLDER is then a
# prefix for configure's --fst-root, --openblas-root and --sndfile-root.
#
# Usage: fetch_cross_libraries.sh ARCHITECTURE FOLDER
#  e.g.: fetch_cross_libraries.sh ppc64el ~/power-libraries
# shellcheck source=tools/source-build.sh
. "$(dirname "$(realpath "$0")")/../source-build.sh"
[ $# -eq 2 ] || die 'give an architecture, such as ppc64el, and a folder.'
need apt-get apt

mkdir -p "$work/staged/lib"
apt=(private_apt -o "APT::Architecture=$1" -o "APT::Architectures=$1")
# One source without this architecture fails the update, yet the others may suffice.
"${apt[@]}" update >/dev/null 2>&1 || true
quietly "Downloading packages for $1" "${apt[@]}" install -y --download-only --no-install-recommends \
  libopenblas-pthread-dev libfst-dev libsndfile1-dev libgtest-dev
for package in "$work"/archives/*.deb; do
  # The cross compiler brings its own.
  [[ ${package##*/} =~ ^(libc6|libc-|libstdc|libgcc|linux-libc|libcrypt|libnsl|libtirpc|rpcsvc) ]] ||
    dpkg-deb -x "$package" "$work/root"
done
cp -a "$work/root/usr/include" "$work/staged"
cp -a "$work"/root/usr/include/*-linux-*/openblas-pthread/. "$work/staged/include"
find "$work"/root/usr/lib/*-linux-*/{.,openblas-pthread} -maxdepth 1 -name 'lib*.*' -exec cp -a -t "$work/staged/lib" {} +
deliver "$work/staged" "$2"
