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

#define END_MAX_BYTES 4u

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
	uint64_t trace_id;
	uint32_t thread, threads;
	struct trace_file file;
} * recorder;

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

static void
note_locked(enum trace_kind kind, uint64_t address, size_t size, size_t align)
{
	uint8_t event[TRACE_EVENT_MAX_BYTES];
	uint64_t distance = address >= recorder->address ? (address - recorder->address) * 2
							 : (recorder->address - address) * 2 - 1;
	size_t bytes = put_thread(event);

	bytes += put_number(event + bytes, distance << TRACE_KIND_BITS | kind);
	if (kind != TRACE_FREE && kind != TRACE_RESIZE_FROM)
		bytes += put_number(event + bytes, size);
	if (kind == TRACE_ALIGNED)
		bytes += put_number(event + bytes, floor_log2(align));
	recorder->address = address;
	bool fits = recorder->length + bytes + END_MAX_BYTES <= sizeof(recorder->block->events);
	int error = fits ? 0 : next_block();

	if (error == 0) {
		append(event, bytes);
		return;
	}
	complain("stopped recording to", recorder->file.path, error);
	end(error);
}

void
recorder_note(enum trace_kind kind, const void *block, size_t size, size_t align)
{
	int saved_errno = errno;

	if (is_writing)
		return;
	is_writing = true;
	lock_acquire(&recorder->lock, LOCK_RECORDER);
	if (recorder->phase == PHASE_NEW)
		begin();
	if (recorder->phase == PHASE_RECORDING)
		note_locked(kind, (uintptr_t)block >> TRACE_ADDRESS_SHIFT, size, align);
	lock_release(&recorder->lock);
	is_writing = false;
	errno = saved_errno;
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

static void __attribute__((destructor(BOOT_INNER))) end_at_exit(void)
{
	if (recorder == NULL || is_writing)
		return;
	lock_acquire(&recorder->lock, LOCK_RECORDER);
	if (recorder->phase == PHASE_RECORDING)
		end(0);
	recorder->phase = PHASE_OVER;
	lock_release(&recorder->lock);
}
