#!/usr/bin/env bash
# Installs, with apt, the packages of the named groups that this machine lacks.
# What was installed in another way counts as present.
#
# Usage: install_packages.sh (build|ffmpeg|recipes|kaldi-recipes|prompts|tests|clients|deb|slurm|serial-openblas|power|sanitizers|lint)...
set -euo pipefail

tools=$(dirname "$0")
missing=() apt_options=()

want_command() {  # COMMAND PACKAGE
  command -v "$1" >/dev/null || missing+=("$2")
}

want_file() {  # FILE PACKAGE
  [ -e "$1" ] || missing+=("$2")
}

want_header() {  # HEADER PACKAGE
  # shellcheck disable=SC2086  # Each variable may hold several words.
  ${CXX:-g++} ${CPPFLAGS:-} ${CXXFLAGS:-} -std=c++17 -x c++ -E - >/dev/null 2>&1 \
    <<<"#include <$1>" || missing+=("$2")
}

for group in "$@"; do
  case $group in
    build)
      compiler=${CXX:-g++}
      want_command "${compiler%% *}" g++
      [ -d "$tools/OpenBLAS/install/include" ] || want_header openblas_config.h libopenblas-dev
      [ -d "$tools/openfst/include" ] || want_header fst/float-weight.h libfst-dev
      want_header sndfile.h libsndfile1-dev
      want_header nlohmann/json_fwd.hpp nlohmann-json3-dev
      want_header boost/beast/version.hpp libboost-dev
      ;;
    ffmpeg)
      want_header libavformat/version.h libavformat-dev
      want_command ffmpeg ffmpeg
      ;;
    clients)
      want_command promtool prometheus
      want_command chromium chromium
      python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
      ;;
    recipes)
      want_command python3 python3
      [ -x "$tools/openfst/bin/fstcompile" ] || want_command fstcompile libfst-tools
      ;;
    kaldi-recipes)
      want_file "$tools/irstlm/bin/prune-lm" irstlm
      want_file "$tools/sctk/bin/sclite" sctk
      want_command sox sox
      want_command opusdec opus-tools
      ;;
    prompts)
      want_file /usr/share/asterisk/sounds/en_US_f_Allison/digits/1.wav asterisk-core-sounds-en-wav
      want_file /usr/share/doc/asterisk-core-sounds-en/core-sounds-en.txt.gz asterisk-core-sounds-en
      want_file /usr/share/pocketsphinx/model/en-us/cmudict-en-us.dict pocketsphinx-en-us
      # The transcripts are filed as documentation, which minimal systems leave out.
      apt_options=(--reinstall -o 'Dpkg::Options::=--path-include=/usr/share/doc/asterisk-core-sounds-en/*')
      ;;
    slurm)
      want_command slurmctld slurmctld
      want_command slurmd slurmd
      want_command sbatch slurm-client
      want_command munged munge
      want_command ip iproute2
      ;;
    tests)
      want_header gtest/gtest.h libgtest-dev
      want_command irstlm irstlm
      want_command git git
      want_command pkg-config pkg-config
      ;;
    serial-openblas)
      want_file /usr/share/doc/libopenblas0-serial libopenblas0-serial
      ;;
    deb)
      want_command dpkg-shlibdeps dpkg-dev
      ;;
    power)
      want_command powerpc64le-linux-gnu-g++ g++-powerpc64le-linux-gnu
      want_command qemu-ppc64le qemu-user
      ;;
    sanitizers)
      want_command clang++-14 clang-14
      want_file /usr/share/doc/libclang-rt-14-dev libclang-rt-14-dev
      want_command llvm-symbolizer-14 llvm-14
      ;;
    lint)
      want_command git git
      want_command clang-format-14 clang-format-14
      if apt-cache show clang-tidy-22 >/dev/null 2>&1; then tidy=clang-tidy-22; else tidy=clang-tidy-14; fi
      want_command $tidy $tidy
      want_command shellcheck shellcheck
      python3 -c 'import ensurepip' 2>/dev/null || missing+=(python3-venv)
      ;;
    *)
      echo "$0: there is no group '$group'; the top of this script lists them." >&2
      exit 2
      ;;
  esac
done
[ ${#missing[@]} -gt 0 ] || exit 0

# Other systems keep headers elsewhere, so configure has the last word there.
if ! command -v apt-get >/dev/null; then
  echo "$0: this system has no apt; it may need its counterparts of: ${missing[*]}" >&2
  exit 0
fi

as_root=(env DEBIAN_FRONTEND=noninteractive)
if [ "$(id -u)" -ne 0 ]; then
  if ! command -v sudo >/dev/null; then
    echo "$0: packages are missing; as root, run: apt-get install ${missing[*]}" >&2
    echo "Without root, make -C tools openblas openfst builds those two from source." >&2
    exit 1
  fi
  as_root=(sudo "${as_root[@]}")
fi
echo "Installing ${missing[*]}"
# One unreachable repository fails the update, yet the others may suffice.
"${as_root[@]}" apt-get -q update || true
"${as_root[@]}" apt-get -q install -y --no-install-recommends "${apt_options[@]}" "${missing[@]}"
