#!/usr/bin/env bash
# Unpacks Debian 13's qemu-ppc64le, which is static, into FOLDER/bin, without
# changing the system's apt. Debian 12's stops at mffscrni, an instruction that
# libm uses and that a real POWER8 runs as mffs.
#
# Usage: fetch_qemu.sh FOLDER
# shellcheck source=tools/source-build.sh
. "$(dirname "$(realpath "$0")")/../../tools/source-build.sh"
[ $# -eq 1 ] || die 'give a folder.'
folder=$(realpath -m "$1")

cd "$work"
mkdir -p lists/partial staged/bin
touch status
echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main' >sources.list
apt=(apt-get -q -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=- -o "Dir::State::lists=$work/lists"
  -o "Dir::State::status=$work/status" -o "Dir::Cache=$work" -o Debug::NoLocking=true)
quietly "Reading Debian 13's list of packages" "${apt[@]}" update
quietly 'Downloading QEMU' "${apt[@]}" download qemu-user
dpkg-deb --fsys-tarfile qemu-user_*.deb | tar -x -C staged/bin --strip-components=3 ./usr/bin/qemu-ppc64le
deliver "$work/staged" "$folder"
