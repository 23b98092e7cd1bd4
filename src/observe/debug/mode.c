/*
 * mode.c: the start and the end of checking, and the draw for injected failures.
 */
#include "observe/debug/mode.h"

#include "observe/debug/backtrace.h"
#include "observe/debug/find.h"
#include "observe/debug/quarantine.h"
#include "observe/debug/slabs.h"
#include "observe/report_file.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

/* How long the check at exit waits for a thread that was joined to go, and for the helper. */
#define JOINED_MS 4

struct debug debug;

/* AddressSanitizer has said "use-after-poison", and knows no more. */
static void
describe_address(const char *address)
{
	struct piece piece;

	if (!find_around(address, &piece))
		return;
	piece_print(&piece,
	    piece_state(&piece) > PIECE_DYING               ? "That address is in the freed"
		: address < piece.base + piece_size(&piece) ? "That address is in"
							    : "That address is past the end of",
	    "");
}

static void
start_locked(enum checker checker)
{
	report_file_start(); /* Another library's constructor may run before ours. */
	debug.checker = checker;
	debug.sample = checker == CHECKER_NONE ? conf.debug_sample : 1;
	piece_prepare_pattern();
	quarantine_start(conf.debug_quarantine);
	/* memcheck keeps its own backtraces, and would object to how these are taken. */
	backtrace_start(checker != CHECKER_MEMCHECK ? conf.debug_frames : 0);
	checker_add_to_reports(describe_address);
	atomic_store(&upcalls.end_quarantine, debug_release_blocks);
	upcalls.before_abort = backtrace_print_current;
	atomic_store(&debug.on, true);
}

bool
debug_start(void)
{
	enum checker checker = conf.checkers ? checker_find() : CHECKER_NONE;

	if (!conf.debug && !conf.debug_leaks && checker == CHECKER_NONE)
		return false;
	lock_acquire(&setup_lock, LOCK_SETUP);
	if (!peek(&debug.on))
		start_locked(checker);
	lock_release(&setup_lock);
	return true;
}

bool
debug_injects_failure(int flags)
{
	static _Atomic uint64_t draws;

	return conf.fail_one_in != 0 && flags & M_NOWAIT &&
	    scramble(scramble(conf.fail_seed) + tally(&draws, 1)) % conf.fail_one_in == 0;
}

static void
check_piece(const struct piece *piece, void *unused)
{
	(void)unused;
	piece_check(piece);
}

static bool
is_alone(void)
{
	struct patience patience = { .limit_ms = JOINED_MS };

	while (threads_in_program() > 1 && os_wait_longer(&patience))
		continue;
	if (threads_in_program() != 1)
		return false;
	helpers_suspend();
	return atomic_load(&helpers[HELPER_CALLER].state) == HELPER_ABSENT;
}

/* Finds what no later call would have: writes to pieces that were never reused, or never freed. */
static void __attribute__((destructor(BOOT_INNER)))
check_at_exit(void)
{
	if (!atomic_load(&debug.on) || debug.checker != CHECKER_NONE)
		return;
	debug_release_blocks();
	if (conf.debug_leaks)
		debug_report_unfreed();
	/* Another thread could take a piece while it is being read. */
	if (!is_alone())
		return;
	ZONE_FOREACH (zone) {
		/* The program's own pages may be gone by now. */
		if (zone_owns_keg(zone) && zone->keg->allocf == NULL)
			slabs_visit(zone->keg, check_piece, NULL);
	}
}
