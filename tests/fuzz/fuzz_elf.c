/* Unwind rows, call decoding and symbols, on small programs with one section damaged at a time. */
#include <elf.h>
#include <string.h>

#include "binary/code/accesses.h"
#include "binary/code/calls.h"
#include "binary/unwind/unwind_rows.h"

/* The seeds keep their code in this part of the file. */
#define CODE_START 0x1000
#define CODE_END 0x2000
#define DATA_DISTANCE 0x3000
#define SYMBOL_STRIDE 16

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

/* elfutils leaks on some of its own error paths. */
const char *__lsan_default_suppressions(void)
{
    return "leak:libelf.so\nleak:libdw.so\n";
}

static bool find_section(const uint8_t *data, size_t size, unsigned choice, Elf64_Shdr *section)
{
    Elf64_Ehdr header;

    if (size < sizeof(header))
        return false;
    memcpy(&header, data, sizeof(header));
    if (!header.e_shnum || header.e_shoff > size ||
        (size - header.e_shoff) / sizeof(*section) < header.e_shnum)
        return false;
    memcpy(section, data + header.e_shoff + choice % header.e_shnum * sizeof(*section),
           sizeof(*section));
    return section->sh_size && section->sh_offset < size &&
           section->sh_size <= size - section->sh_offset;
}

/* Inserting or removing bytes would shift every section, and leave nothing to parse. */
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    Elf64_Shdr section;

    if (!find_section(data, size, seed, &section))
        return LLVMFuzzerMutate(data, size, size ? size : max_size);
    LLVMFuzzerMutate(data + section.sh_offset, section.sh_size, section.sh_size);
    return size;
}

static void check_rows(struct module *module, uint64_t page)
{
    size_t count;
    const struct unwind_row *rows = unwind_rows(module, page, &count);

    g_assert(count > 0 && rows[0].page_offset == 0);
    for (size_t i = 1; i < count; i++)
        g_assert(rows[i - 1].page_offset < rows[i].page_offset &&
                 rows[i].page_offset < UNWIND_PAGE_SIZE);
}

static void decode_at(struct module *module, uint64_t address)
{
    struct source_frame frames[8];
    struct call calls[4];

    if (calls_decode(module, address, &calls[0]) && calls[0].body)
        g_assert(calls[0].body->function);
    if (address % SYMBOL_STRIDE)
        return;
    calls_in_spin_loop(module, address);
    access_at(module, address);
    g_free(symbols_variable(module, address + DATA_DISTANCE));
    calls_tail_jumps(module, address, calls, G_N_ELEMENTS(calls));
    g_assert(symbols_resolve(module, address, frames, G_N_ELEMENTS(frames)) > 0);
    g_assert(frames[0].function);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct module *module = module_open_image("fuzzed", data, size, NULL);
    uint64_t start;

    if (module && module_address_of_offset(module, CODE_START, &start)) {
        module_find_export(module, "main");
        module_runtime(module);
        check_rows(module, start - start % UNWIND_PAGE_SIZE);
        for (uint64_t offset = 0; offset < CODE_END - CODE_START; offset++)
            decode_at(module, start + offset);
    }
    if (module)
        module_free(module);
    return 0;
}
