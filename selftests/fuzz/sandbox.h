/* SPDX-License-Identifier: GPL-2.0 */
#ifndef FUZZ_SANDBOX_H
#define FUZZ_SANDBOX_H

#include <netdb.h>
#include <stdio.h>
#include <time.h>

#include "fuzz.h"

/* Between these two every file holds @file, and stdout and stderr are collected. */
void sandbox_enter(struct input file);
/* Returns what was printed, allocated. */
char *sandbox_leave(size_t *len);

/* For the linker. */
FILE *__real_fopen(const char *path, const char *mode);
FILE *__wrap_fopen(const char *path, const char *mode);
int __wrap_socket(int family, int type, int protocol);
unsigned int __wrap_if_nametoindex(const char *name);
int __wrap_getaddrinfo(const char *host, const char *service, const struct addrinfo *hints,
		       struct addrinfo **found);
void __wrap_freeaddrinfo(struct addrinfo *found);
struct tm *__wrap_gmtime_r(const time_t *when, struct tm *tm);

#endif
