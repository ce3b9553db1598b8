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
mkdir -p staged/bin
echo 'deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] http://deb.debian.org/debian trixie main' >sources.list
apt=(private_apt -o "Dir::Etc::sourcelist=$work/sources.list" -o Dir::Etc::sourceparts=-)
quietly "Reading Debian 13's list of packages" "${apt[@]}" update
quietly 'Downloading QEMU' "${apt[@]}" download qemu-user
dpkg-deb --fsys-tarfile qemu-user_*.deb | tar -x -C staged/bin --strip-components=3 ./usr/bin/qemu-ppc64le
deliver "$work/staged" "$folder"
