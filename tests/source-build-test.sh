#!/usr/bin/env bash
# The scripts that build OpenBLAS and OpenFst check their source and pass their
# settings on. Stand-ins take the place of the libraries, which build for minutes.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
openblas=$KALDI_ROOT/tools/extras/install_openblas.sh
openfst=$KALDI_ROOT/tools/extras/install_openfst.sh

mkdir -p blas fst/src/include/fst
touch blas/TargetList.txt fst/src/include/fst/fst.h
# shellcheck disable=SC2016
printf '%s\n' 'libs shared: ; test -z "$(FAULT)"' \
  'install: ; mkdir $(PREFIX) && echo $(TARGET) $(USE_THREAD) $(NUM_THREADS) $(USE_LOCKING) >$(PREFIX)/settings' >blas/Makefile
tar -czf stripped.tar.gz blas
mkdir blas/lapack-netlib
tar -czf blas.tar.gz blas

USE_THREAD=0 "$openblas" --archive=blas.tar.gz --prefix='in stall' TARGET=POWER8 NUM_THREADS=160
expect_equal "$(cat 'in stall/settings')" 'POWER8 0 160 1'
expect_script_error 'this failed' "$openblas" --archive=blas.tar.gz --prefix='in stall' FAULT=1
expect_equal "$(cat 'in stall/settings')" 'POWER8 0 160 1'
"$openblas" --archive=blas.tar.gz --prefix=usual TARGET=POWER8
expect_equal "$(cat usual/settings)" 'POWER8 1 128 1'
expect_script_error --lapack=FILE "$openblas" --archive=stripped.tar.gz --prefix=other
expect_script_error checksum "$openblas" --archive=blas.tar.gz --sha256=0 --prefix=other
expect_script_error --sha256 "$openblas" "--archive=file://$PWD/blas.tar.gz" --prefix=other
expect_script_error USE_THREAD "$openblas" USE_THREAD=yes --archive=blas.tar.gz --prefix=other
expect_script_error absent.tar "$openfst" --archive=absent.tar --prefix=other
expect_script_error "not OpenFst's" "$openfst" --archive=blas.tar.gz --prefix=other
[ ! -e other ] || fail 'a refused build left a folder'

cat >fst/configure <<'SCRIPT'
#!/bin/sh
printf 'all:\ninstall: ; mkdir -p $(DESTDIR)%s/lib && echo %s >$(DESTDIR)%s/settings\n' "${1#*=}" "$*" "${1#*=}" >Makefile
SCRIPT
chmod +x fst/configure
mkdir -p fst/src/lib/.libs
touch fst/src/lib/.libs/fst.o
tar -czf fst.tar.gz fst
make -C "$KALDI_ROOT/tools" openfst OPENFST_ARCHIVE="$PWD/fst.tar.gz" \
  OPTIONS="--prefix=$PWD/built --sha256=$(sha256sum fst.tar.gz | cut -d ' ' -f 1) --disable-bin"
grep -e "--build=$(gcc -dumpmachine) .*--disable-bin" built/settings
expect_equal "$(ar t built/lib/libfst.a)" fst.o
