#!/usr/bin/env bash
# Builds OpenFst from source, without root.
tools=$(realpath "$(dirname "$(realpath "$0")")/..")
# shellcheck source=tools/source-build.sh
. "$tools/source-build.sh"

release=1.8.4
archive=https://www.openfst.org/twiki/pub/FST/FstDownload/openfst-$release.tar.gz
sha256=a8ebbb6f3d92d07e671500587472518cfc87cb79b9a654a5a8abb2d0eb298016
usage="Usage: ${0##*/} [options] [VARIABLE=VALUE ...]
 e.g.: ${0##*/} --archive=openfst_1.7.9.orig.tar.gz CXX=g++-13

  --archive=FILE|URL  The source (default: release $release, downloaded and checked)
  --sha256=SUM        Its checksum; needed for a URL
  --host=TRIPLET      Cross-compile with TRIPLET-g++
  --prefix=DIR        Default: tools/openfst, or openfst-TRIPLET

The variables, and --enable-* and --disable-*, go to OpenFst's configure.
--disable-bin is far quicker, but the recipes need its programs."

host='' prefix='' given_sha256='' settings=()
for option; do
  case $option in
    --help | -h) echo "$usage"; exit 0 ;;
    --archive=*) archive=${option#*=} sha256='' ;;
    --sha256=*) given_sha256=${option#*=} ;;
    --host=*) host=${option#*=} ;;
    --prefix=*) prefix=${option#*=} ;;
    [A-Z]*=* | --enable-* | --disable-*) settings+=("$option") ;;
    *) die "$option is not an option; see --help." ;;
  esac
done
prefix=$(realpath -m -- "${prefix:-$tools/openfst${host:+-$host}}")
need gcc g++
need "${host:+$host-}g++" "g++${host:+-$host}"
[[ $prefix != *[[:space:]]* ]] || die "OpenFst cannot be built for $prefix, because of its space; give --prefix."

unpack "$archive" "${given_sha256:-$sha256}" "$work/openfst"
cd "$work/openfst"
[ -f src/include/fst/fst.h ] || die "$archive is not OpenFst's source; check the archive."
if [ ! -f configure ]; then
  need autoreconf 'autoconf, with automake and libtool'
  quietly 'Generating its configure' autoreconf --install
fi
# Old copies of these do not know ppc64le. Naming the machine below serves where
# the system has no newer ones.
for name in config.guess config.sub; do
  [ ! -f /usr/share/misc/$name ] || cp --remove-destination /usr/share/misc/$name .
done
if [ -n "$host" ]; then
  # Its check of float comparison, a fault of 32-bit x86, cannot run here.
  sed -i 's/^as_fn_error [$]? \("cannot run test program while cross\)/: \1/' configure
fi
quietly 'Configuring OpenFst' ./configure "--prefix=$prefix" "--build=$(gcc -dumpmachine)" \
  ${host:+"--host=$host"} --enable-shared --disable-static --enable-ngram-fsts CXXFLAGS=-O2 "${settings[@]}"
quietly 'Building it' make "-j$(nproc)"
quietly 'Staging it' make install "DESTDIR=$work/staged"
# --enable-static would compile everything twice, and only these two are needed.
"${host:+$host-}ar" rcs "$work/staged$prefix/lib/libfst.a" src/lib/.libs/*.o
ngram=(src/extensions/ngram/.libs/*.o)
[ ! -f "${ngram[0]}" ] || "${host:+$host-}ar" rcs "$work/staged$prefix/lib/libfstngram.a" "${ngram[@]}"
deliver "$work/staged$prefix" "$prefix"
