#!/usr/bin/env bash
# The work of make wheel: the Python package, libcortado.so and cortado-transcribe, with the
# libraries that they link and the licences of those. Prints the path of the wheel.
#
# Usage: make_wheel.sh OUTPUT-FOLDER BUILD-FOLDER CONFIG
# shellcheck source=tools/source-build.sh
. "$(dirname "$0")/source-build.sh"
umask 022

checkout=$(realpath "$(dirname "$0")/..")
output=$(realpath -m "$1") build=$(realpath "$2")
nvcc=$(sed -n 's/^NVCC = //p' "$3")
cuda=${nvcc:+$("$nvcc" --version | sed -n 's/.*release \([0-9]*\).*/\1/p')}
venv=${XDG_CACHE_HOME:-$HOME/.cache}/cortado/wheel-venv
export PIP_DISABLE_PIP_VERSION_CHECK=1

# Lists the package that brought FILE, and copies its copyright file with the texts that it cites.
copy_licence() {  # FILE FOLDER
  local package text
  if ! package=$(dpkg-query -S "*$(realpath "$1" | sed 's,^/usr,,')" 2>/dev/null | cut -d : -f 1); then
    echo "${0##*/}: WARNING: $1 is from no Debian package; add its licence before you pass the wheel on." >&2
    return
  fi
  dpkg-query -W -f "${1##*/}: \${source:Package} \${source:Version}, under $package.copyright\n" "$package" >>"$2/SOURCES"
  cp "/usr/share/doc/$package/copyright" "$2/$package.copyright"
  for text in /usr/share/common-licenses/*; do
    if grep -qF "$text" "$2/$package.copyright"; then cp "$text" "$2"; fi
  done
}

[ -x "$venv/bin/pip" ] || python3 -m venv --clear "$venv"
PATH=$venv/bin:$PATH
quietly 'Installing the tools' \
  pip install auditwheel==6.8.2 patchelf==0.19.3.0 setuptools==84.2.1 wheel==0.48.0

cd "$work"
mkdir source
cp -r "$checkout"/{LICENSE,extras/python/{cortado,cortado_programs,pyproject.toml,setup.py}} source
CORTADO_LIBRARY=$build/lib/libcortado.so CORTADO_CUDA_MAJOR=$cuda \
  quietly 'Packing Cortado' pip wheel --no-deps --no-build-isolation ./source
quietly 'Adding the libraries' auditwheel repair --zip-compression-level 0 --wheel-dir repaired ./*.whl
wheel unpack --dest unpacked repaired/*.whl >/dev/null
cd unpacked/*
binaries=(cortado/libcortado.so cortado_programs/cortado-transcribe)

licences=$(echo ./*.dist-info)/licenses
echo "The source packages of $(sed -n 's/^PRETTY_NAME=//p' /etc/os-release) whose code is in this wheel:" >"$licences/SOURCES"
# auditwheel names its copy of libNAME.so.1.2 libNAME-HASH.so.1.2.
while read -r library; do
  name=$(basename "$(realpath "$library")")
  if compgen -G "./*.libs/${name%%.*}-*" >/dev/null; then copy_licence "$library" "$licences"; fi
done < <(ldd "$build"/{lib/libcortado.so,bin/cortado-transcribe} | sed -n 's/.* => \(.*\) (0x.*/\1/p' | sort -u)
copy_licence /usr/include/nlohmann/json.hpp "$licences"

# cuBLASLt is opened by name. These are the folders of NVIDIA's wheels and of its toolkit.
if [ -n "$cuda" ]; then
  for binary in "${binaries[@]}"; do
    patchelf --force-rpath --add-rpath \
      "\$ORIGIN/../nvidia/cu$cuda/lib:\$ORIGIN/../nvidia/cublas/lib:/usr/local/cuda/lib64" "$binary"
  done
fi

wheel pack --dest-dir "$work/unpacked" . >/dev/null
mkdir -p "$output"
cp ../*.whl "$output"
echo "$output/$(basename ../*.whl)"
