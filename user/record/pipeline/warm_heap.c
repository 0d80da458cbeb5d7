#include "record/pipeline/warm_heap.h"

#include <glib.h>
#include <malloc.h>
#include <string.h>

/* No more than loading the BPF programs took and gave back, so the peak stays where it was. */
#define WARM_BYTES (6 << 20)

void warm_heap(void)
{
    mallopt(M_MMAP_THRESHOLD, WARM_BYTES + 1024);
    mallopt(M_TRIM_THRESHOLD, 2 * WARM_BYTES);

    g_autofree void *block = g_malloc(WARM_BYTES);
    explicit_bzero(block, WARM_BYTES);
}
