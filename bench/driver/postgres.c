/*
 * postgres.c: a private PostgreSQL server, with no TCP port, in a temporary directory.
 */
#include "postgres.h"

#include <err.h>
#include <glob.h>
#include <gnu/lib-names.h>
#include <math.h>
#include <signal.h>
#include <sys/stat.h>

#include "common.h"
#include "held.h"
#include "paths.h"
#include "settings.h"
#include "text.h"

#define NOBODY 65534
#define POLL_MS 20

/* Debian keeps the server out of PATH. */
static const char *
postgres_program(const char *name)
{
	const char *path = NULL;
	glob_t found;

	if (glob("/usr/lib/postgresql/*/bin/postgres", 0, NULL, &found) == 0) {
		const char *last = found.gl_pathv[found.gl_pathc - 1];

		path = format("%.*s/%s", (int)(strrchr(last, '/') - last), last, name);
	}
	globfree(&found);
	return path;
}

const char *
postgres_lacks(void)
{
	if (postgres_program("postgres") == NULL)
		return "PostgreSQL's server (Debian's package postgresql)";
	return geteuid() == 0 && program_path("setpriv") == NULL ? "setpriv" : NULL;
}

/* PostgreSQL refuses to run as root. */
static struct process
as_server_user(const char *name, const char *data)
{
	struct process process = { .directory = data, .drop_stdout = true };

	if (geteuid() == 0)
		WORDS_ADD(&process.argv, program_path("setpriv"), format("--reuid=%d", NOBODY),
		    format("--regid=%d", NOBODY), "--clear-groups");
	WORDS_ADD(&process.argv, postgres_program(name), "-D", data);
	return process;
}

static void
run_tool(const char *name, const char *const *arguments)
{
	struct process tool = {};

	WORDS_ADD(&tool.argv, must((void *)program_path(name)));
	words_add(&tool.argv, arguments);
	if (!process_run(&tool))
		errx(EXIT_FAILURE, "%s: %s", name, tool.error);
}

/* The server's user may have no way into the build directory, so it gets copies of the libraries.
 */
static struct contender
copy_libraries(struct contender contender, const char *directory)
{
	char *list = (char *)format("%s:%s", helper_path("libprobe.so"), contender.preload);

	contender.preload = "";
	for (const char *library; (library = strsep(&list, ":")) != NULL;) {
		if (strchr(library, '/') != NULL) {
			const char *copy = format("%s/%s", directory, basename(library));

			run_tool(
			    "install", (const char *const[]){ "-m", "644", library, copy, NULL });
			library = copy;
		}
		contender.preload = format("%s:%s", contender.preload, library);
		contender.malloc_file = library;
	}
	return contender;
}

static struct process
client_for(const char *name, const char *data)
{
	struct process client = {};

	WORDS_ADD(
	    &client.argv, postgres_program(name), "-h", data, "-U", "bench", "-d", "postgres");
	contender_apply(&(struct contender){ .malloc_file = LIBC_SO }, &client);
	return client;
}

static bool
await_server(const struct process *server)
{
	while (!process_ended(server, POLL_MS) && !process_overdue(server)) {
		struct process ping = client_for("pg_isready", server->directory);

		if (process_run(&ping))
			return true;
	}
	return false;
}

static bool
await_answer(struct process *client)
{
	while (!process_ended(client, POLL_MS) && !process_overdue(client))
		if (process_has_reported(client))
			return report_number(client, "backend") > 0;
	return false;
}

static struct sample
count_backends(const struct process *clients, unsigned int count)
{
	struct held total = { .frames = true };

	for (unsigned int i = 0; i < count; i++) {
		struct held held = held_by((pid_t)report_number(&clients[i], "backend"));

		total.bytes += held.bytes;
		total.lazy += held.lazy;
		total.frames &= held.frames;
	}
	return (struct sample){ .value = (double)total.bytes / MIB,
		.held = must(json_pack(
		    "{sI sb}", "lazy_bytes", (json_int_t)total.lazy, "frames", total.frames)) };
}

/* After its queries a client waits to open `fifo`, which nobody writes. */
static struct sample
query_and_idle(const struct load *load, const char *data, const char *fifo)
{
	struct process clients[load->threads];
	struct sample sample = {};
	unsigned int answered = 0;

	for (unsigned int i = 0; i < load->threads; i++) {
		clients[i] = client_for("psql", data);
		WORDS_ADD(&clients[i].argv, "-XAqt", "-v", "ON_ERROR_STOP=1", "-v",
		    format("rows=%.0f", ceil((double)load->live * fmin(1, settings.scale))), "-f",
		    helper_path("programs/hungry.sql"), "-f", fifo);
		process_start(&clients[i]);
	}
	while (answered < load->threads && await_answer(&clients[answered]))
		answered++;
	if (answered == load->threads) {
		sleep_for_ms((unsigned int)(load->sleep_ms * settings.scale));
		sample = count_backends(clients, answered);
	}
	for (unsigned int i = 0; i < load->threads; i++) {
		kill(clients[i].pid, SIGTERM);
		process_finish(&clients[i]);
		if (i == answered)
			sample.error = format("psql gave no answer: %s", clients[i].error);
	}
	return sample;
}

static struct sample
serve(const struct entrant *entrant, const char *directory, const char *data, const char *fifo)
{
	struct process setup = as_server_user("initdb", data);
	struct process server = as_server_user("postgres", data);
	struct contender contender = copy_libraries(entrant->contender, directory);
	struct sample sample = { .error = "the server did not start" };

	WORDS_ADD(&setup.argv, "--no-sync", "--auth=trust", "--username=bench", "--locale=C");
	if (!process_run(&setup))
		return (struct sample){ .error = format("initdb: %s", setup.error) };
	WORDS_ADD(&server.argv, "-k", data, "--listen_addresses=", "--fsync=off", "--jit=off",
	    "--autovacuum=off", "--dynamic_shared_memory_type=mmap");
	contender_apply_unchecked(&contender, &server);
	process_start(&server);
	if (await_server(&server))
		sample = query_and_idle(&entrant->row->load, data, fifo);
	kill(server.pid, SIGINT);
	process_finish(&server);
	return contender_check(&contender, &server) ? sample
						    : (struct sample){ .error = server.error };
}

/* The socket is in `data`, which only the server's user can enter. */
struct sample
postgres_measure(const struct entrant *entrant)
{
	char directory[] = "/tmp/uma-bench-XXXXXX";

	if (mkdtemp(directory) == NULL)
		err(EXIT_FAILURE, "cannot make %s", directory);
	const char *data = format("%s/data", directory), *fifo = format("%s/fifo", directory);

	if (chmod(directory, 0711) != 0 || mkdir(data, 0700) != 0 || mkfifo(fifo, 0600) != 0 ||
	    (geteuid() == 0 && chown(data, NOBODY, NOBODY) != 0))
		err(EXIT_FAILURE, "cannot prepare %s", directory);
	struct sample sample = serve(entrant, directory, data, fifo);

	run_tool("rm", (const char *const[]){ "-rf", directory, NULL });
	return sample;
}
