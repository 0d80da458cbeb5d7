/* The part of the protocol buffers encoding that pprof needs. A message is a GByteArray. */
#pragma once

#include <glib.h>
#include <stdint.h>

/* An element of a packed list, which is then added with protobuf_message(). */
void protobuf_varint(GByteArray *list, uint64_t value);

void protobuf_number(GByteArray *message, int field, uint64_t value);
void protobuf_string(GByteArray *message, int field, const char *text);
void protobuf_message(GByteArray *message, int field, const GByteArray *inner);
