/*
 * file.c: keeps a recent snapshot in a file. It runs inside malloc, so it allocates nothing and
 * uses bare system calls, which are no cancellation points.
 *
 * Each snapshot is a new file, renamed into place. The writer owns the name by holding flock() on
 * it, through a mapping rather than a descriptor: the program cannot close that, no child inherits
 * it, and it ends with exit or exec. observe/owner.h covers file systems where a mapping keeps no
 * lock.
 */
#include "observe/stats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/file.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "conf/conf.h"
#include "observe/owner.h"
#include "observe/path.h"
#include "observe/stats/collect.h"
#include "observe/stats/format.h"
#include "observe/stats/kernel.h"
#include "pool/ledger.h"
#include "reclaim/reclaim.h"

#define FILE_MODE 0644
/* A process may grow and then sleep, so growth by this share is written without waiting. */
#define GROWTH_SHARE 8
#define FINISH_MS 200

/* Guarded by `writer`, which is the id of the process that has a thread in here, or 0. */
static _Atomic pid_t writer;
SPARSE HIDDEN struct {
	char path[PATH_BYTES], draft[PATH_BYTES];
	struct textfile scratch;
	struct format_image image;
} stats_work;
static pid_t named_for;
static void *lock_mapping;
static size_t written_peak_bytes;
static bool finished, complained;

static int
open_file(const char *path, int flags)
{
	return (int)syscall(SYS_openat, AT_FDCWD, path,
	    flags | O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOFOLLOW | O_NOCTTY, FILE_MODE);
}

static void
drop_lock(void *mapping)
{
	if (mapping != NULL)
		munmap(mapping, 1);
}

/* NULL with errno on failure. */
static void *
take_lock(int fd)
{
	void *mapping = flock(fd, LOCK_EX | LOCK_NB) == 0
	    ? mmap(NULL, 1, PROT_READ, MAP_SHARED, fd, 0)
	    : MAP_FAILED;

	if (mapping == MAP_FAILED)
		return NULL;
	madvise(mapping, 1, MADV_DONTFORK);
	return mapping;
}

/* These return 0 or an errno. Here EWOULDBLOCK means that another process has the file. */
static int
lock_file(int fd)
{
	struct format_header header = {};
	struct stat opened, named;

	if (fstat(fd, &opened) != 0 || !S_ISREG(opened.st_mode) ||
	    (syscall(SYS_pread64, fd, &header, sizeof(header), 0L) != 0 &&
		memcmp(header.stamp.magic, STAMP_MAGIC, sizeof(header.stamp.magic)) != 0))
		return EEXIST;
	if ((lock_mapping = take_lock(fd)) == NULL)
		return errno;
	/* In that order, since its owner may put a newer one there at any moment. */
	if (!owner_has_file((pid_t)header.pid, fd, stats_work.path, &stats_work.scratch) &&
	    stat(stats_work.path, &named) == 0 && named.st_ino == opened.st_ino)
		return 0;
	drop_lock(lock_mapping);
	lock_mapping = NULL;
	return EWOULDBLOCK;
}

uint64_t
stats_unix_time_ms(void)
{
	struct timespec now = {};

	clock_gettime(CLOCK_REALTIME, &now);
	return (uint64_t)now.tv_sec * 1000 + (uint64_t)now.tv_nsec / 1000000;
}

static int
write_snapshot(int fd, const struct uma_snapshot *snapshot)
{
	struct format_image *image = &stats_work.image;

	image->header = (struct format_header){ .pid = (uint64_t)named_for,
		.unix_time_ms = stats_unix_time_ms(),
		.is_final = finished };
	format_encode(image, snapshot);
	if (!os_file_may_reach(image->bytes))
		return EFBIG;
	long written = syscall(SYS_writev, fd, image->parts, FORMAT_PARTS);

	if (written < 0)
		return errno;
	return (size_t)written == image->bytes ? 0 : ENOSPC;
}

static int
replace(const struct uma_snapshot *snapshot)
{
	void *mapping = NULL;

	unlink(stats_work.draft);
	int fd = open_file(stats_work.draft, O_CREAT | O_EXCL);

	if (fd < 0)
		return errno;
	int error = write_snapshot(fd, snapshot);

	if (error == 0 &&
	    ((mapping = take_lock(fd)) == NULL || rename(stats_work.draft, stats_work.path) != 0))
		error = errno;
	syscall(SYS_close, fd);
	if (error != 0) {
		unlink(stats_work.draft);
		drop_lock(mapping);
		return error;
	}
	drop_lock(lock_mapping);
	lock_mapping = mapping;
	return 0;
}

/* Leaves the file open as `*fd`, if that is not negative. */
static int
take_name(pid_t pid, int *fd)
{
	if (named_for != 0 && strstr(conf.stats_file, PID_MARK) == NULL)
		return EWOULDBLOCK; /* A forked child, even if its parent has gone. */
	named_for = pid;
	lock_mapping = NULL;
	path_expand(stats_work.path, conf.stats_file, pid);
	(void)snprintf(stats_work.draft, PATH_BYTES, "%.*s.uma-draft", PATH_MAX, stats_work.path);
	*fd = open_file(stats_work.path, O_CREAT);
	if (*fd < 0) /* ELOOP is a link, which the rename would replace. */
		return errno == ELOOP ? EEXIST : errno;
	return lock_file(*fd);
}

static void
write_locked(pid_t pid)
{
	int locked = -1, error = named_for != pid ? take_name(pid, &locked) : 0;

	if (error != 0) {
		atomic_store(&upcalls.save_stats, NULL);
	} else {
		struct uma_snapshot *snapshot = snapshot_take(&own_view);

		if (snapshot != NULL)
			kernel_read_own(&stats_work.scratch, &snapshot->heap);
		error = snapshot != NULL ? replace(snapshot) : ENOMEM;
		snapshot_free(snapshot);
	}
	/* Only now, since until the file names its owner the lock is all that guards it. */
	if (locked >= 0)
		syscall(SYS_close, locked);
	written_peak_bytes = peek(&ledger.peak_bytes);
	/* The helper thread has no stderr, and leaves the complaint to the last write. */
	if (error == 0 || error == EWOULDBLOCK || complained || fcntl(STDERR_FILENO, F_GETFD) < 0)
		return;
	complained = true;
	/* strerror() may allocate. No lock is held, and reclaim is not entered twice. */
	report("uma: stats_file: cannot write %s: %s", stats_work.path,
	    error == EEXIST ? "it is something other than a snapshot" : strerror(error));
}

/* A forked child may find its parent's mark, and is then alone all the same. */
static bool
enter(pid_t pid)
{
	if (atomic_exchange(&writer, pid) == pid)
		return false;
	if (atomic_load(&upcalls.save_stats) != NULL)
		return true;
	atomic_store(&writer, 0);
	return false;
}

static void
observe(bool is_tick)
{
	int saved_errno = errno;
	pid_t pid = getpid();

	if (!enter(pid))
		return;
	if (is_tick ||
	    peek(&ledger.peak_bytes) > written_peak_bytes + written_peak_bytes / GROWTH_SHARE)
		write_locked(pid);
	atomic_store(&writer, 0);
	errno = saved_errno;
}

void
stats_file_start(void)
{
	if (conf.stats_file[0] == '\0')
		return;
	path_anchor(conf.stats_file);
	atomic_store(&upcalls.save_stats, observe);
	observe(true);
}

void
stats_file_finish(void)
{
	struct patience patience = { .limit_ms = FINISH_MS };

	while (atomic_load(&upcalls.save_stats) != NULL) {
		if (enter(getpid())) {
			finished = true;
			write_locked(getpid());
			atomic_store(&upcalls.save_stats, NULL);
			atomic_store(&writer, 0);
		} else if (!os_wait_longer(&patience)) {
			return;
		}
	}
}
