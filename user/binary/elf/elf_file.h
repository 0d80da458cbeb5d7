/* An ELF file, read piece by piece. It is never mapped, as its owner could shrink it. */
#pragma once

#include <gelf.h>

#include "binary/ranges.h"

/* A larger section is treated as missing. */
#define MAX_SECTION_SIZE (1ULL << 30)

struct segment {
    struct range range; /* the part that comes from the file */
    uint64_t offset;
    bool executable;
    uint8_t *bytes;       /* allocated on first use, and filled a page at a time */
    uint8_t *page_loaded; /* a flag for each page of bytes */
};

struct elf_file {
    int fd;
    Elf *elf;
    GArray *segments;         /* struct segment */
    struct range frame_index; /* .eh_frame_hdr */
    bool has_interpreter;
    GPtrArray *replacements; /* the bytes that stand in for those of some sections */
};

/* Takes ownership of fd. The name is for messages. */
struct elf_file *elf_file_open(int fd, const char *name, GError **error);
void elf_file_free(struct elf_file *file);

/* NULL if the section is missing, has no contents or is too large. header may be NULL. */
Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header);

/* Never NULL. */
const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header);

/* A section's contents, inflated for all later readers. NULL if it is damaged or too large. */
Elf_Data *elf_file_inflate(const struct elf_file *file, Elf_Scn *section);

/* Gives a section other contents, in memory. Takes ownership of bytes. */
void elf_file_replace(const struct elf_file *file, Elf_Scn *section, void *bytes, size_t size);

/* The same, with bytes that stay the caller's. */
void elf_section_lend(Elf_Scn *section, void *bytes, size_t size);

/* The bytes at a link-time address, kept until the file is freed. Lowers *size to what is there. */
const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, size_t *size);

/* Copies exactly size bytes from a link-time address. */
bool elf_file_read(struct elf_file *file, uint64_t address, void *buffer, size_t size);

/* The same, for what is read only once. */
bool elf_file_read_uncached(const struct elf_file *file, uint64_t address, void *buffer,
                            size_t size);

/* DT_SONAME, or NULL. */
const char *elf_file_soname(const struct elf_file *file);
