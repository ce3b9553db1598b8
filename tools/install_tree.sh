#!/usr/bin/env bash
# shellcheck disable=SC2016,SC2154  # pkg-config expands these; make exports those.
# The work of make install: lays out the given programs and libraries, and the
# headers, recipes and manual, under $install_root. See src/makefiles/install.mk.
set -euo pipefail
umask 022

checkout=$(realpath "$(dirname "$0")/..")
root=${install_root/#\~/$HOME}
share=$root/share/cortado
if ! mkdir -p "$root"/{bin,lib/pkgconfig,include,share/doc/cortado} "$share/build"; then
  echo "make install: ERROR: cannot write in $root; give another PREFIX, or run it as root." >&2
  exit 1
fi

for file; do
  case $file in
    *.a) install -m 644 "$file" "$root/lib" ;;
    */libvosk.so) install -D -m 755 -t "$root/lib/cortado-vosk" "$file" ;;
    *.so) install -m 755 "$file" "$root/lib" ;;
    *) install -m 755 "$file" "$root/bin" ;;
  esac
done

copy() {  # FROM TO TAR-ARGUMENT...
  tar -C "$1" --exclude=__pycache__ -c "${@:3}" | tar -C "$2" -x --no-same-owner --no-same-permissions
}

install -m 644 "$checkout/src/capi/cortado.h" "$root/include"
# The headers that are not public go to internal/, and all name them there. An
# earlier release's copies would hide those.
public=$checkout/src/makefiles/public-headers.txt
internal=$(cd "$checkout/src" && printf '%s\n' */*.h | grep -vE '^(testing|makefiles|server|vosk)/' | grep -vxFf "$public")
rm -rf "$root/include/cortado"
mkdir -p "$root/include/cortado/internal"
copy "$checkout/src" "$root/include/cortado" --files-from="$public"
copy "$checkout/src" "$root/include/cortado/internal" --files-from=- <<<"$internal"
find "$root/include/cortado" -name '*.h' -exec \
  sed -Ei "s,^#include \"($(paste -sd '|' <<<"$internal"))\",#include \"internal/\\1\"," {} +
copy "$checkout" "$root/share/doc/cortado" README.md LICENSE docs
# The scripts keep the checkout's layout, less what running a recipe left there.
copy "$checkout" "$share" --anchored --no-wildcards-match-slash --exclude='egs/*/s5/'{data,exp,stages.tsv} \
  egs tools/{env.sh,config,irstlm,sctk} extras/{bench/{beside_kaldi,draw_chart}.py,draw-memory.py}
ln -sfn ../../../bin "$share/build/bin"

# Libraries that were built inside the checkout must outlive it.
for prefix in $bundled; do
  mkdir -p "$root/lib/cortado"
  copy "$prefix" "$root/lib/cortado" --exclude='*.la' .
  cxx_cflags=${cxx_cflags//"$prefix"/'${libdir}/cortado'}
  cxx_libs=${cxx_libs//"$prefix"/'${libdir}/cortado'}
done

pkg_config_file() {  # NAME DESCRIPTION CFLAGS LIBS
  printf '%s\n' 'prefix=${pcfiledir}/../..' 'libdir=${prefix}/lib' 'includedir=${prefix}/include' '' \
    "Name: $1" "Description: $2" "Version: $(cat "$checkout/VERSION")" \
    "Cflags: -I\${includedir} $3" "Libs: -L\${libdir} $4" >"$root/lib/pkgconfig/$1.pc"
}
# The second folder is for programs that include an internal header by its old path.
pkg_config_file cortado "Cortado's C++ classes and C interface, linked statically" \
  "-I\${includedir}/cortado -I\${includedir}/cortado/internal $cxx_cflags" "$cxx_libs"
pkg_config_file cortado-c "Cortado's stable C interface" '' '-Wl,-rpath,${libdir} -lcortado'
echo "Installed in $root"
