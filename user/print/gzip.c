#include "print/gzip.h"

#define ZLIB_CONST
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
/* Higher levels take several times as long on timelines, and save little. */
#define COMPRESSION_LEVEL 4

GByteArray *gzip_bytes(const void *data, size_t size)
{
    GByteArray *packed = g_byte_array_new();
    z_stream stream = {.next_in = data, .avail_in = size};

    if (deflateInit2(&stream, COMPRESSION_LEVEL, Z_DEFLATED, GZIP_WINDOW_BITS, MAX_MEM_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK)
        g_error("out of memory for compression");
    g_byte_array_set_size(packed, deflateBound(&stream, size));
    stream.next_out = packed->data;
    stream.avail_out = packed->len;
    /* With room for the bound, one call finishes. */
    deflate(&stream, Z_FINISH);
    g_byte_array_set_size(packed, stream.total_out);
    deflateEnd(&stream);
    return packed;
}
