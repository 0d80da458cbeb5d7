/* DWARF's numbers, from untrusted bytes. Past the end they read as 0, and the reader has failed. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct dwarf_reader {
    const uint8_t *at;
    const uint8_t *end;
    bool failed;
};

static inline struct dwarf_reader read_block(struct dwarf_reader *reader, uint64_t size)
{
    if (!reader->at || size > (uint64_t)(reader->end - reader->at)) {
        *reader = (struct dwarf_reader){reader->end, reader->end, true};
        return *reader;
    }
    reader->at += size;
    return (struct dwarf_reader){reader->at - size, reader->at, reader->failed};
}

/* Of up to 8 bytes. */
static inline uint64_t read_fixed(struct dwarf_reader *reader, size_t size)
{
    struct dwarf_reader block = read_block(reader, size);
    uint64_t value = 0;

    if (!block.failed)
        memcpy(&value, block.at, size);
    return value;
}

static inline uint64_t read_leb128(struct dwarf_reader *reader, bool is_signed)
{
    uint64_t value = 0;

    for (unsigned shift = 0; shift < 64; shift += 7) {
        uint64_t byte = read_fixed(reader, 1);

        value |= (byte & 0x7f) << shift;
        if (!(byte & 0x80))
            return is_signed && byte & 0x40 ? value | UINT64_MAX << shift << 7 : value;
    }
    reader->failed = true;
    return 0;
}

static inline uint64_t read_unsigned(struct dwarf_reader *reader)
{
    return read_leb128(reader, false);
}

static inline int64_t read_signed(struct dwarf_reader *reader)
{
    return (int64_t)read_leb128(reader, true);
}

/* Usable only if the reader has not failed. */
static inline const char *read_string(struct dwarf_reader *reader)
{
    size_t length =
        reader->failed ? 0 : strnlen((const char *)reader->at, reader->end - reader->at);

    return (const char *)read_block(reader, length + 1).at;
}

/* A block that follows its size. */
static inline struct dwarf_reader read_sized_block(struct dwarf_reader *reader)
{
    return read_block(reader, read_unsigned(reader));
}
