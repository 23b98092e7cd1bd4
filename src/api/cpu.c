/*
 * cpu.c: the public calls on virtual CPUs, domains and the clock.
 */
#include "api/api.h"
#include "keg/callback.h"
#include "os/topology.h"
#include "process/boot.h"
#include "reclaim/reclaim.h"

/* By then every cache has long been emptied and the kernel's timer has made its first trim. */
#define MOST_TICKS_PER_STEP 4096

uma_vcpu_t
uma_vcpu_create(unsigned int domain)
{
	if (domain >= topology_domains())
		panic("uma_vcpu_create: there is no domain %u", domain);
	poke(&topology_places, true);
	struct uma_vcpu *vcpu = boot_heap() ? vcpu_take(VCPU_BY_HAND) : NULL;

	if (vcpu != NULL)
		thread_prepare_vcpu(vcpu, domain);
	return vcpu;
}

void
uma_vcpu_destroy(uma_vcpu_t vcpu)
{
	if (vcpu == NULL)
		return;
	lock_acquire(&vcpu->lock, LOCK_VCPU);
	bool bound = vcpu->bound;

	lock_release(&vcpu->lock);
	if (bound || vcpu->use != VCPU_BY_HAND)
		panic("uma_vcpu_destroy: virtual CPU %u is %s", vcpu->id,
		    bound ? "bound to a thread" : "already destroyed");
	thread_pause();
	cache_flush_all(vcpu, NULL);
	thread_resume();
	vcpu_give_back(vcpu);
}

uma_vcpu_t
uma_vcpu_bind(uma_vcpu_t vcpu)
{
	struct uma_vcpu *previous = thread_bound();

	if (thread_is_paused() || callback_is_running())
		panic("uma_vcpu_bind: called from a callback");
	if (!thread_bind(vcpu))
		panic("uma_vcpu_bind: the virtual CPU is bound to another thread");
	return previous->use == VCPU_BY_HAND ? previous : NULL;
}

unsigned int
uma_vcpu_id(uma_vcpu_t vcpu)
{
	return vcpu->id;
}

unsigned int
uma_ncpus(void)
{
	boot_process();
	return topology_cpus();
}

unsigned int
uma_curcpu(void)
{
	if (unlikely(vcpu_current() == &vcpu_placeholder) && boot_heap())
		thread_attach();
	return thread_bound()->id % topology_cpus();
}

unsigned int
uma_ndomains(void)
{
	return topology_domains();
}

int
uma_item_domain(const void *item)
{
	return pool_domain_of(item);
}

void
uma_clock_step(uint64_t ms)
{
	boot_process();
	if (!clock_is_stepped()) {
		helpers_suspend();
		poke(&helpers_have_stand_in, true);
		clock_step(0);
		timer_restart();
		helpers_resume();
	}
	thread_pause();
	for (unsigned ticks = 0; ticks == 0 || ms > 0; ticks++) {
		uint64_t step = ticks < MOST_TICKS_PER_STEP
		    ? min_size(ms, excess(timer_due_ms(), clock_ms()))
		    : ms;

		clock_step(step);
		ms -= step;
		timer_run(REACH_ALL_ZONES);
	}
	thread_resume();
}

void
uma_clock_model(uma_clock_model_t model)
{
	uma_clock_step(0);
	poke(&clock_model, model);
}
