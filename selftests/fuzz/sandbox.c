// SPDX-License-Identifier: GPL-2.0
/*
 * Keeps the tool's code from this machine's files, clock and network, whatever
 * an input names. The linker's --wrap sends its calls here.
 */
#include <arpa/inet.h>
#include <errno.h>

#include "sandbox.h"

/* libFuzzer has a thread of its own, and opens files between inputs. */
static _Thread_local bool inside;
static struct input contents;
static FILE *real_stdout, *real_stderr;
static char *printed;
static size_t printed_len;

void sandbox_enter(struct input file)
{
	inside = true;
	contents = file;
	real_stdout = stdout;
	real_stderr = stderr;
	stdout = must(open_memstream(&printed, &printed_len));
	stderr = stdout;
}

char *sandbox_leave(size_t *len)
{
	require(!fclose(stdout));
	stdout = real_stdout;
	stderr = real_stderr;
	inside = false;
	*len = printed_len;
	return printed;
}

FILE *__wrap_fopen(const char *path, const char *mode)
{
	if (!inside)
		return __real_fopen(path, mode);
	errno = ENOENT;
	return contents.data ? fmemopen((void *)contents.data, contents.size, "r") : NULL;
}

int __wrap_socket(int family __maybe_unused, int type __maybe_unused, int protocol __maybe_unused)
{
	broken(__FILE__, __LINE__, "parsing needs no socket");
}

unsigned int __wrap_if_nametoindex(const char *name)
{
	return !strcmp(name, "eth0");
}

int __wrap_getaddrinfo(const char *host, const char *service __maybe_unused,
		       const struct addrinfo *hints, struct addrinfo **found)
{
	static struct sockaddr_in6 v6 = { .sin6_family = AF_INET6 };
	static struct sockaddr_in v4 = { .sin_family = AF_INET };
	static struct addrinfo answer;
	const char *zone = strchrnul(host, '%');
	char *bare = must(strndup(host, zone - host));

	require(hints->ai_flags & AI_NUMERICHOST);
	v6.sin6_scope_id = *zone ? __wrap_if_nametoindex(zone + 1) : 0;
	answer.ai_addr = NULL;
	if (inet_pton(AF_INET, host, &v4.sin_addr) == 1)
		answer.ai_addr = (struct sockaddr *)&v4;
	else if (inet_pton(AF_INET6, bare, &v6.sin6_addr) == 1 && (!*zone || v6.sin6_scope_id))
		answer.ai_addr = (struct sockaddr *)&v6;
	free(bare);
	*found = &answer;
	return answer.ai_addr ? 0 : EAI_NONAME;
}

void __wrap_freeaddrinfo(struct addrinfo *found __maybe_unused)
{
}

struct tm *__wrap_gmtime_r(const time_t *when __maybe_unused, struct tm *tm)
{
	*tm = (struct tm){ .tm_year = 70, .tm_mday = 1 };
	return tm;
}
