/*
 * contender.c: finds the allocators, and proves that a process ran on the intended one.
 */
#include "contender.h"

#include <err.h>
#include <gnu/lib-names.h>
#include <sys/stat.h>
#include <uma/conf.h>

#include "common.h"
#include "paths.h"
#include "rows.h"
#include "settings.h"
#include "text.h"

#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._+-"
#define NAME_LENGTH_MAX 32

/* glibc is preloaded like the others, since a program may be linked with another malloc. */
static const struct known_peer {
	const char *name, *library, *package;
} known_peers[] = {
	{ "glibc", LIBC_SO, "libc6" },
	{ "jemalloc", "libjemalloc.so.2", "libjemalloc-dev" },
	{ "mimalloc", "libmimalloc.so", "libmimalloc-dev" },
	{ "tcmalloc", "libtcmalloc_minimal.so.4", "libgoogle-perftools-dev" },
};

static void
apply(const struct contender *contender, struct process *process, const char *preload)
{
	const char *conf = contender_with_conf(*contender, settings.swept_conf).conf;

	WORDS_ADD(&process->environment, format("LD_PRELOAD=%s", preload),
	    format(CPUS_VARIABLE "=%s", cpus_list()));
	if (conf != NULL)
		WORDS_ADD(&process->environment, format("UMA_CONF=%s", conf));
	if (contender->variable != NULL)
		WORDS_ADD(&process->environment, contender->variable);
}

void
contender_apply_unchecked(const struct contender *contender, struct process *process)
{
	apply(contender, process, contender->preload != NULL ? contender->preload : "");
}

void
contender_apply(const struct contender *contender, struct process *process)
{
	const char *probe = helper_path("libprobe.so");

	apply(contender, process,
	    contender->preload != NULL ? format("%s:%s", probe, contender->preload) : probe);
}

static bool
is_file(const char *actual, const char *expected)
{
	struct stat one, other;

	if (strchr(expected, '/') == NULL)
		return strcmp(basename(actual), expected) == 0;
	return stat(actual, &one) == 0 && stat(expected, &other) == 0 &&
	    one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

bool
contender_check(const struct contender *contender, struct process *process)
{
	const char *cursor = process->report;
	const char *file = report_next(&cursor, "malloc_file");

	if (process->error == NULL && file == NULL)
		process->error = "it did not report its malloc; is it static or setuid?";
	/* A compiler's passes each report. */
	for (; process->error == NULL && file != NULL; file = report_next(&cursor, "malloc_file"))
		if (!is_file(file, contender->malloc_file))
			process->error = format(
			    "malloc came from %s, not from %s", file, contender->malloc_file);
	return process->error == NULL;
}

bool
contender_run(const struct contender *contender, struct process *process)
{
	contender_apply(contender, process);
	process_run(process);
	return contender_check(contender, process);
}

static bool
run_identify(const struct contender *contender, struct process *process)
{
	*process = (struct process){};
	WORDS_ADD(&process->argv, helper_path("identify"));
	return contender_run(contender, process);
}

/* Adds a contender once its library proves to supply malloc. Returns NULL, or why it does not. */
static const char *
enter(struct contenders *contenders, struct contender contender, const char *library)
{
	struct process process;

	for (size_t i = 0; i < contenders->count; i++)
		if (strcmp(contenders->items[i].name, contender.name) == 0)
			errx(EXIT_USAGE, "two allocators are named %s", contender.name);
	if (strpbrk(library, " :") != NULL)
		return "LD_PRELOAD cannot hold a path with a space or a colon";
	contender.preload = contender.malloc_file = library;
	if (!run_identify(&contender, &process) && report_number(&process, "mi_names") == 1) {
		contender.preload = format("%s:%s", helper_path("libbind_mi.so"), library);
		run_identify(&contender, &process);
	}
	if (process.error != NULL)
		return process.error;
	contender.version =
	    report_text(&process, strcmp(library, LIBC_SO) == 0 ? "libc" : "version");
	contenders->items[contenders->count++] = contender;
	return NULL;
}

struct contender
contender_with_conf(struct contender contender, const char *conf)
{
	if (conf != NULL && conf[0] != '\0')
		contender.conf = joined(contender.conf, ",", conf);
	return contender;
}

static void
enter_libuma(struct contenders *contenders, const char *name, const char *conf)
{
	struct contender contender = { .name = name, .role = ROLE_LIBUMA };
	char complaint[UMA_CONF_ERROR_SIZE];

	contender = contender_with_conf(contender_with_conf(contender, getenv("UMA_CONF")), conf);
	if (contender.conf != NULL && uma_conf_check(contender.conf, complaint) != 0)
		errx(EXIT_USAGE, "the settings of %s: %s", name, complaint);
	const char *error = enter(contenders, contender, helper_path("../libuma_malloc.so"));

	if (error != NULL)
		errx(EXIT_FAILURE, "cannot use libuma: %s", error);
}

static const char *
enter_peer(struct contenders *contenders, const char *name, const char *library)
{
	return enter(contenders, (struct contender){ .name = name, .role = ROLE_PEER }, library);
}

static void
enter_installed_peers(struct contenders *contenders)
{
	for (size_t i = 0; i < COUNT_OF(known_peers); i++)
		if (enter_peer(contenders, known_peers[i].name, known_peers[i].library) != NULL)
			warnx("leaving out %s: it needs %s", known_peers[i].name,
			    known_peers[i].package);
}

static void
enter_named_peer(struct contenders *contenders, const char *name)
{
	for (size_t i = 0; i < COUNT_OF(known_peers); i++) {
		const struct known_peer *peer = &known_peers[i];

		if (strcasecmp(name, peer->name) != 0)
			continue;
		const char *error = enter_peer(contenders, peer->name, peer->library);

		if (error != NULL)
			errx(EXIT_USAGE, "cannot use %s, which needs %s: %s", name, peer->package,
			    error);
		return;
	}
	if (strcasecmp(name, "none") != 0)
		errx(EXIT_USAGE,
		    "--peers takes glibc, jemalloc, mimalloc, tcmalloc or none, not '%s'", name);
}

/* Names head columns and key the JSON, where these stand for something else. */
static bool
is_reserved(const char *name)
{
	for (size_t i = 0; i < row_count; i++)
		for (const struct rival *each = rows[i].rivals; each != NULL && each->name; each++)
			if (strcmp(name, each->name) == 0)
				return true;
	return strcmp(name, "best") == 0 || strcmp(name, "floor") == 0 ||
	    (settings.markdown && strcmp(name, "libuma") == 0);
}

/* Returns the name in "NAME=VALUE". */
static const char *
split(const char *option, const char *argument, const char **value)
{
	size_t length = strspn(argument, NAME_CHARACTERS);
	const char *name = format("%.*s", (int)length, argument);

	if (length == 0 || length > NAME_LENGTH_MAX || argument[length] != '=')
		errx(EXIT_USAGE,
		    "--%s takes NAME=VALUE, with a name of up to %d letters, digits and ._+-, not '%s'",
		    option, NAME_LENGTH_MAX, argument);
	if (is_reserved(name))
		errx(EXIT_USAGE, "--%s: the name %s is taken", option, name);
	*value = argument + length + 1;
	return name;
}

static void
enter_library(struct contenders *contenders, const char *argument)
{
	const char *path;
	const char *name = split("lib", argument, &path);
	/* Some programs run in another directory. */
	const char *absolute = realpath(path, NULL);

	if (absolute == NULL)
		err(EXIT_USAGE, "--lib %s: %s", name, path);
	const char *error = enter_peer(contenders, name, absolute);

	if (error != NULL)
		errx(EXIT_USAGE, "--lib %s gives no working malloc or mi_malloc: %s", name, error);
}

void
contenders_choose_libuma(struct contenders *contenders)
{
	contenders->count = 0;
	enter_libuma(contenders, "uma", NULL);
	for (size_t i = 0; i < settings.variants.count; i++) {
		const char *conf;
		const char *name = split("variant", settings.variants.items[i], &conf);

		enter_libuma(contenders, name, conf);
	}
}

void
contenders_choose(struct contenders *contenders)
{
	contenders_choose_libuma(contenders);
	if (settings.peers == NULL) {
		enter_installed_peers(contenders);
	} else {
		char *list = must(strdup(settings.peers));

		for (char *name = strtok(list, ", "); name != NULL; name = strtok(NULL, ", "))
			enter_named_peer(contenders, name);
		free(list);
	}
	for (size_t i = 0; i < settings.libraries.count; i++)
		enter_library(contenders, settings.libraries.items[i]);
}

json_t *
contender_describe(const struct contender *contender)
{
	static const char *const roles[] = {
		[ROLE_LIBUMA] = "libuma", [ROLE_PEER] = "peer", [ROLE_REFERENCE] = "reference"
	};

	return must(json_pack("{ss ss* ss* ss* ss*}", "role", roles[contender->role], "version",
	    contender->version, "preload", contender->preload, "conf", contender->conf, "variable",
	    contender->variable));
}
