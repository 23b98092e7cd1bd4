/*
 * Packets: a secondary zone whose buffers are cached with a cluster attached, and have a limit.
 */
#include <errno.h>
#include <stdio.h>
#include <uma/uma.h>

#define CLUSTER_BYTES 2048
#define MOST_PACKETS 64

struct buffer {
	char *cluster;
	size_t length;
};

static uma_zone_t clusters;

static int
attach_cluster(void *mem, int size, int flags)
{
	struct buffer *buffer = mem;

	(void)size;
	buffer->cluster = uma_zalloc(clusters, flags);
	return buffer->cluster != NULL ? 0 : ENOMEM;
}

static void
detach_cluster(void *mem, int size)
{
	struct buffer *buffer = mem;

	(void)size;
	uma_zfree(clusters, buffer->cluster);
}

int
main(void)
{
	uma_zone_t buffers =
	    uma_zcreate("buffers", sizeof(struct buffer), NULL, NULL, NULL, NULL, UMA_ALIGN_PTR, 0);
	uma_zone_t packets =
	    uma_zsecond_create("packets", NULL, NULL, attach_cluster, detach_cluster, buffers);
	void *burst[100];

	clusters =
	    uma_zcreate("clusters", CLUSTER_BYTES, NULL, NULL, NULL, NULL, UMA_ALIGN_CACHE, 0);
	uma_zone_set_max(packets, MOST_PACKETS);
	uma_zone_set_warning(packets, "dropping packets");
	size_t received = uma_zalloc_batch(packets, burst, 100, M_NOWAIT);

	for (size_t i = 0; i < received; i++) {
		struct buffer *packet = burst[i];

		packet->length = (size_t)snprintf(packet->cluster, CLUSTER_BYTES, "packet %zu", i);
	}
	uma_zfree_batch(packets, burst, received);
	uma_zdestroy(packets);
	uma_zdestroy(buffers);
	int clusters_left = uma_zone_get_cur(clusters);

	uma_zdestroy(clusters);
	printf("received %zu of 100\n", received);
	return received == MOST_PACKETS && clusters_left == 0 ? 0 : 1;
}
