/* The entries of .eh_frame or .debug_frame: one for each function, read when it is asked for. */
#pragma once

#include "binary/elf/elf_file.h"
#include "binary/unwind/dwarf_reader.h"

/* An FDE, with what its CIE says. The readers' bytes last as long as the file. */
struct call_frame {
    struct range range;
    struct dwarf_reader initial_instructions;
    struct dwarf_reader instructions;
    uint64_t code_alignment;
    uint64_t data_alignment; /* may be negative */
    uint64_t return_register;
    bool is_signal_frame;
};

struct call_frames;

/* Both borrow their argument. A file with no tables, or a NULL section, has no entries. */
struct call_frames *call_frames_of_file(struct elf_file *file);
struct call_frames *call_frames_of_debug_section(Elf_Data *section);
void call_frames_free(struct call_frames *frames);

/* The entry for address, until the next call; or NULL. */
const struct call_frame *call_frames_find(struct call_frames *frames, uint64_t address);

/* Where the first entry beyond address starts, or UINT64_MAX. */
uint64_t call_frames_next_start(const struct call_frames *frames, uint64_t address);

/* A new, sorted array of struct range: the bounds of all functions, which survive stripping. */
GArray *call_frames_ranges(struct elf_file *file);
