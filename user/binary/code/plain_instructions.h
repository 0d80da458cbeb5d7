/* The instructions that make up nearly all compiled code, measured without a full decoder. */
#pragma once

#include "binary/code/decode.h"

/*
 * Gives what decode_instruction() does, or returns false and leaves the bytes to it. Bytes that
 * have the shape of an instruction pass for one, even if no processor would run them.
 */
bool plain_instruction(const uint8_t *bytes, size_t size, uint64_t address,
                       struct instruction *instruction);
