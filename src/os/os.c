/*
 * os.c: the system calls. Only mmap, munmap, madvise and futex are needed; `extras=off` stops the
 * rest, and every caller survives their failure.
 */
#include "os/os.h"

#include <fcntl.h>
#include <limits.h>
#include <sched.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#include "conf/conf.h"
#include "os/clock.h"
#include "os/textfile.h"

/* The kernel's ABI, named here because not every libc ships the kernel's headers. */
enum {
	KERNEL_FUTEX_WAIT_PRIVATE = 128,
	KERNEL_FUTEX_WAKE_PRIVATE = 129,
	KERNEL_MEMBARRIER_PRIVATE_EXPEDITED = 8,
	KERNEL_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED = 16,
	KERNEL_MADV_POPULATE_READ = 22,
	KERNEL_MADV_POPULATE_WRITE = 23,
	KERNEL_MPOL_DEFAULT = 0,
	KERNEL_MPOL_PREFERRED = 1,
	KERNEL_MPOL_F_MEMS_ALLOWED = 4,
};

#define SMALLEST_PAGE_SHIFT 12
#define LARGEST_PAGE_BYTES (64 * KIB)
#define HUGE_PAGE_SWITCHES "/sys/kernel/mm/transparent_hugepage"
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define REFUSAL_MS 10
#define FENCE_BY_WAITING_MS 30
#define LONGEST_ROUND_MS 10 /* The coarse clock's longest tick. */

unsigned os_page_shift = SMALLEST_PAGE_SHIFT;
_Atomic uint64_t os_call_counts[OS_CALLS];
bool (*os_fault)(enum os_call call);
static bool has_membarrier;
static _Atomic uint64_t refused_until_ms;
static _Atomic bool huge_pages_are_off;
SPARSE HIDDEN char os_purge_probe[2 * LARGEST_PAGE_BYTES];

bool
os_permit(enum os_call call)
{
	if (!conf.extras && call > OS_MADVISE)
		return false;
	tally(&os_call_counts[call], 1);
	return os_fault == NULL || !os_fault(call);
}

bool
os_is_unfiltered(void)
{
	KEEP_ERRNO;

	return conf.extras && prctl(PR_GET_SECCOMP, 0L, 0L, 0L, 0L) == 0;
}

static bool
membarrier(int command)
{
	return os_permit(OS_MEMBARRIER) && syscall(SYS_membarrier, command, 0, 0) == 0;
}

void
os_init(void)
{
	KEEP_ERRNO;

	os_page_shift = floor_log2(getauxval(AT_PAGESZ));
	/* Now, because registering costs milliseconds once there are threads. */
	has_membarrier =
	    conf.membarrier && membarrier(KERNEL_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED);
}

/* Since Linux 6.8 each size has a switch, which by default inherits the general one. */
void
os_read_switches(void)
{
	char text[64];

	if (!conf.extras)
		return;
	textfile_read(
	    conf.system_root, HUGE_PAGE_SWITCHES "/hugepages-2048kB/enabled", text, sizeof(text));
	if (text[0] == '\0' || strstr(text, "[inherit]") != NULL)
		textfile_read(conf.system_root, HUGE_PAGE_SWITCHES "/enabled", text, sizeof(text));
	poke(&huge_pages_are_off, strstr(text, "[never]") != NULL);
}

static char *
map(uintptr_t hint, size_t bytes, int protection, int flags)
{
	KEEP_ERRNO;

	if (!os_permit(OS_MMAP))
		return NULL;
	void *base =
	    mmap((void *)hint, bytes, protection, MAP_PRIVATE | MAP_ANONYMOUS | flags, -1, 0);

	if (base == MAP_FAILED)
		poke(&refused_until_ms, clock_real_ms() + REFUSAL_MS);
	return base == MAP_FAILED ? NULL : base;
}

bool
os_map_was_refused(void)
{
	return peek(&refused_until_ms) != 0 && clock_real_ms() < peek(&refused_until_ms);
}

static bool
unmap(void *base, size_t bytes)
{
	KEEP_ERRNO;

	return os_permit(OS_MUNMAP) && munmap(base, bytes) == 0;
}

/* To a model of time it is one call, since how many it takes is chance. */
static void *
map_aligned(uintptr_t hint, size_t bytes, size_t align, int protection, int flags)
{
	clock_tell(UMA_EVENT_SYSTEM_CALL, NULL, 0);
	char *base = map(hint, bytes, protection, flags);

	if (base == NULL || (uintptr_t)base % align == 0)
		return base;
	unmap(base, bytes);
	base = map(0, bytes + align, protection, flags);
	if (base == NULL)
		return NULL;
	size_t lead = round_up((uintptr_t)base, align) - (uintptr_t)base;

	if (lead != 0)
		unmap(base, lead);
	unmap(base + lead + bytes, align - lead);
	return base + lead;
}

void *
os_map(uintptr_t hint, size_t bytes, size_t align)
{
	return map_aligned(hint, bytes, align, READ_WRITE, 0);
}

static void *
map_sparse(size_t bytes, size_t align, int protection)
{
	void *base =
	    map_aligned(0, round_up(bytes, os_page_size()), align, protection, MAP_NORESERVE);

	if (base != NULL)
		os_advise(base, bytes, OS_NO_HUGE);
	return base;
}

void *
os_map_sparse(size_t bytes, size_t align)
{
	return map_sparse(bytes, align, READ_WRITE);
}

void *
os_map_zeroes(size_t bytes)
{
	return map_sparse(bytes, os_page_size(), PROT_READ);
}

/* The call is bare because mprotect() may be wrapped. */
bool
os_make_writable(void *base, size_t bytes)
{
	KEEP_ERRNO;

	return syscall(SYS_mprotect, base, bytes, READ_WRITE) == 0;
}

bool
os_unmap(void *base, size_t bytes)
{
	clock_tell(UMA_EVENT_UNMAP, base, bytes);
	clock_tell(UMA_EVENT_SYSTEM_CALL, NULL, 0);
	return unmap(base, bytes);
}

/*
 * Older qemu-user accepts MADV_DONTNEED and does nothing. A refusal, as of a locked page, shows
 * that the call is heeded. Threads that ask at once each try a byte of their own.
 */
static bool
kernel_ignores_purges(void)
{
	static _Atomic size_t turn;
	static _Atomic bool known, ignores;

	if (!atomic_load(&known)) {
		char *page = (char *)round_up((uintptr_t)os_purge_probe, os_page_size());
		volatile char *byte = page + tally(&turn, 1) % os_page_size();

		*byte = 1;
		atomic_store(
		    &ignores, madvise(page, os_page_size(), MADV_DONTNEED) == 0 && *byte != 0);
		atomic_store(&known, true);
	}
	return atomic_load(&ignores);
}

bool
os_advise(void *base, size_t bytes, enum os_advice advice)
{
	static const int kernel_advice[] = {
		[OS_PURGE] = MADV_DONTNEED,
		[OS_FREE_LAZILY] = MADV_FREE,
		[OS_MAP_IN] = KERNEL_MADV_POPULATE_READ,
		[OS_POPULATE] = KERNEL_MADV_POPULATE_WRITE,
		[OS_HUGE] = MADV_HUGEPAGE,
		[OS_NO_HUGE] = MADV_NOHUGEPAGE,
		[OS_DUMP] = MADV_DODUMP,
		[OS_NO_DUMP] = MADV_DONTDUMP,
	};
	KEEP_ERRNO;

	if (!conf.extras && advice != OS_PURGE)
		return false;
	if (advice == OS_PURGE)
		clock_tell(UMA_EVENT_UNMAP, base, bytes);
	clock_tell(UMA_EVENT_SYSTEM_CALL, NULL, 0);
	if (advice == OS_PURGE && kernel_ignores_purges())
		return map((uintptr_t)base, bytes, READ_WRITE, MAP_FIXED) != NULL;
	if (!os_permit(OS_MADVISE))
		return false;
	/* madvise() may be libuma_malloc's, which would take lasting advice for the program's. */
	if (advice >= OS_HUGE)
		return syscall(SYS_madvise, base, bytes, kernel_advice[advice]) == 0;
	return madvise(base, bytes, kernel_advice[advice]) == 0;
}

/* The kernel reads the signal mask before it finds that the request is not a valid one. */
bool
os_is_readable(uintptr_t address)
{
	KEEP_ERRNO;

	return syscall(SYS_rt_sigprocmask, -1, address, NULL, sizeof(uint64_t)) != 0 &&
	    errno == EINVAL;
}

/* With larger base pages a huge page is 32 MiB or more, which no density makes safe. */
bool
os_has_huge_pages(void)
{
	KEEP_ERRNO;

	return os_page_shift == SMALLEST_PAGE_SHIFT && conf.extras && !peek(&huge_pages_are_off) &&
	    prctl(PR_GET_THP_DISABLE, 0L, 0L, 0L, 0L) != 1;
}

/* A range's policy would override the thread's. Sandboxes forbid both calls, and may kill for them.
 */
void
os_prefer_node(void *base, size_t bytes, unsigned node)
{
	KEEP_ERRNO;
	uint64_t mask[OS_MAX_NODES / 64] = {};
	int policy = KERNEL_MPOL_DEFAULT;

	if (node >= OS_MAX_NODES || !os_is_unfiltered() ||
	    syscall(SYS_get_mempolicy, &policy, NULL, 0L, NULL, 0L) != 0 ||
	    policy != KERNEL_MPOL_DEFAULT || !os_permit(OS_MBIND))
		return;
	mask[node / 64] = UINT64_C(1) << node % 64;
	syscall(SYS_mbind, base, bytes, (long)KERNEL_MPOL_PREFERRED, mask, OS_MAX_NODES + 1L, 0L);
}

bool
os_has_membarrier(void)
{
	return has_membarrier;
}

bool
os_membarrier(void)
{
	KEEP_ERRNO;

	clock_tell(UMA_EVENT_FENCE, NULL, 0);
	if (os_never_threaded() || !has_membarrier)
		return os_never_threaded();
	/* Under gVisor a forked child must register again. */
	if (membarrier(KERNEL_MEMBARRIER_PRIVATE_EXPEDITED) ||
	    (errno == EPERM && membarrier(KERNEL_MEMBARRIER_REGISTER_PRIVATE_EXPEDITED) &&
		membarrier(KERNEL_MEMBARRIER_PRIVATE_EXPEDITED)))
		return true;
	/*
	 * A sandbox has closed since start-up, and threads already count on this fence. Outlast
	 * their store buffers instead, by whole ticks of the scheduler.
	 */
	for (uint64_t end_ms = clock_real_ms() + FENCE_BY_WAITING_MS; clock_real_ms() < end_ms;)
		os_sleep(FENCE_BY_WAITING_MS * 1000);
	return true;
}

void
os_wait(_Atomic uint32_t *word, uint32_t value, uint64_t timeout_us)
{
	KEEP_ERRNO;
	const struct timespec timeout = { .tv_sec = (time_t)(timeout_us / 1000000),
		.tv_nsec = (long)(timeout_us % 1000000 * 1000) };

	syscall(SYS_futex, word, KERNEL_FUTEX_WAIT_PRIVATE, value,
	    timeout_us == OS_FOREVER ? NULL : &timeout);
}

void
os_sleep(uint64_t us)
{
	_Atomic uint32_t never = 0;

	os_wait(&never, 0, us);
}

void
os_wake(_Atomic uint32_t *word, size_t threads)
{
	KEEP_ERRNO;

	syscall(SYS_futex, word, KERNEL_FUTEX_WAKE_PRIVATE, (int)min_size(threads, INT_MAX));
}

/* Sleeps, not yields: a real-time thread that yields never lets the other one run. */
void
os_back_off(unsigned round)
{
	enum {
		SPINS = 64,
		LONGEST_SLEEP_LOG2_US = 10
	};

	if (round >= SPINS) {
		os_sleep(UINT64_C(1) << min_size(round - SPINS, LONGEST_SLEEP_LOG2_US));
		return;
	}
#if defined(__x86_64__)
	__builtin_ia32_pause();
#elif defined(__aarch64__)
	__asm__ volatile("isb");
#endif
}

/* A long round counts as a short one: what stopped or throttled this thread held up the other. */
bool
os_wait_longer(struct patience *patience)
{
	uint64_t now_ms = clock_real_ms();

	if (patience->round != 0)
		patience->waited_ms += min_size(now_ms - patience->looked_ms, LONGEST_ROUND_MS);
	patience->looked_ms = now_ms;
	if (patience->waited_ms > patience->limit_ms)
		return false;
	os_back_off(patience->round++);
	return true;
}

void
os_wait_for_zero(_Atomic unsigned *count, uint64_t limit_ms)
{
	struct patience patience = { .limit_ms = limit_ms };

	while (atomic_load(count) != 0 && os_wait_longer(&patience))
		continue;
}

int
os_thread_id(void)
{
	return conf.extras ? (int)syscall(SYS_gettid) : 0;
}

bool
os_thread_is_gone(int thread_id)
{
	KEEP_ERRNO;

	return os_permit(OS_THREAD) && syscall(SYS_tgkill, getpid(), thread_id, 0) != 0 &&
	    errno == ESRCH;
}

/* The directory has a link for each thread, beside "." and "..". */
size_t
os_thread_count(void)
{
	KEEP_ERRNO;
	struct stat status;

	if (os_never_threaded())
		return 1;
	if (!os_permit(OS_THREAD) || stat("/proc/self/task", &status) != 0)
		return 0;
	return excess(status.st_nlink, 2);
}

unsigned
os_cpu_count(void)
{
	KEEP_ERRNO;

	return conf.extras ? (unsigned)max_size((size_t)sysconf(_SC_NPROCESSORS_ONLN), 1) : 1;
}

unsigned
os_current_node(void)
{
	KEEP_ERRNO;
	unsigned node = 0;

	syscall(SYS_getcpu, NULL, &node, NULL);
	return node;
}

bool
os_allowed_nodes(uint64_t mask[OS_MAX_NODES / 64])
{
	KEEP_ERRNO;

	return os_is_unfiltered() &&
	    syscall(SYS_get_mempolicy, NULL, mask, OS_MAX_NODES + 1L, NULL,
		(long)KERNEL_MPOL_F_MEMS_ALLOWED) == 0;
}

bool
os_file_may_reach(size_t bytes)
{
	KEEP_ERRNO;
	struct rlimit limit;

	return getrlimit(RLIMIT_FSIZE, &limit) != 0 || bytes <= limit.rlim_cur;
}

void
os_write_error(const char *text, size_t length)
{
	KEEP_ERRNO;

	/* The program's table is that of the first thread. */
	long fd = this_thread.has_own_descriptors ? syscall(SYS_openat, AT_FDCWD, "/proc/self/fd/2",
							O_WRONLY | O_APPEND | O_NONBLOCK | O_NOCTTY)
						  : STDERR_FILENO;

	while (syscall(SYS_write, fd, text, length) < 0 && errno == EINTR)
		continue;
	if (this_thread.has_own_descriptors)
		syscall(SYS_close, fd);
}
