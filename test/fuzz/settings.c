/*
 * settings.c: any text is refused with a reason, or leaves every setting in its range.
 */
#include <string.h>

#include "conf/conf.h"
#include "conf/conf_keys.h"
#include "fuzz.h"
#include "os/os.h"

/* Stands in for stderr. */
void
os_write_error(const char *text, size_t length)
{
	EXPECT(length > 0 && text[length - 1] == '\n');
	for (size_t i = 0; i + 1 < length; i++)
		EXPECT((unsigned char)text[i] >= ' ');
}

static void
check_ranges(const struct conf *settings)
{
	const struct conf_key *key;

	for (size_t i = 0; (key = conf_key(i)) != NULL; i++) {
		const void *field = (const char *)settings + key->offset;

		if (key->type == CONF_PATH)
			EXPECT(strnlen(field, CONF_PATH_SIZE) < CONF_PATH_SIZE);
		if (key->type != CONF_BYTES && key->type != CONF_COUNT)
			continue;
		size_t number = *(const size_t *)field;

		EXPECT(number <= key->most);
		EXPECT(number >= key->least || (number == 0 && key->type == CONF_BYTES));
	}
}

int
LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = strndup((const char *)data, size), *variable, error[UMA_CONF_ERROR_SIZE] = "";
	const struct conf defaults = conf;
	struct conf at_start = conf, later = conf;
	bool valid = conf_parse(&at_start, text, CONF_STARTUP, error);

	EXPECT(valid == (error[0] == '\0') && strnlen(error, sizeof(error)) < sizeof(error));
	EXPECT(valid || !conf_parse(&later, text, CONF_PROGRAM, error));
	check_ranges(&at_start);
	/* The environment's copy goes on past errors, and reports each. */
	EXPECT(asprintf(&variable, "UMA_CONF=%s", text) > 0 && putenv(variable) == 0);
	conf_load();
	unsetenv("UMA_CONF");
	free(variable);
	check_ranges(&conf);
	conf = defaults;
	free(text);
	return 0;
}
