/*
 * layout.c: the size of a keg's slabs and the places of their items.
 */
#include "keg/keg.h"
#include "os/topology.h"
#include "policy/policy.h"
#include "pool/space.h"

#define CACHESPREAD_SLAB_BYTES (128 * KIB)
#define CACHESPREAD_ITEMS 512
#define SPREAD_BYTES (4 * KIB)

static size_t
least_wasteful(size_t stride, size_t least, size_t step)
{
	size_t best = least;

	for (size_t bytes = least; bytes < least + MOST_SLAB_STEPS * step; bytes += step) {
		if (bytes % stride * SLAB_WASTE_SHARE <= bytes)
			return bytes;
		if (bytes % stride * best < best % stride * bytes)
			best = bytes;
	}
	return best;
}

/*
 * Items a multiple of 1 KiB apart start in at most four of the cache's sets, so that a few dozen
 * evict one another: batch/32-packets runs five times slower. Items of whole pages stay as they
 * are, since each would reach into one page more; and malloc aligns blocks by their size.
 */
static bool
gains_by_stagger(const struct keg_args *args, size_t stride)
{
	const uint32_t fixed = UMA_ZONE_CACHESPREAD | UMA_ZONE_CONTIG | UMA_ZONE_MALLOC |
	    UMA_ZONE_NOTOUCH | UMA_ZONE_PCPU | ZONE_BUCKET;

	return args->may_stagger && !(args->flags & fixed) && args->align <= CACHE_LINE &&
	    stride % KIB == 0 && stride % SPREAD_BYTES != 0 &&
	    stride >= SLAB_WASTE_SHARE * CACHE_LINE;
}

/* Newton's method: an odd number is its own inverse to three bits, and each step doubles them. */
static uint64_t
inverse_of_odd(uint64_t odd)
{
	uint64_t inverse = odd;

	while (odd * inverse != 1)
		inverse *= 2 - odd * inverse;
	return inverse;
}

struct keg_layout
keg_layout(const struct keg_args *args)
{
	size_t redzone = args->watcher != NULL ? args->watcher->redzone_bytes : 0;
	size_t room = redzone != 0 ? round_up(args->size, UMA_SMALLEST_UNIT) + redzone : args->size;
	size_t stride = round_up(max_size(room, UMA_SMALLEST_UNIT), args->align);
	/* The kernel has neither tags nor alignment beyond a page. */
	const bool as_kernel = args->as_kernel && args->tag == 0 && args->align <= os_page_size();
	size_t least = as_kernel ? 0 : args->least_slab_bytes;
	/* A tag speaks for a whole granule. */
	size_t step = args->tag != 0 ? GRANULE_BYTES : os_page_size();

	if (gains_by_stagger(args, stride))
		stride += CACHE_LINE;
	if (args->flags & UMA_ZONE_CACHESPREAD) {
		/* An odd count of lines visits every line of a page before it repeats one. */
		if (stride / args->align % 2 == 0)
			stride += args->align;
		least = min_size(stride * min_size(SPREAD_BYTES / args->align, CACHESPREAD_ITEMS),
		    CACHESPREAD_SLAB_BYTES);
	}
	if (args->flags & UMA_ZONE_CONTIG && !as_kernel)
		least = 0;
	size_t bytes = round_up(clamp_size(least, stride, stride * SLAB_MAX_ITEMS), step);
	size_t most_items = SLAB_MAX_ITEMS;

	if (as_kernel) {
		struct slab_shape shape =
		    policy_kernel_slab(room, stride, least, step, args->flags);

		/* Unlike the kernel's, a spread zone's last item keeps its padding. */
		bytes = max_size(shape.bytes, round_up(stride, step));
		most_items = shape.items;
	} else if (!(args->flags & UMA_ZONE_CONTIG)) {
		bytes = least_wasteful(stride, bytes, step);
	}
	size_t cut_bytes = bytes;

	if (args->flags & UMA_ZONE_PCPU) {
		cut_bytes = UMA_PCPU_ALLOC_SIZE;
		bytes = round_up(cut_bytes * topology_cpus(), step);
	}
	return (struct keg_layout){
		.size = args->size,
		.stride = stride,
		.odd_inverse = inverse_of_odd(stride >> lowest_bit(stride)),
		.stride_twos = lowest_bit(stride),
		.align = args->align,
		.slab_bytes = bytes,
		.slab_align = max_size(step, args->align),
		.slab_items = (uint32_t)min_size(cut_bytes / stride, most_items),
	};
}
