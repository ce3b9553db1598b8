#!/usr/bin/env bash
# Installations from a git URL and from each package work after they have been
# moved and the checkout has been deleted.
# shellcheck source=tests/lib.sh
. "$(dirname "$0")/lib.sh"
unset MAKEFLAGS MAKELEVEL BUILD CONFIG PREFIX DESTDIR
mapfile -t settings < <(library_settings)
export "${settings[@]?}"
# Compressing well would take most of the time.
export GZIP=-1 DPKG_DEB_COMPRESSOR_LEVEL=1
version=$(cat "$KALDI_ROOT/VERSION")
grep -qx "version = \"$version\"" "$KALDI_ROOT/extras/python/pyproject.toml"

# The clone is made of the source package, so that must be whole too.
tar -xf "$("$KALDI_ROOT/tools/make_package.sh" source .)"
mv "cortado-$version" origin
git -C origin init -q
git -C origin add -A
git -C origin -c user.name=test -c user.email=test@localhost commit -qm Sources
git clone -q "file://$PWD/origin" 'the clone'

# It takes this build's objects, which are of the same sources, and links anew.
cp "$CORTADO_CONFIG" 'the clone/src/kaldi.mk'
mkdir 'the clone/build'
cp -r "$CORTADO_BIN/../obj" 'the clone/build'
find 'the clone/build' -type f -exec touch -r 'the clone/src/kaldi.mk' {} +
make -C 'the clone' install DESTDIR="$PWD/stage" PREFIX='/from git' | tee made
if grep -E '^(CXX|NVCC) ' made; then fail 'the clone has other sources than the build'; fi
make -C 'the clone' dist
trees=('moved/from git' "moved/cortado-$version")
mv stage moved
tar -C moved -xf "the clone/build/packages/cortado-$version"-linux-*.tar.gz
if command -v dpkg >/dev/null; then
  make -C 'the clone' deb
  dpkg-deb --field 'the clone'/build/packages/*.deb Depends | grep libsndfile
  dpkg-deb --extract 'the clone'/build/packages/*.deb moved
  trees+=(moved/opt/cortado)
fi

python=${TORCH_PYTHON:-}
if [ -n "$python" ]; then
  CORTADO_LIBRARY="$PWD/the clone/build/lib/libcortado.so" "$python" -m pip install -q --no-index --no-deps \
    --no-build-isolation --target site "git+file://$PWD/origin#subdirectory=extras/python"
fi
cp origin/tests/clients/{kaldi-style.cc,tables.c} origin/src/makefiles/public-headers.txt .
rm -rf origin 'the clone'
PATH=${PATH//"$CORTADO_BIN:"/}
unset KALDI_ROOT CORTADO_BIN

# The packages hold the same files, so what follows stands for all three.
for tree in "${trees[@]:1}"; do diff -r --no-dereference "${trees[0]}" "$tree"; done
tree=$PWD/${trees[-1]}
if grep -rlF -e "$PWD/the clone" -e "$PWD/stage" "$tree"; then fail 'the installation names its origin'; fi

"$tree/share/cortado/egs/synthetic/s5/run.sh" --dir run
expect_between "$(awk '/^%WER/ { print $2 }' run/exp/wer)" 0 3
(cd "$tree/share/cortado/egs/custom/s5" && . ./path.sh && type -P gmm-train) >found
[ "$(cat found)" -ef "$tree/bin/gmm-train" ] || fail "the recipes use $(cat found)"
expect_equal "$(readlink "$tree"/share/cortado/tools/{irstlm,sctk})" $'/usr/lib/irstlm\n/usr/lib/sctk'
"$tree/bin/with-cortado" printenv LD_PRELOAD | grep "$tree/lib/libcortado-preload.so"

export PKG_CONFIG_PATH=$tree/lib/pkgconfig
read -ra cxx < <(printenv CXX)
read -ra flags < <(pkg-config --cflags --libs cortado)
"${cxx[@]}" -std=c++17 kaldi-style.cc "${flags[@]}" -o kaldi-style
expect_equal "$(./kaldi-style --cuda-memory-proportion=0.25)" '332 10 0.25'
# Public headers need only their own folder, and internal ones keep their paths.
expect_equal "$(cd "$tree/include/cortado" && printf '%s\n' */*.h | LC_ALL=C sort)" "$(cat public-headers.txt)"
read -ra flags < <(pkg-config --cflags cortado)
"${cxx[@]}" -std=c++17 "${flags[@]}" -E -x c++ - >/dev/null <<<'#include "util/text-utils.h"'
sed 's/.*/#include "&"/' public-headers.txt |
  "${cxx[@]}" -std=c++17 "${flags[@]/%cortado\/internal/absent}" -E -x c++ - >/dev/null
for package in cortado cortado-c; do
  read -ra flags < <(pkg-config --cflags --libs $package)
  cc tables.c "${flags[@]}" -o tables
  expect_equal "$(./tables | head -n 1)" 'utt 6'
done

if [ -n "$python" ]; then
  mkdir model
  cp -r run/conf run/exp/final.mdl run/lang/{HCLG.fst,words.txt} model
  cd run
  expect_equal "$(PYTHONPATH=../site "$python" -c 'import cortado, sys
print(cortado.Recognizer("../model").transcribe(sys.argv[1:])[0].text)' "$(awk 'NR == 1 { print $2 }' data/test/wav.scp)")" \
    "$(head -n 1 exp/heard.txt | cut -d ' ' -f 2-)"
fi
