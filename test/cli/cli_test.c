/*
 * The uma command, as a shell starts it. Scripts see $UMA, $LIBRARY, $PROBE and its static twins,
 * and start in an empty directory.
 */
#include "support/mockfs.h"
#include "support/test.h"

#include <uma/conf.h>

#include <elf.h>
#include <endian.h>
#include <fcntl.h>
#include <linux/capability.h>
#include <signal.h>
#include <string.h>
#include <sys/xattr.h>
#include <unistd.h>

#define NOBODY "65534"
#define PROBE_COPY "cp \"$PROBE\" probe && "
#define RUN "\"$UMA\" run "

static const struct child *
shell(void **state, const char *script)
{
	const struct mockfs *fs = *state;

	assert_int_equal(chdir(fs->root), 0);
	return child_exec((const char *[]){ "/bin/sh", "-c", script, NULL },
	    (const char *[]){ "LC_ALL=C", "LD_PRELOAD=", NULL });
}

/* `warning` is part of stderr, or NULL for none. */
static void
assert_prints(void **state, const char *script, const char *out, const char *warning)
{
	const struct child *child = shell(state, script);

	assert_child_ended(child, 0, warning);
	assert_string_equal(child->out, out);
}

static void
assert_refused(void **state, const char *script, int status, const char *message)
{
	const struct child *child = shell(state, script);

	assert_child_ended(child, status, message);
	assert_string_equal(child->out, "");
}

static void
a_program_and_its_children_run_on_libuma(void **state)
{
	assert_prints(state, "\"$PROBE\"", "other", NULL);
	assert_prints(state, RUN "-- \"$PROBE\"", "libuma", NULL);
	assert_prints(state, RUN "sh -c 'cd / && \"$PROBE\"; true'", "libuma", NULL);
	assert_prints(state, RUN RUN "\"$PROBE\"", "libuma", NULL);
}

static void
options_after_the_program_are_its_own(void **state)
{
	assert_prints(state, RUN "\"$PROBE\" --help -- 'a b'", "libuma --help -- a b", NULL);
}

static void
the_program_keeps_the_process_id_and_gives_the_status(void **state)
{
	const struct child *child = shell(state, "exec " RUN "\"$PROBE\" pid");

	assert_int_equal(strtol(child->out + strlen("libuma"), NULL, 10), child->pid);
	assert_child_ended(shell(state, RUN "sh -c 'exit 7'"), 7, NULL);
	assert_child_ended(shell(state, "exec " RUN "sh -c 'kill $$'"), 128 + SIGTERM, NULL);
}

static void
failures_have_the_statuses_of_env(void **state)
{
	assert_refused(state, RUN "no-such-program", 127, "'no-such-program': No such file");
	assert_refused(state, RUN "''", 127, "No such file");
	assert_refused(state, "touch plain && " RUN "./plain", 126, "Permission denied");
	assert_refused(
	    state, "mkfifo pipe && chmod +x pipe && " RUN "./pipe", 126, "Permission denied");
	assert_refused(state, RUN "/", 126, "Permission denied");
	assert_refused(state, RUN, 125, "no program");
	assert_refused(state, RUN "--frob \"$PROBE\"", 125, "uma: unrecognized option '--frob'");
	assert_refused(state, RUN "--conf", 125, "requires an argument");
	assert_refused(state, "\"$UMA\"", 125, "no command");
	assert_refused(state, "\"$UMA\" walk", 125, "unknown command 'walk'");
	assert_refused(state, "\"$UMA\" --help >/dev/full", 125, "cannot write");
}

static void
help_lists_every_setting(void **state)
{
	static const char *const scripts[] = { "\"$UMA\" --help", RUN "--help" };

	assert_non_null(uma_conf_key_at(0));
	for (size_t i = 0; i < LENGTH(scripts); i++) {
		const struct child *child = shell(state, scripts[i]);

		assert_child_ended(child, 0, NULL);
		for (size_t key = 0; uma_conf_key_at(key) != NULL; key++) {
			assert_non_null(strstr(child->out, uma_conf_key_at(key)->name));
			assert_non_null(strstr(child->out, uma_conf_key_at(key)->help));
		}
	}
}

static void
version_is_the_projects(void **state)
{
	assert_prints(state, "\"$UMA\" --version", "uma " VERSION "\n", NULL);
}

static void
settings_are_added_to_those_in_the_environment(void **state)
{
	assert_prints(state, RUN "--conf 'memory_limit = 512 MiB' \"$PROBE\" UMA_CONF",
	    "libuma memory_limit = 512 MiB", NULL);
	assert_prints(state,
	    "UMA_CONF=memory_limit=1g " RUN "-c bucket_reuse=off --conf=memory_limit=2g "
	    "\"$PROBE\" UMA_CONF",
	    "libuma memory_limit=1g,bucket_reuse=off,memory_limit=2g", NULL);
}

static void
a_bad_setting_is_refused_in_one_line(void **state)
{
	assert_refused(state, RUN "--conf colour=red \"$PROBE\"", 125, "colour");
	assert_refused(state, RUN "--conf memory_limit=lots \"$PROBE\"", 125, "lots");
	assert_refused(state, "UMA_CONF=colour=red " RUN "\"$PROBE\"", 125, "uma: UMA_CONF: ");
	assert_prints(state, "UMA_CONF=colour=red " RUN "\"$PROBE\" 2>&1 | wc -l", "1\n", NULL);
}

static void
without_the_command_a_bad_setting_costs_one_line(void **state)
{
#define PRELOADED \
	"cp \"$LIBRARY\" . && UMA_CONF=colour=red LD_PRELOAD=./" LIBRARY_NAME " \"$PROBE\""
	assert_prints(state, PRELOADED, "libuma", "colour");
	assert_prints(state, PRELOADED " 2>&1 >/dev/null | wc -l", "1\n", NULL);
}

static void
an_existing_preload_is_kept_behind_libuma(void **state)
{
	assert_prints(state,
	    "LD_PRELOAD='libm.so.6 libc.so.6' " RUN "\"$PROBE\" LD_PRELOAD | sed 's|/.*/||'",
	    "libuma " LIBRARY_NAME ":libm.so.6 libc.so.6", NULL);
}

static void
the_library_is_found_through_a_link_to_the_command(void **state)
{
	assert_prints(state, "ln -s \"$UMA\" link && PATH=. link run \"$PROBE\"", "libuma", NULL);
}

static void
the_library_is_found_in_a_moved_prefix(void **state)
{
	assert_prints(state,
	    "DESTDIR=$PWD/old \"$CMAKE\" --install \"$BUILD_DIR\" >/dev/null && mv old new && "
	    "\"new$BIN_DIR/uma\" run \"$PROBE\" LD_PRELOAD | grep -c \"^libuma $PWD/new/\"",
	    "1\n", NULL);
}

static void
a_missing_library_is_named(void **state)
{
	if (access(LIB_DIR "/" LIBRARY_NAME, F_OK) == 0)
		skip();
	assert_refused(
	    state, "cp \"$UMA\" . && ./uma run \"$PROBE\"", 125, "cannot find " LIBRARY_NAME);
}

#define RUN_FROM(dir) "mkdir '" dir "' && cp \"$UMA\" \"$LIBRARY\" '" dir "' && '" dir "/uma' run "

static void
the_librarys_path_may_hold_spaces(void **state)
{
	assert_prints(state, RUN_FROM("my tools") "sh -c 'cd / && \"$PROBE\"'", "libuma", NULL);
}

static void
a_path_that_the_loader_would_misread_is_refused(void **state)
{
	assert_refused(state, RUN_FROM("a:b") "\"$PROBE\"", 125, "with ':' in it");
	assert_refused(state, RUN_FROM("a; b") "\"$PROBE\"", 125, "with ';' in it");
	assert_refused(state, RUN_FROM("$LIB") "\"$PROBE\"", 125, "with '$LIB' in it");
}

static void
a_static_program_runs_with_a_warning(void **state)
{
	assert_prints(state, RUN "\"$PROBE_STATIC\"", "other", "is statically linked");
	assert_prints(state, RUN "\"$PROBE_STATIC_PIE\"", "other", "is statically linked");
}

static void
a_program_with_an_allocator_in_it_runs_with_a_warning(void **state)
{
	assert_prints(state, RUN "\"$OWN_HEAP\"", "", "own_heap has a malloc linked into it");
	/* All that is left of one under a prefix, once its symbols are stripped. */
	assert_prints(state,
	    "sed 's/a place for the message of a library/<jemalloc>: Malformed conf string   /' "
	    "\"$OWN_HEAP\" >p && chmod +x p && " RUN "./p",
	    "", "./p has jemalloc linked into it");
	assert_prints(
	    state, PROBE_COPY "truncate -s -2000 probe && " RUN "./probe", "libuma", NULL);
}

static void
the_loader_is_not_taken_for_a_static_program(void **state)
{
	assert_prints(state,
	    RUN "$(ldd \"$PROBE\" | awk '$1 ~ /^\\/.*\\/ld/ { print $1 }') \"$PROBE\"", "libuma",
	    NULL);
}

static void
the_search_of_path_skips_what_cannot_run(void **state)
{
	assert_prints(state,
	    "mkdir -p a/p b c && cp \"$PROBE\" b/p && chmod -x b/p && cp \"$PROBE_STATIC\" c/p && "
	    "PATH=none:a:b:c " RUN "p",
	    "other", "c/p is statically linked");
	assert_prints(state, "cp \"$PROBE\" p && PATH=a::c " RUN "p", "libuma", NULL);
}

#define SCRIPT(name, text) "echo '" text "' >" name " && chmod +x " name " && "

static void
a_script_is_judged_by_its_interpreter(void **state)
{
	assert_prints(state, SCRIPT("s", "#!/bin/sh\n\"$PROBE\"") RUN "./s", "libuma", NULL);
	assert_prints(state, SCRIPT("s", "\"$PROBE\"") RUN "./s", "libuma", NULL);
	assert_prints(state,
	    "cp \"$PROBE_STATIC\" p && " SCRIPT("s", "#! ./p -x") SCRIPT("t", "#!./s") RUN "./t",
	    "other -x ./s ./t", "./p is statically linked");
	assert_prints(state, SCRIPT("s", "#!/usr/bin/env p") "PATH=. " RUN "./s", "other ./s",
	    "./p is statically linked");
	assert_refused(state, SCRIPT("s", "#!./s") RUN "./s", 126, "Too many levels");
}

static void
assert_patched_probe_warns(
    void **state, off_t offset, const void *bytes, size_t size, const char *warning)
{
	assert_child_ended(shell(state, PROBE_COPY "true"), 0, NULL);

	int fd = open("probe", O_WRONLY);

	assert_int_equal(pwrite(fd, bytes, size, offset), size);
	close(fd);
	assert_non_null(strstr(shell(state, RUN "./probe")->err, warning));
}

static void
a_program_for_another_platform_gets_a_warning(void **state)
{
	const uint8_t class = ELFCLASS32;
	const Elf64_Half machine = EM_NONE;

	assert_patched_probe_warns(state, EI_CLASS, &class, sizeof(class), "32-bit");
	assert_patched_probe_warns(
	    state, offsetof(Elf64_Ehdr, e_machine), &machine, sizeof(machine), "another processor");
	assert_refused(state, "sed 's|/ld-linux|/ld-other|' \"$PROBE\" >probe && " RUN "./probe",
	    127, "another C library");
}

/* The mount or the sandbox may cancel a privilege, so the probe says what to expect. */
static void
assert_warns_just_if_not_preloaded(void **state, const char *script, const char *warning)
{
	const struct child *child = shell(state, script);

	assert_child_ended(child, 0, strcmp(child->out, "libuma") == 0 ? NULL : warning);
}

static void
setuid_and_setgid_matter_when_they_change_identity(void **state)
{
	assert_prints(state, PROBE_COPY "chmod u+s probe && " RUN "./probe", "libuma", NULL);
	if (shell(state, "chown " NOBODY ":" NOBODY " probe")->status != 0)
		skip();
	assert_warns_just_if_not_preloaded(state, "chmod u+s probe && " RUN "./probe", "is setuid");
	assert_prints(state, "setpriv --no-new-privs " RUN "./probe", "libuma", NULL);
	assert_warns_just_if_not_preloaded(
	    state, "chmod u-s,g+s probe && " RUN "./probe", "is setgid");
}

static void
file_capabilities_matter_to_all_but_root(void **state)
{
	const struct vfs_cap_data caps = { .magic_etc = htole32(VFS_CAP_REVISION_2),
		.data[0].permitted = htole32(1U << CAP_NET_BIND_SERVICE) };

	assert_child_ended(
	    shell(state, PROBE_COPY "cp \"$UMA\" \"$LIBRARY\" . && chmod -R a+rx ."), 0, NULL);
	if (setxattr("probe", "security.capability", &caps, sizeof(caps), 0) != 0 ||
	    shell(state, "setpriv --reuid " NOBODY " true")->status != 0)
		skip();
	assert_prints(state, "./uma run ./probe", "libuma", NULL);
	assert_warns_just_if_not_preloaded(
	    state, "setpriv --reuid " NOBODY " ./uma run ./probe", "has file capabilities");
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		MOCKFS_TEST(a_program_and_its_children_run_on_libuma),
		MOCKFS_TEST(options_after_the_program_are_its_own),
		MOCKFS_TEST(the_program_keeps_the_process_id_and_gives_the_status),
		MOCKFS_TEST(failures_have_the_statuses_of_env),
		MOCKFS_TEST(help_lists_every_setting),
		MOCKFS_TEST(version_is_the_projects),
		MOCKFS_TEST(settings_are_added_to_those_in_the_environment),
		MOCKFS_TEST(a_bad_setting_is_refused_in_one_line),
		MOCKFS_TEST(without_the_command_a_bad_setting_costs_one_line),
		MOCKFS_TEST(an_existing_preload_is_kept_behind_libuma),
		MOCKFS_TEST(the_library_is_found_through_a_link_to_the_command),
		MOCKFS_TEST(the_library_is_found_in_a_moved_prefix),
		MOCKFS_TEST(a_missing_library_is_named),
		MOCKFS_TEST(the_librarys_path_may_hold_spaces),
		MOCKFS_TEST(a_path_that_the_loader_would_misread_is_refused),
		MOCKFS_TEST(a_static_program_runs_with_a_warning),
		MOCKFS_TEST(a_program_with_an_allocator_in_it_runs_with_a_warning),
		MOCKFS_TEST(the_loader_is_not_taken_for_a_static_program),
		MOCKFS_TEST(the_search_of_path_skips_what_cannot_run),
		MOCKFS_TEST(a_script_is_judged_by_its_interpreter),
		MOCKFS_TEST(a_program_for_another_platform_gets_a_warning),
		MOCKFS_TEST(setuid_and_setgid_matter_when_they_change_identity),
		MOCKFS_TEST(file_capabilities_matter_to_all_but_root),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
