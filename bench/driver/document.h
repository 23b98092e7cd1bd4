/*
 * document.h: the members of the JSON objects in which results are kept.
 */
#ifndef BENCH_DOCUMENT_H
#define BENCH_DOCUMENT_H

#include <jansson.h>

/* NULL if there is no such string. */
static inline const char *
text_at(const json_t *object, const char *key)
{
	return json_string_value(json_object_get(object, key));
}

/* 0 if there is no such number. */
static inline double
number_at(const json_t *object, const char *key)
{
	return json_number_value(json_object_get(object, key));
}

/* The member `key`, which `make` supplies if there is none. */
static inline json_t *
member_at(json_t *object, const char *key, json_t *(*make)(void))
{
	if (json_object_get(object, key) == NULL)
		json_object_set_new(object, key, make());
	return json_object_get(object, key);
}

#endif
