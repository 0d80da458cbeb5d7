#include "binary/elf/imports.h"

#include <stdlib.h>
#include <string.h>

#include "arch_binary.h"
#include "binary/module_private.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"
/* mov $N,%r11d, in mold's stubs */
#define LOAD_NUMBER "\x41\xbb"
#define BND_PREFIX 0xf2
#define JUMP_THROUGH_SLOT "\xff\x25"

static void add_relocation(struct module *module, GArray *slots, const GElf_Rela *relocation,
                           Elf_Data *symbols, size_t names)
{
    uint32_t type = GELF_R_TYPE(relocation->r_info);
    struct import import = {.slot = relocation->r_offset,
                            .is_for_stub = type == R_X86_64_JUMP_SLOT};
    GElf_Sym symbol;

    if (type == R_X86_64_IRELATIVE) {
        const struct symbol *resolver = module_function_symbol(module, relocation->r_addend);

        import.name = resolver ? resolver->name : NULL;
    } else if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT) &&
               gelf_getsym(symbols, (int)GELF_R_SYM(relocation->r_info), &symbol)) {
        import.name = elf_strptr(module_file(module)->elf, names, symbol.st_name);
        import.definition = symbol.st_shndx == SHN_UNDEF ? 0 : symbol.st_value;
    } else {
        return;
    }
    g_array_append_val(slots, import);
}

/* A large library has megabytes of relocations, so they are not kept. */
static void read_relocations(struct module *module, GArray *slots, const char *section)
{
    struct elf_file *file = module_file(module);
    GElf_Shdr symbols_header = {0};
    Elf_Data *symbols = elf_getdata(elf_file_section(file, ".dynsym", &symbols_header), NULL);
    GElf_Shdr header;
    GElf_Rela block[1024];

    if (!elf_file_section(file, section, &header))
        return;
    for (uint64_t at = 0; at < header.sh_size; at += sizeof(block)) {
        size_t size = MIN(sizeof(block), header.sh_size - at);

        if (!elf_file_read_uncached(file, header.sh_addr + at, block, size))
            return;
        for (size_t i = 0; i < size / sizeof(*block); i++)
            add_relocation(module, slots, &block[i], symbols, symbols_header.sh_link);
    }
}

static int compare_slots(const void *left, const void *right)
{
    const struct import *a = left;
    const struct import *b = right;

    return (a->slot > b->slot) - (a->slot < b->slot);
}

static void *read_imports(struct module *module)
{
    GArray *slots = g_array_new(false, false, sizeof(struct import));

    read_relocations(module, slots, ".rela.plt");
    read_relocations(module, slots, ".rela.dyn");
    g_array_sort(slots, compare_slots);
    return slots;
}

GArray *imports_all(struct module *module)
{
    return module_cache(module, CACHE_IMPORTS, read_imports, (GDestroyNotify)g_array_unref);
}

static void *find_stub_sections(struct module *module)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    GArray *sections = g_array_new(false, false, sizeof(struct range));
    GElf_Shdr header;

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        if (!elf_file_section(module_file(module), names[i], &header))
            continue;
        struct range range = {header.sh_addr, header.sh_addr + header.sh_size};
        g_array_append_val(sections, range);
    }
    ranges_sort(sections);
    return sections;
}

GArray *imports_stub_sections(struct module *module)
{
    return module_cache(module, CACHE_STUB_SECTIONS, find_stub_sections,
                        (GDestroyNotify)g_array_unref);
}

const struct import *import_in_slot(struct module *module, uint64_t slot)
{
    GArray *slots = imports_all(module);
    struct import key = {.slot = slot};

    return slots->len ? bsearch(&key, slots->data, slots->len, sizeof(key), compare_slots) : NULL;
}

static const struct import *import_of_stub_from(struct module *module, uint64_t stub,
                                                uint64_t address)
{
    uint8_t code[3 * ARCH_STUB_ALIGNMENT] = {0};
    size_t size = sizeof(code);
    size_t at = 0;
    int32_t displacement;

    const uint8_t *bytes = module_bytes(module, stub, &size);
    if (!bytes)
        return NULL;
    memcpy(code, bytes, size);
    if (memcmp(code, ENDBR64, strlen(ENDBR64)) == 0)
        at += strlen(ENDBR64);
    if (memcmp(code + at, LOAD_NUMBER, strlen(LOAD_NUMBER)) == 0)
        at += strlen(LOAD_NUMBER) + sizeof(uint32_t);
    if (code[at] == BND_PREFIX)
        at++;
    if (memcmp(code + at, JUMP_THROUGH_SLOT, strlen(JUMP_THROUGH_SLOT)) != 0)
        return NULL;
    at += strlen(JUMP_THROUGH_SLOT);
    memcpy(&displacement, code + at, sizeof(displacement));
    at += sizeof(displacement);
    /* What follows the jump is the path of lazy binding, which has pushed a word. */
    return address < stub + at ? import_in_slot(module, stub + at + displacement) : NULL;
}

const struct import *import_of_stub(struct module *module, uint64_t address)
{
    if (!ranges_find(imports_stub_sections(module), address))
        return NULL;
    return import_of_stub_from(module, address & -(uint64_t)ARCH_STUB_ALIGNMENT, address)
               ?: import_of_stub_from(module, address & -(2ULL * ARCH_STUB_ALIGNMENT), address);
}
