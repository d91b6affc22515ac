#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# Unpack the build products that lie beside this script into the kmod/ given,
# provided that its tree has the very sources that they were made from.
set -eu
here=$(cd "$(dirname "$0")" && pwd)

cd "$1/.."
sha256sum --check --quiet "$here/sources.sha256"
tar -C kmod --touch --no-same-owner -xf "$here/products.tar"
# Kbuild keeps what is newer than its prerequisites and has a command on record.
find kmod -name '*.o' -exec touch {} +
find kmod -name '.*.cmd' -exec sed -i "s|@TREE@|$(pwd -P)|g" {} +
