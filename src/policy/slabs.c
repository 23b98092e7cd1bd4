/*
 * slabs.c: the slabs that FreeBSD 13 would choose on a 64-bit machine. libuma's records always lie
 * elsewhere, so the room for a header stays empty.
 */
#include <uma/uma.h>

#include "policy/policy.h"

#define KERNEL_SLAB_ITEMS 512
#define HEADER_BYTES 24 /* And a bit for each item, in whole words. */
/* An off-page record comes in two sizes, and counts as waste too. */
#define RECORD_BYTES(items) ((items) > 256 ? 112u : 80u)
/* Shares are fractions of 2^31, as in the kernel, whose rounding decides ties. */
#define SHARE(part, whole) (((uint64_t)(part) << 31) / (whole))

/* The last item needs no padding. */
static size_t
items_in(size_t bytes, size_t size, size_t stride)
{
	return bytes < size ? 0 : min_size((bytes - size) / stride + 1, KERNEL_SLAB_ITEMS);
}

static size_t
items_beside_header(size_t bytes, size_t size, size_t stride)
{
	size_t items = items_in(bytes, size, stride);

	while (items > items_in(bytes - HEADER_BYTES - round_up(items, 64) / 8, size, stride))
		items--;
	return items;
}

struct slab_shape
policy_kernel_slab(
    size_t size, size_t stride, size_t least_bytes, size_t page_bytes, uint32_t flags)
{
	const size_t step = max_size(stride, page_bytes);
	const size_t padding = stride > page_bytes ? stride - size : 0;
	struct slab_shape best = {};
	uint64_t best_use = 0;

	for (size_t steps =
		 (round_up(max_size(least_bytes, size), page_bytes) + stride - size) / step;
	    ; steps++) {
		const size_t plain_bytes = round_up(steps * step - padding, page_bytes);

		/* First with the header inside. A VM zone has no second choice but one page more.
		 */
		for (unsigned second = !!(flags & (UMA_ZONE_NOTOUCH | UMA_ZONE_PCPU)); second < 2;
		    second++) {
			const bool outside = second && !(flags & UMA_ZONE_VM);
			const bool enlarged = second && !outside;
			const size_t bytes = plain_bytes + (enlarged ? page_bytes : 0);
			const size_t items =
			    (outside ? items_in : items_beside_header)(bytes, size, stride);
			const uint64_t use =
			    SHARE(items * stride, bytes + (outside ? RECORD_BYTES(items) : 0));

			if (use > best_use && !(enlarged && best.items != 0)) {
				best = (struct slab_shape){ bytes, items };
				best_use = use;
			}
			if (best_use >= SHARE(KERNEL_SLAB_USE_PERCENT, 100))
				return best;
		}
		if (plain_bytes >= KERNEL_SLAB_ITEMS * stride ||
		    flags & (UMA_ZONE_PCPU | UMA_ZONE_CONTIG))
			return best;
	}
}

bool
policy_keeps_slab(const struct slab_census *census)
{
	const size_t needed = census->slabs - census->free_items / census->slab_items;
	/* Without the full slabs, or each one that moves have filled would raise the bar. */
	const bool is_above_average =
	    census->own_free_items * (census->slabs - census->full) <= census->free_items;

	return needed == census->slabs ||
	    (census->full + census->others_kept < needed &&
		(census->is_first_choice || is_above_average));
}
