#!/bin/sh
# SPDX-License-Identifier: GPL-2.0
# usage: probe.sh HEADER DEPFILE STACK KERNEL CC [FLAG...]
#
# Compile each section of probes.c as the module will be compiled, all at once,
# and write the results to HEADER. STACK and KERNEL are recorded there.
set -eu

header=$1 depfile=$2 stack=$3 kernel=$4
shift 4
source=$(dirname "$0")/probes.c
mkdir -p "$(dirname "$header")"
rm -f "$header"
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM

sections() {
	sed -n "s/^#ifdef $1_//p" "$source"
}

# compile NAME CC [FLAG...]
compile() {
	name=$1
	shift
	if LC_ALL=C "$@" -DRKT_PROBING -Wno-error -fdiagnostics-color=never \
		-c -o "$work/$name.o" "$source" >"$work/$name.log" 2>&1; then
		: >"$work/$name.ok"
	fi
}

give_up() {
	head -n 20 "$work/$1.log"
	echo "error: $2"
	exit 1
} >&2

# A thing is absent only if the compiler says so by name. Any other failure proves nothing.
present() {
	[ -e "$work/$1.ok" ] && return
	grep -q "error:.*['<\" ]$(echo "$1" | tr _ .)['>\":]" "$work/$1.log" ||
		give_up "$1" "the probe for $1 failed for another reason than its absence"
	return 1
}

compile headers "$@" -DHEADERS "-Wp,-MMD,$depfile" &
for name in $(sections NEED); do
	compile "$name" "$@" "-DNEED_$name" &
done
for name in $(sections PROBE); do
	compile "$name" "$@" "-DPROBE_$name" &
done
wait

[ -e "$work/headers.ok" ] ||
	give_up headers "$1 cannot compile the headers of the kernel and its RDMA stack ($stack)"

missing=
for name in $(sections NEED); do
	present "$name" || missing="$missing $name"
done
if [ -n "$missing" ]; then
	echo "error: this kernel or its RDMA stack ($stack) is too old for rdma_ktest," \
	     "which needs what Linux 5.10 has. Missing:$missing" >&2
	exit 1
fi

{
	echo "/* Made by probe.sh for Linux $kernel */"
	echo "#define RKT_STACK \"$stack\""
	for name in $(sections PROBE); do
		if present "$name"; then
			echo "#define RKT_HAVE_$name" | sed 's/RKT_HAVE_.*/\U&/'
		fi
	done
} >"$work/header"
cp "$work/header" "$header"
