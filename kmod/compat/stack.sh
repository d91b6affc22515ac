#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: stack.sh RELEASE MACHINE OFA_DIR
#
# Which RDMA stack should a module for this kernel be built against? The answer
# is one line: "kernel [WARNING]", "ofed DIR [WARNING]" or "error WHY".

release=$1 machine=$2 given=$3

answer() {
	echo "$*"
	exit
}

is_stack() {
	[ -f "$1/Module.symvers" ] && [ -f "$1/include/rdma/ib_verbs.h" ]
}

# The kernel that OFED's configure script was run for, if it left word.
built_for() {
	[ ! -f "$1/configure.mk.kernel" ] || sed -n 's/^KVERSION=//p' "$1/configure.mk.kernel"
}

# Answer if the directory $1 holds a stack for the kernel $2.
search() {
	for dir in "$1/$machine/$2" "$1/$2"; do
		is_stack "$dir" && answer ofed "$dir"
	done
	# "default" belongs to whichever kernel OFED was last built for.
	is_stack "$1/default" && [ "$(built_for "$1/default")" = "$2" ] && answer ofed "$1/default"
}

# Red Hat and SUSE lend a module to each later kernel of the same ABI, by a link.
lender() {
	find "/lib/modules/$release/weak-updates" -name 'ib_core.ko*' -type l -printf '%l\n' \
		2>/dev/null | sed -n 's|^.*/lib/modules/\([^/]*\)/.*|\1|p;q'
}

search_all() {
	for kernel in "$release" $(lender); do
		for root; do
			search "$root" "$kernel"
		done
	done
}

case $given in
none)
	answer kernel
	;;
"")
	set -- /usr/src/ofa_kernel /usr/src/ofa_kernel-dkms
	search_all "$@"
	for root; do
		[ -n "$(ls -A "$root" 2>/dev/null)" ] && answer kernel \
			"$root has no OFED for Linux $release. If that kernel is to use OFED," \
			"install OFED for it and build again. If not, OFA_DIR=none says so."
	done
	answer kernel
	;;
[!/]* | *[!A-Za-z0-9/._+~@-]*)
	answer error "OFA_DIR must be none, or an absolute path with no space or odd character"
	;;
esac

if is_stack "$given"; then
	other=$(built_for "$given")
	[ "${other:-$release}" = "$release" ] && answer ofed "$given"
	answer ofed "$given" "the OFED in $given was built for Linux $other, not $release."
fi
search_all "$given"
answer error "OFA_DIR=$given has no OFED for Linux $release:" \
	"it needs Module.symvers and include/rdma/ib_verbs.h"
