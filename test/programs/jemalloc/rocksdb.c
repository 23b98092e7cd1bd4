/*
 * rocksdb.c: writes a database in $WORK, compacts it on RocksDB's threads, and reads it back.
 */
#include "support/require.h"

#include <rocksdb/c.h>
#include <string.h>
#include <unistd.h>

#define KEYS 30000u

static size_t
length_of(unsigned key)
{
	return key * 7919 % 1000;
}

int
main(void)
{
	rocksdb_options_t *options = rocksdb_options_create();
	rocksdb_writeoptions_t *writing = rocksdb_writeoptions_create();
	rocksdb_readoptions_t *reading = rocksdb_readoptions_create();
	const char *work = getenv("WORK");
	char *error = NULL, value[1000];

	REQUIRE(work != NULL && chdir(work) == 0);
	rocksdb_options_set_create_if_missing(options, true);
	rocksdb_options_set_write_buffer_size(options, 2 << 20);
	rocksdb_t *database = rocksdb_open(options, "database", &error);

	for (unsigned key = 0; key < KEYS && error == NULL; key++)
		rocksdb_put(database, writing, (char *)&key, sizeof(key),
		    memset(value, (int)key, sizeof(value)), length_of(key), &error);
	REQUIRE(error == NULL);
	rocksdb_compact_range(database, NULL, 0, NULL, 0);
	for (unsigned key = 0; key < KEYS; key++) {
		size_t length;
		char *found =
		    rocksdb_get(database, reading, (char *)&key, sizeof(key), &length, &error);

		REQUIRE(error == NULL && found != NULL && length == length_of(key));
		REQUIRE(memcmp(found, memset(value, (int)key, sizeof(value)), length) == 0);
		rocksdb_free(found);
	}
	rocksdb_close(database);
	return 0;
}
