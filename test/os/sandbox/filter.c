#include "filter.h"

#include "support/require.h"

#include <errno.h>
#include <seccomp.h>
#include <sys/syscall.h>
#include <unistd.h>

void
refuse_membarrier(void)
{
	scmp_filter_ctx filter = seccomp_init(SCMP_ACT_ALLOW);

	REQUIRE(filter != NULL && seccomp_attr_set(filter, SCMP_FLTATR_CTL_TSYNC, 1) == 0);
	REQUIRE(seccomp_attr_set(filter, SCMP_FLTATR_ACT_BADARCH, SCMP_ACT_ALLOW) == 0);
	REQUIRE(seccomp_rule_add(filter, SCMP_ACT_ERRNO(EPERM), SCMP_SYS(membarrier), 0) == 0);
	REQUIRE(seccomp_load(filter) == 0);
	seccomp_release(filter);
	REQUIRE(syscall(SYS_membarrier, 0, 0, 0) == -1 && errno == EPERM);
}
