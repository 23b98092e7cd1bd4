/*
 * class.c: the zones behind the size classes, and each virtual CPU's view of them.
 */
#include "malloc/class.h"

#include <stdio.h>
#include <string.h>

#include "malloc/fast.h"
#include "process/boot.h"
#include "zone/zone.h"

struct uma_zone *_Atomic class_zones[CLASS_COUNT];
static _Atomic bool views_are_closed;

struct uma_zone *
class_create_zone(unsigned index)
{
	char name[NAME_SIZE];

	if (!boot_heap())
		return NULL;
	(void)snprintf(name, sizeof(name), "malloc-%zu", class_size(index));
	LOCK_SCOPE(&setup_lock, LOCK_SETUP);
	struct uma_zone *zone = peek(&class_zones[index]);
	const struct policy policy = policy_for_class(conf.policy, &conf.heap, class_size(index));
	const struct zone_args args = { .name = name,
		.size = class_size(index),
		.align = MALLOC_ALIGN,
		.flags = UMA_ZONE_MALLOC | UMA_ZONE_FIRSTTOUCH,
		.slot = CLASS_FIRST_SLOT + index,
		.policy = &policy };

	if (zone == NULL)
		atomic_store(&class_zones[index], zone = zone_create(&args));
	return zone;
}

void
class_open_view(void)
{
	struct uma_vcpu *vcpu = vcpu_current();
	struct malloc_view *view = malloc_view();

	if (vcpu == &vcpu_placeholder || peek(&views_are_closed))
		return;
	view->map = space_tag_map(peek(&vcpu->domain));
	view->zone_max = conf.zone_max;
	for (size_t i = 0; i < COUNT_OF(view->offsets) && i * MALLOC_ALIGN <= conf.zone_max; i++)
		view->offsets[i] = (uint16_t)class_offset(class_of(i * MALLOC_ALIGN));
	for (unsigned i = 0; i < CLASS_COUNT; i++)
		view->sizes[i] = (uint32_t)class_size(i);
}

void
class_close_views(void)
{
	poke(&views_are_closed, true);
	if (vcpu_current() != &vcpu_placeholder)
		memset(malloc_view(), 0, sizeof(struct malloc_view));
}
