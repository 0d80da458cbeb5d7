/* Unsigned LEB128: seven bits a byte, lowest first. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define MAX_VARINT_BYTES ((size_t)10)

/* Returns the end of what it wrote. */
static inline uint8_t *varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

struct varint_reader {
    const uint8_t *at;
    const uint8_t *end;
    bool failed; /* stays set; every later value is 0 */
};

/* Fails if the input ends, or the value is above max. */
static inline uint64_t varint_take(struct varint_reader *reader, uint64_t max)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64 && reader->at < reader->end; shift += 7) {
        uint8_t byte = *reader->at++;

        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte & 0x80)
            continue;
        if (value > max || (shift == 63 && byte > 1))
            break;
        return value;
    }
    reader->failed = true;
    reader->at = reader->end;
    return 0;
}
