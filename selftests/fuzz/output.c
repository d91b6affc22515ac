// SPDX-License-Identifier: GPL-2.0
/* What --json must print. json-c reads more than JSON allows, even when told to be strict. */
#include <json_visit.h>
#include <regex.h>

#include "output.h"

static bool is_number(const char *text)
{
	static const char grammar[] = "^-?(0|[1-9][0-9]*)(\\.[0-9]+)?([eE][-+]?[0-9]+)?$";
	static regex_t number;

	if (!number.re_nsub)
		require(!regcomp(&number, grammar, REG_EXTENDED));
	return !regexec(&number, text, 0, NULL, 0);
}

/* A script may print any of these strings, so they are harmless once decoded too. */
static int check_value(struct json_object *value, int flags __maybe_unused,
		       struct json_object *parent __maybe_unused, const char *key,
		       size_t *index __maybe_unused, void *arg __maybe_unused)
{
	if (key)
		require(is_harmless(key, strlen(key), ""));
	if (json_object_is_type(value, json_type_string))
		require(is_harmless(json_object_get_string(value), json_object_get_string_len(value),
				    key && !strcmp(key, "advice") ? "\n" : ""));
	if (json_object_is_type(value, json_type_double))
		require(is_number(json_object_to_json_string(value)));
	return JSON_C_VISIT_RETURN_CONTINUE;
}

struct json_object *require_json(const char *text, size_t len)
{
	struct json_tokener *tok = must(json_tokener_new_ex(64));
	struct json_object *doc;

	require(is_harmless(text, len, "\n"));
	json_tokener_set_flags(tok, JSON_TOKENER_STRICT);
	doc = json_tokener_parse_ex(tok, text, (int)len);
	require(doc && json_tokener_get_parse_end(tok) == len);
	json_tokener_free(tok);
	require(!json_c_visit(doc, 0, check_value, NULL));
	require(obj_u64(doc, "schema") == DOC_SCHEMA && *obj_str(doc, "status"));
	return doc;
}
