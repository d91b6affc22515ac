/* SPDX-License-Identifier: GPL-2.0 */
/* What each release recorded in selftests/fixtures/. */
#ifndef RDMACTL_FIXTURES_H
#define RDMACTL_FIXTURES_H

#include <glob.h>
#include <unistd.h>

#include "unit.h"

#define FIXTURES	TOP_DIR "/selftests/fixtures/"

/* Calls @check for each release's files that match @name, of which there must be some. */
static inline void each_fixture(const char *name, void (*check)(const char *path))
{
	char *pattern = xasprintf("*/%s", name);
	glob_t found;

	assert_int_equal(chdir(FIXTURES), 0);
	assert_int_equal(glob(pattern, 0, NULL, &found), 0);
	for (size_t i = 0; i < found.gl_pathc; i++)
		check(found.gl_pathv[i]);
	globfree(&found);
	free(pattern);
}

/* Reads the next line into @line, without its newline. At the end it closes @file. */
static inline bool next_line(FILE *file, char *line, int size)
{
	if (!fgets(line, size, file)) {
		assert_true(ftell(file) > 0);
		fclose(file);
		return false;
	}
	assert_non_null(strchr(line, '\n'));
	*strchr(line, '\n') = '\0';
	return true;
}

/* When fixtures/record asks for it, @text becomes this release's file @name. */
static inline void record_fixture(const char *name, const char *text)
{
	const char *release = getenv("RDMACTL_RECORD");
	char *path;
	FILE *file;

	if (!release)
		return;
	path = xasprintf("%s%s/%s", FIXTURES, release, name);
	file = must(fopen(path, "w"));
	fputs(text, file);
	assert_int_equal(fclose(file), 0);
	free(path);
}

#endif
