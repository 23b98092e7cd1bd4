/*
 * recorder.c: encodes events. Each is sealed with one store, so the file is whole at every moment.
 */
#include "observe/trace/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "base/lock.h"
#include "base/report.h"
#include "observe/trace/file.h"
#include "process/boot.h"
#include "zone/zone.h"

#define END_MAX_BYTES 4u
#define RECORDED_ZONE_FLAGS ((2u * UMA_ZONE_NOKASAN - 1) | ZONE_CACHE)

static_assert(NAME_SIZE <= TRACE_NAME_SIZE, "an event has room for a zone's name");

/* glibc's strerror() may translate, and so allocate. */
#if defined(__GLIBC__) && __GLIBC_MINOR__ >= 32
#define DESCRIBE_ERROR strerrordesc_np
#elif defined(__GLIBC__)
#define DESCRIBE_ERROR(error) ((void)(error), "a system call failed")
#else
#define DESCRIBE_ERROR strerror
#endif

enum phase {
	PHASE_NEW,
	PHASE_RECORDING,
	PHASE_OVER
};

/* Guarded by `lock`. The kernel zeroes it in a forked child, which so begins a trace of its own. */
static struct recorder {
	struct lock lock;
	enum phase phase;
	struct trace_block *block;
	uint32_t length, checksum;
	uint64_t address; /* The last one written, shifted. */
	uint64_t item;    /* Likewise, whole. */
	uint64_t trace_id;
	uint32_t thread, threads;
	struct trace_file file;
	bool is_described[SLOT_COUNT]; /* The zone in each slot. */
} *recorder;
static _Atomic bool has_recorder;

SPARSE HIDDEN char recorder_path[PATH_MAX];
/* A thread's number in a trace, which a fork makes stale. */
static THREAD_LOCAL uint64_t own_trace_id;
static THREAD_LOCAL uint32_t own_thread;
/* A signal's handler may call exit() at any moment, and must not wait for its own thread. */
static THREAD_LOCAL volatile bool is_writing;

static void
complain(const char *what, const char *name, int error)
{
	report("uma: %s %s: %s", what, name,
	    error == TRACE_NOT_A_FILE ? "it is not a regular file" : DESCRIBE_ERROR(error));
}

static size_t
put_number(uint8_t *to, uint64_t number)
{
	size_t length = 0;

	for (; number >= 0x80; number >>= 7)
		to[length++] = (uint8_t)(number | 0x80);
	to[length] = (uint8_t)number;
	return length + 1;
}

static void
append(const uint8_t *event, size_t bytes)
{
	memcpy(recorder->block->events + recorder->length, event, bytes);
	recorder->length += (uint32_t)bytes;
	recorder->checksum = trace_hash(recorder->checksum, event, bytes);
	atomic_store_explicit(&recorder->block->seal,
	    (uint64_t)recorder->checksum << 32 | recorder->length, memory_order_release);
}

/* Every block keeps room for this. */
static void
end(int error)
{
	uint8_t event[TRACE_EVENT_MAX_BYTES];

	append(event, put_number(event, (uint64_t)error << TRACE_KIND_BITS | TRACE_END));
	trace_file_finish(&recorder->file);
	recorder->phase = PHASE_OVER;
}

static int
next_block(void)
{
	void *block = NULL;
	int error = trace_file_add_block(&recorder->file, &block);

	if (error == 0) {
		recorder->block = block;
		recorder->length = 0;
	}
	return error;
}

/* The first window has room for the header and a block. */
static void
begin(void)
{
	int error = trace_file_create(&recorder->file, recorder_path);
	struct trace_header header = { .version = TRACE_VERSION, .pid = (uint32_t)getpid() };
	struct timespec now;

	recorder->phase = error == 0 ? PHASE_RECORDING : PHASE_OVER;
	if (error != 0) {
		complain("cannot record to", recorder->file.path, error);
		return;
	}
	clock_gettime(CLOCK_REALTIME, &now);
	memcpy(header.magic, TRACE_MAGIC, sizeof(header.magic));
	header.start_ns = recorder->trace_id =
	    (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
	(void)snprintf(
	    header.program, sizeof(header.program), "%s", (const char *)getauxval(AT_EXECFN));
	header.checksum = recorder->checksum = trace_header_checksum(&header);
	next_block();
	memcpy((void *)recorder->block, &header, sizeof(header));
	next_block();
}

static size_t
put_thread(uint8_t *to)
{
	if (own_trace_id != recorder->trace_id) {
		own_trace_id = recorder->trace_id;
		own_thread = recorder->threads++;
	}
	if (own_thread == recorder->thread)
		return 0;
	recorder->thread = own_thread;
	return put_number(to, (uint64_t)own_thread << TRACE_KIND_BITS | TRACE_THREAD);
}

/* Twice the step from `*last`, with its sign in the lowest bit. */
static uint64_t
step_to(uint64_t *last, uint64_t next)
{
	const uint64_t step = next - *last;

	*last = next;
	return step >> 63 == 0 ? step << 1 : ~(step << 1);
}

#define NUMBERS(...) \
	(const uint64_t[]){ __VA_ARGS__ }, COUNT_OF(((const uint64_t[]){ __VA_ARGS__ }))

/* The first number is the operand. `name` may be NULL. */
static void
write_event(enum trace_kind kind, const uint64_t *numbers, size_t count, const char *name)
{
	uint8_t event[TRACE_EVENT_MAX_BYTES];

	if (recorder->phase != PHASE_RECORDING)
		return;
	size_t bytes = put_thread(event);

	bytes += put_number(event + bytes, numbers[0] << TRACE_KIND_BITS | kind);
	for (size_t i = 1; i < count; i++)
		bytes += put_number(event + bytes, numbers[i]);
	if (name != NULL)
		bytes = (size_t)(stpcpy((char *)event + bytes, name) + 1 - (char *)event);
	bool fits = recorder->length + bytes + END_MAX_BYTES <= sizeof(recorder->block->events);
	int error = fits ? 0 : next_block();

	if (error == 0) {
		append(event, bytes);
		return;
	}
	complain("stopped recording to", recorder->file.path, error);
	end(error);
}

/* If it returns true, the caller writes and then calls leave() with `*saved_errno`. */
static bool
enter(int *saved_errno)
{
	if (!atomic_load(&has_recorder) || is_writing)
		return false;
	*saved_errno = errno;
	is_writing = true;
	lock_acquire(&recorder->lock, LOCK_RECORDER);
	if (recorder->phase == PHASE_NEW)
		begin();
	return true;
}

static void
leave(int saved_errno)
{
	lock_release(&recorder->lock);
	is_writing = false;
	errno = saved_errno;
}

void
recorder_note(enum trace_kind kind, const void *block, size_t size, size_t align)
{
	const bool has_size = kind != TRACE_FREE && kind != TRACE_RESIZE_FROM;
	int saved_errno;

	if (!enter(&saved_errno))
		return;
	const uint64_t numbers[] = { step_to(&recorder->address,
					 (uintptr_t)block >> TRACE_ADDRESS_SHIFT),
		size, kind == TRACE_ALIGNED ? floor_log2(align) : 0 };

	write_event(kind, numbers, kind == TRACE_ALIGNED ? 3 : has_size ? 2 : 1, NULL);
	leave(saved_errno);
}

static void
write_call_if(bool needed, const struct uma_zone *zone, enum trace_call call, size_t argument)
{
	if (needed)
		write_event(
		    TRACE_ZCALL, NUMBERS(zone != NULL ? zone->slot : 0, call, argument), NULL);
}

/* As it is now, since a forked child's trace meets zones that were set up long before. */
static void
describe_one(const struct uma_zone *zone, unsigned primary)
{
	const struct keg *keg = zone_owns_keg(zone) ? zone->keg : NULL;
	const size_t limit = peek(&zone->limit.max_items), maxcache = peek(&zone->maxcache);

	if (recorder->is_described[zone->slot])
		return;
	recorder->is_described[zone->slot] = true;
	write_event(TRACE_ZCREATE,
	    NUMBERS(zone->slot, zone->size, keg != NULL ? floor_log2(keg->layout.align) : 0,
		peek(&zone->flags) & RECORDED_ZONE_FLAGS,
		(zone->ctor != NULL ? TRACE_HAS_CTOR : 0) |
		    (zone->dtor != NULL ? TRACE_HAS_DTOR : 0),
		primary),
	    zone->name);
	write_call_if(zone_has(zone, ZONE_LIMIT), zone, TRACE_SET_MAX, limit);
	write_call_if(maxcache != SIZE_MAX, zone, TRACE_SET_MAXCACHE, maxcache);
	write_call_if(zone->zinit != NULL, zone, TRACE_SET_ZINIT, true);
	write_call_if(zone->zfini != NULL, zone, TRACE_SET_ZFINI, true);
	if (keg == NULL)
		return;
	write_call_if(keg->init != NULL, zone, TRACE_SET_INIT, true);
	write_call_if(keg->fini != NULL, zone, TRACE_SET_FINI, true);
	write_call_if(peek(&keg->reserve) != 0, zone, TRACE_RESERVE, peek(&keg->reserve));
}

static void
describe(const struct uma_zone *zone)
{
	const struct uma_zone *primary =
	    zone_has(zone, UMA_ZONE_SECONDARY) ? zone->keg->primary : NULL;

	if (primary != NULL)
		describe_one(primary, 0);
	describe_one(zone, primary != NULL ? primary->slot : 0);
}

void
recorder_note_zone(const struct uma_zone *zone)
{
	int saved_errno;

	if (!enter(&saved_errno))
		return;
	describe(zone);
	leave(saved_errno);
}

void
recorder_note_item(enum trace_kind kind, const struct uma_zone *zone, const void *item, int flags)
{
	int saved_errno;

	if (!enter(&saved_errno))
		return;
	describe(zone);
	const uint64_t numbers[] = { zone->slot, step_to(&recorder->item, (uintptr_t)item),
		(uint16_t)flags };

	write_event(kind, numbers, kind == TRACE_ZALLOC ? 3 : 2, NULL);
	leave(saved_errno);
}

void
recorder_note_call(const struct uma_zone *zone, enum trace_call call, size_t argument)
{
	int saved_errno;

	if (!enter(&saved_errno))
		return;
	if (zone != NULL) {
		describe(zone);
		recorder->is_described[zone->slot] = call != TRACE_DESTROY;
	}
	write_call_if(true, zone, call, argument);
	leave(saved_errno);
}

/* The path is made absolute, since the program may change its directory. */
static int
prepare(const char *name)
{
	char directory[PATH_MAX] = "";

	if (name[0] != '/' && syscall(SYS_getcwd, directory, sizeof(directory)) < 0)
		return errno;
	if (snprintf(recorder_path, sizeof(recorder_path), "%s%s%s", directory,
		name[0] != '/' ? "/" : "", name) >= (int)sizeof(recorder_path))
		return ENAMETOOLONG;
	void *state = os_map_sparse(sizeof(*recorder), os_page_size());

	if (state == NULL)
		return ENOMEM;
	if (madvise(state, sizeof(*recorder), MADV_WIPEONFORK) != 0)
		return errno;
	recorder = state;
	begin();
	atomic_store(&has_recorder, true);
	return 0;
}

bool
recorder_start(void)
{
	static bool tried;
	const char *name = secure_getenv(TRACE_VARIABLE);

	if (!tried && name != NULL && name[0] != '\0') {
		int saved_errno = errno, error = prepare(name);

		if (error != 0)
			complain("cannot record to", name, error);
		errno = saved_errno;
		tried = true;
	}
	return recorder != NULL;
}

static void __attribute__((destructor(BOOT_INNER)))
end_at_exit(void)
{
	if (recorder == NULL || is_writing)
		return;
	lock_acquire(&recorder->lock, LOCK_RECORDER);
	if (recorder->phase == PHASE_RECORDING)
		end(0);
	recorder->phase = PHASE_OVER;
	lock_release(&recorder->lock);
}
