/*
 * as_a_service PROGRAM [ARGUMENT...]: runs PROGRAM where it is killed for any system call that
 * either systemd's usual filter or Docker's default profile forbids, and can make no memory
 * executable.
 */
#include "support/require.h"

#include <err.h>
#include <errno.h>
#include <sched.h>
#include <seccomp.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

#define NEW_NAMESPACES                                                                 \
	(CLONE_NEWNS | CLONE_NEWCGROUP | CLONE_NEWUTS | CLONE_NEWIPC | CLONE_NEWUSER | \
	    CLONE_NEWPID | CLONE_NEWNET)

/*
 * systemd 252's @system-service less @privileged and @resources, on 64-bit machines. Docker takes
 * away the calls on keys, get_mempolicy, io_uring, kcmp, process_madvise, setns, unshare,
 * userfaultfd and most uses of personality.
 */
static char allowed[] =
    "accept accept4 access alarm arch_prctl bind brk capget chdir chmod clock_getres "
    "clock_gettime clock_nanosleep close close_range connect copy_file_range creat dup dup2 "
    "dup3 epoll_create epoll_create1 epoll_ctl epoll_ctl_old epoll_pwait epoll_pwait2 "
    "epoll_wait epoll_wait_old eventfd eventfd2 execve execveat exit exit_group faccessat "
    "faccessat2 fadvise64 fallocate fchdir fchmod fchmodat fchmodat2 fcntl fdatasync "
    "fgetxattr flistxattr flock fork fremovexattr fsetxattr fstat fstatfs fsync ftruncate "
    "futex futex_waitv futimesat get_robust_list get_thread_area getcpu getcwd getdents "
    "getdents64 getegid geteuid getgid getgroups getitimer getpeername getpgid getpgrp getpid "
    "getppid getpriority getrandom getresgid getresuid getrlimit getrusage getsid getsockname "
    "getsockopt gettid gettimeofday getuid getxattr inotify_add_watch inotify_init "
    "inotify_init1 inotify_rm_watch io_cancel io_destroy io_getevents io_pgetevents io_setup "
    "io_submit ioctl ioprio_get kill lgetxattr link linkat listen listxattr llistxattr "
    "lremovexattr lseek lsetxattr lstat madvise membarrier memfd_create mkdir mkdirat mknod "
    "mknodat mlock mlock2 mlockall mmap mprotect mq_getsetattr mq_notify mq_open "
    "mq_timedreceive mq_timedsend mq_unlink mremap msgctl msgget msgrcv msgsnd msync munlock "
    "munlockall munmap name_to_handle_at nanosleep newfstatat open openat openat2 pause "
    "pidfd_open pidfd_send_signal pipe pipe2 poll ppoll prctl pread64 preadv preadv2 "
    "prlimit64 process_vm_readv process_vm_writev pselect6 pwrite64 pwritev pwritev2 read "
    "readahead readlink readlinkat readv recvfrom recvmmsg recvmsg remap_file_pages "
    "removexattr rename renameat renameat2 restart_syscall rmdir rseq rt_sigaction "
    "rt_sigpending rt_sigprocmask rt_sigqueueinfo rt_sigreturn rt_sigsuspend rt_sigtimedwait "
    "rt_tgsigqueueinfo sched_get_priority_max sched_get_priority_min sched_getaffinity "
    "sched_getattr sched_getparam sched_getscheduler sched_rr_get_interval sched_yield select "
    "semctl semget semop semtimedop sendfile sendmmsg sendmsg sendto set_robust_list "
    "set_thread_area set_tid_address setfsgid setgid setitimer setpgid setregid setresgid "
    "setsid setsockopt setxattr shmat shmctl shmdt shmget shutdown sigaltstack signalfd "
    "signalfd4 socketpair splice stat statfs statx symlink symlinkat sync sync_file_range "
    "syncfs sysinfo tee tgkill time timer_create timer_delete timer_getoverrun timer_gettime "
    "timer_settime timerfd_create timerfd_gettime timerfd_settime times tkill truncate umask "
    "uname unlink unlinkat utime utimensat utimes vfork vmsplice wait4 waitid write writev";

static void
allow_a_services_calls(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_KILL_PROCESS);

	REQUIRE(filter != NULL);
	for (const char *name = strtok(allowed, " "); name != NULL; name = strtok(NULL, " ")) {
		const int call = seccomp_syscall_resolve_name(name);

		/* Not every architecture has every call. */
		REQUIRE(call < 0 || seccomp_rule_add(filter, SCMP_ACT_ALLOW, call, 0) == 0);
	}
	/* Docker's conditions. */
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(clone), 1,
		    SCMP_A0(SCMP_CMP_MASKED_EQ, NEW_NAMESPACES, 0)) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(ENOSYS), SCMP_SYS(clone3), 0) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ALLOW, SCMP_SYS(socket), 1,
		    SCMP_A0(SCMP_CMP_NE, AF_VSOCK, 0)) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	seccomp_release(filter);
}

/* systemd's MemoryDenyWriteExecute, which Debian sets for Redis. */
static void
deny_write_and_execute(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	REQUIRE(filter != NULL);
	REQUIRE(
	    seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(mmap), 1,
		SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_WRITE | PROT_EXEC, PROT_WRITE | PROT_EXEC)) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(mprotect), 1,
		    SCMP_A2(SCMP_CMP_MASKED_EQ, PROT_EXEC, PROT_EXEC)) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	seccomp_release(filter);
}

int
main(int argc, char **argv)
{
	if (argc < 2)
		errx(EXIT_FAILURE, "no program to run");
	deny_write_and_execute();
	allow_a_services_calls();
	execvp(argv[1], argv + 1);
	err(EXIT_FAILURE, "cannot run '%s'", argv[1]);
}
