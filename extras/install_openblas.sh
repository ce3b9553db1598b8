#!/usr/bin/env bash
# Builds OpenBLAS from source, without root.
tools=$(realpath "$(dirname "$(realpath "$0")")/../tools")
# shellcheck source=tools/source-build.sh
. "$tools/source-build.sh"

release=0.3.34
archive=https://github.com/OpenMathLib/OpenBLAS/archive/v$release.tar.gz
sha256=cd7e129868320cc2d033afa920e31202dfe0b8066a5b66661900ccc0f197dfed
usage="Usage: ${0##*/} [options] [VARIABLE=VALUE ...]
 e.g.: ${0##*/} --host=powerpc64le-linux-gnu TARGET=POWER8 NUM_THREADS=160

  --archive=FILE|URL  The source (default: release $release, downloaded and checked)
  --sha256=SUM        Its checksum; needed for a URL
  --lapack=FILE       Reference LAPACK's source, for an archive that has had its
                      own removed, as Debian's has. Needs gfortran.
  --host=TRIPLET      Cross-compile with TRIPLET-gcc
  --prefix=DIR        Default: tools/OpenBLAS/install, or install-TRIPLET

The variables go to OpenBLAS's make, and the first four are also taken from the
environment:
  TARGET=POWER8       The processor (default: this one; POWER8 on any ppc64le)
  USE_THREAD=0|1      With 0, Cortado's threads take turns in it (default: 1)
  NUM_THREADS=N       The most threads that may use it at once (default: 128)
  DYNAMIC_ARCH=1      Code for many processors, chosen as it starts"

host='' prefix='' lapack='' given_sha256='' variables=()
for option; do
  case $option in
    --help | -h) echo "$usage"; exit 0 ;;
    --archive=*) archive=${option#*=} sha256='' ;;
    --sha256=*) given_sha256=${option#*=} ;;
    --lapack=*) lapack=${option#*=} ;;
    --host=*) host=${option#*=} ;;
    --prefix=*) prefix=${option#*=} ;;
    TARGET=* | USE_THREAD=* | NUM_THREADS=* | DYNAMIC_ARCH=*) declare "$option" ;;
    [A-Z]*=*) variables+=("$option") ;;
    *) die "$option is not an option; see --help." ;;
  esac
done
prefix=$(realpath -m -- "${prefix:-$tools/OpenBLAS/install${host:+-$host}}")
cc=${host:+$host-}gcc fc=${host:+$host-}gfortran
need "$cc" "gcc${host:+-$host}"
[[ $("$cc" -dumpmachine) != powerpc64le* ]] || : "${TARGET:=POWER8}"
[[ -z $host || -n ${TARGET:-} ]] || die "a cross build needs TARGET=NAME, from OpenBLAS's TargetList.txt."
[[ ${USE_THREAD:=1} == [01] ]] || die "USE_THREAD is '$USE_THREAD'; give 0 or 1."
[[ ${NUM_THREADS:=128} =~ ^[1-9][0-9]*$ ]] || die "NUM_THREADS is '$NUM_THREADS'; give a positive number."

unpack "$archive" "${given_sha256:-$sha256}" "$work/openblas"
[ -f "$work/openblas/TargetList.txt" ] || die "$archive is not OpenBLAS's source; check the archive."
# Without locking, a build that has no threads is unsafe in a program that has.
settings=("CC=$cc" HOSTCC=gcc BINARY=64 USE_OPENMP=0 USE_LOCKING=1 "USE_THREAD=$USE_THREAD"
  "NUM_THREADS=$NUM_THREADS" "MAKE_NB_JOBS=$(nproc)" ${TARGET:+"TARGET=$TARGET"}
  ${DYNAMIC_ARCH:+"DYNAMIC_ARCH=$DYNAMIC_ARCH"} ${host:+CROSS=1 "CROSS_SUFFIX=$host-"})
if [ -d "$work/openblas/lapack-netlib" ]; then
  [ -z "$lapack" ] || die "$archive has its own LAPACK; leave out --lapack."
  if command -v "$fc" >/dev/null; then settings+=("FC=$fc"); else settings+=(NOFORTRAN=1); fi
else
  [ -n "$lapack" ] || die "$archive has no LAPACK; give --lapack=FILE (apt-get source --download-only lapack)."
  need "$fc" "gfortran${host:+-$host}"
  unpack "$lapack" '' "$work/lapack"
  settings+=("FC=$fc" NO_LAPACK=1)
fi
settings+=("${variables[@]}")

quietly 'Building OpenBLAS' make -C "$work/openblas" "${settings[@]}" libs
quietly 'Linking it' make -C "$work/openblas" "${settings[@]}" shared
quietly 'Staging it' make -C "$work/openblas" "${settings[@]}" "PREFIX=$work/staged" install
# These hold the staging folder's name.
rm -rf "$work"/staged/lib/{cmake,pkgconfig}
if [ -n "$lapack" ]; then
  cp "$work"/lapack/make.inc{.example,}
  quietly "Building LAPACK's double-precision routines" make -C "$work/lapack/SRC" "-j$(nproc)" "FC=$fc" "CC=$cc" \
    "AR=${host:+$host-}ar" "RANLIB=${host:+$host-}ranlib" 'FFLAGS=-O2 -frecursive -fPIC' \
    'FFLAGS_NOOPT=-O0 -frecursive -fPIC' double
  cp "$work/lapack/liblapack.a" "$work/staged/lib"
fi
deliver "$work/staged" "$prefix"
