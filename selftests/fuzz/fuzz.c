// SPDX-License-Identifier: GPL-2.0
/* Reading an input, and judging output. */
#include <locale.h>
#include <stdio.h>
#include <unistd.h>
#include <wchar.h>

#include "fuzz.h"

/* To the descriptor, as the sandbox may have the stream. */
void broken(const char *file, int line, const char *claim)
{
	dprintf(STDERR_FILENO, "%s:%d: ERROR: it is not true that %s\n", file, line, claim);
	abort();
}

void take_bytes(struct input *in, void *out, size_t len)
{
	size_t there = min_u64(len, in->size);

	memset(mempcpy(out, in->data, there), 0, len - there);
	in->data += there;
	in->size -= there;
}

uint64_t take(struct input *in, size_t len)
{
	uint64_t value = 0;

	take_bytes(in, (char *)(&value + 1) - len, len);
	return be64toh(value);
}

/* With the C library's decoder, so that it shares no mistake with escape(). */
__attr(no_sanitize("coverage")) bool is_harmless(const char *text, size_t len, const char *allowed)
{
	static bool utf8;

	utf8 = utf8 || setlocale(LC_CTYPE, "C.UTF-8");
	require(utf8);
	for (size_t used; len; text += used, len -= used) {
		wchar_t c = (unsigned char)*text;

		used = c < 0x80 ? 1 : mbrtowc(&c, text, len, &(mbstate_t){});
		if (used > len || !c || c > 0x10ffff || (c < ' ' && !strchr(allowed, c)) ||
		    (c >= 0x7f && c <= 0x9f) || (c >= 0x202a && c <= 0x202e))
			return false;
	}
	return true;
}
