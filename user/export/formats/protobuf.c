#include "export/formats/protobuf.h"

#include <string.h>

#include "profile/varint.h"

enum wire_type {
    WIRE_VARINT = 0,
    WIRE_LENGTH_PREFIXED = 2,
};

void protobuf_varint(GByteArray *list, uint64_t value)
{
    uint8_t bytes[MAX_VARINT_BYTES];

    g_byte_array_append(list, bytes, varint_put(bytes, value) - bytes);
}

static void append_tag(GByteArray *message, int field, enum wire_type type)
{
    protobuf_varint(message, (uint64_t)field << 3 | type);
}

static void append_bytes(GByteArray *message, int field, const void *bytes, size_t size)
{
    append_tag(message, field, WIRE_LENGTH_PREFIXED);
    protobuf_varint(message, size);
    g_byte_array_append(message, bytes, size);
}

void protobuf_number(GByteArray *message, int field, uint64_t value)
{
    append_tag(message, field, WIRE_VARINT);
    protobuf_varint(message, value);
}

void protobuf_string(GByteArray *message, int field, const char *text)
{
    append_bytes(message, field, text, strlen(text));
}

void protobuf_message(GByteArray *message, int field, const GByteArray *inner)
{
    append_bytes(message, field, inner->data, inner->len);
}
