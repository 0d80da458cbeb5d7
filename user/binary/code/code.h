/* One function's instructions, and where control goes between them. */
#pragma once

#include "binary/code/decode.h"
#include "binary/module.h"

/* A larger one is not decoded. */
#define MAX_FUNCTION_SIZE (2 << 20)

/* A jump within the function, as indices. */
struct edge {
    uint32_t to;
    uint32_t from;
};

struct code {
    struct range range;
    GArray *instructions; /* struct instruction */
    GArray *edges;        /* struct edge, sorted by `to` */
    GArray *table_jumps;  /* uint32_t: jumps whose targets are computed */
};

/* Decodes bytes that will run at address. */
struct code *code_decode(const uint8_t *bytes, size_t size, uint64_t address);
void code_free(struct code *code);

/* The function around address. NULL if its bounds are not known, or if it is huge. */
struct code *code_decode_function(struct module *module, uint64_t address);

/* The same, kept with the module. */
const struct code *code_of_function(struct module *module, uint64_t address);

static inline const struct instruction *code_instruction(const struct code *code, size_t index)
{
    return &g_array_index(code->instructions, struct instruction, index);
}

/* Finds the instruction that holds address. */
bool code_find(const struct code *code, uint64_t address, uint32_t *index);

/* Append the indices of the instructions that can run just before or just after this one. */
void code_predecessors(const struct code *code, uint32_t index, GArray *indices);
void code_successors(const struct code *code, uint32_t index, GArray *indices);

/* Whether the instruction is on a cycle of at most `limit` instructions with a spin-wait hint. */
bool code_is_spinning(const struct code *code, uint32_t index, unsigned limit);
