#include "binary/unwind_rows.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>

#include "binary/imports.h"
#include "binary/module_private.h"

#define RETURN_ADDRESS_OFFSET (-8)
#define ENTRY_CODE_SIZE 96
#define POP_RBP 0x5d
#define LEAVE 0xc9
/* lea -N(%r10 or %r13),%rsp */
#define LEA_TO_RSP "\x49\x8d"
#define LEA_TO_RSP_SIZE 4
/* sub $8,%rsp */
#define ALIGN_RSP "\x48\x83\xec\x08"
#define MAX_HOOK_PROLOGUE_SIZE 8
/* mov 0xa0(%rdx),%rsp */
#define LOAD_CONTEXT_RSP "\x48\x8b\xa2\xa0\0\0\0"
#define MIN_SWAPCONTEXT_SIZE 200
#define MAX_SWAPCONTEXT_SIZE 640

struct page {
    uint64_t address;
    size_t count;
    struct unwind_row rows[];
};

struct unwind_tables {
    Dwarf_CFI *eh_frame;
    bool has_debug_frame;  /* as with -g -fno-asynchronous-unwind-tables */
    struct range hooks[2]; /* .init and .fini */
    GHashTable *pages;
};

static const struct unwind_row no_frame = {
    .cfa_rule = CFA_REGISTER,
    .cfa_register = UNWIND_RSP,
    .cfa_offset = -RETURN_ADDRESS_OFFSET,
};

static bool is_register_offset(const Dwarf_Op *operation, uint64_t *number, int64_t *offset)
{
    bool extended = operation->atom == DW_OP_bregx;

    *number = extended ? operation->number : (uint64_t)operation->atom - DW_OP_breg0;
    *offset = (int64_t)(extended ? operation->number2 : operation->number);
    return *number < UNWIND_REGISTER_COUNT && *offset == (int32_t)*offset;
}

/* rsp + 8 + ((rip & 15) >= N) * 8 */
static bool is_plt_expression(const Dwarf_Op *operations, size_t count)
{
    return count == 9 && operations[0].atom == DW_OP_breg7 && operations[1].atom == DW_OP_breg16 &&
           operations[2].atom == DW_OP_lit15 && operations[4].atom >= DW_OP_lit0 &&
           operations[4].atom <= DW_OP_lit15 && operations[5].atom == DW_OP_ge;
}

static bool read_cfa_rule(Dwarf_Frame *frame, struct unwind_row *row)
{
    Dwarf_Op *operations;
    size_t count;
    uint64_t number;
    int64_t offset;

    if (dwarf_frame_cfa(frame, &operations, &count) || !count)
        return false;
    if (is_plt_expression(operations, count)) {
        row->cfa_rule = CFA_PLT;
        row->cfa_offset = operations[4].atom - DW_OP_lit0;
        return true;
    }
    bool dereferences = count == 2 && operations[1].atom == DW_OP_deref;
    if ((count != 1 && !dereferences) || !is_register_offset(operations, &number, &offset))
        return false;
    row->cfa_rule = dereferences ? CFA_DEREF : CFA_REGISTER;
    row->cfa_register = number;
    row->cfa_offset = (int32_t)offset;
    return true;
}

/* libdw reports "undefined" for a callee-saved register that the tables do not mention. */
static enum saved_rule read_saved_rule(Dwarf_Frame *frame, int number, __s16 *saved_at)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;
    uint64_t base;
    int64_t offset;
    enum saved_rule rule;

    if (dwarf_frame_register(frame, number, storage, &operations, &count))
        return SAVED_LOST;
    if (!count)
        return SAVED_UNCHANGED;
    if (count > 2 || (count == 2 && operations[0].atom != DW_OP_call_frame_cfa))
        return SAVED_LOST;
    const Dwarf_Op *last = &operations[count - 1];
    if (last->atom == DW_OP_plus_uconst) {
        rule = SAVED_AT_CFA;
        offset = (int64_t)last->number;
    } else if (is_register_offset(last, &base, &offset) && base == UNWIND_RBP) {
        rule = SAVED_AT_RBP;
    } else {
        return SAVED_LOST;
    }
    if (offset != (int16_t)offset)
        return SAVED_LOST;
    *saved_at = (__s16)offset;
    return rule;
}

static bool is_in_rdi(Dwarf_Frame *frame, int number)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;

    return !dwarf_frame_register(frame, number, storage, &operations, &count) && count == 1 &&
           operations->atom == DW_OP_regx && operations->number == UNWIND_RDI;
}

static struct unwind_row row_of_frame(Dwarf_Frame *frame)
{
    struct unwind_row row = {0};
    bool is_signal_frame;
    int return_register = dwarf_frame_info(frame, NULL, NULL, &is_signal_frame);
    __s16 return_offset = 0;

    if (is_signal_frame)
        return (struct unwind_row){.cfa_rule = CFA_SIGNAL};
    if (is_in_rdi(frame, return_register) && read_cfa_rule(frame, &row)) {
        bool is_vfork = row.cfa_rule == CFA_REGISTER && row.cfa_register == UNWIND_RSP;

        row.cfa_rule = is_vfork ? CFA_VFORK : CFA_UNKNOWN;
        return row;
    }
    enum saved_rule return_rule = read_saved_rule(frame, return_register, &return_offset);
    if (return_rule == SAVED_UNCHANGED)
        return (struct unwind_row){.cfa_rule = CFA_ROOT};
    if (return_rule != SAVED_AT_CFA || return_offset != RETURN_ADDRESS_OFFSET ||
        !read_cfa_rule(frame, &row))
        return row;
    row.rbp_rule = read_saved_rule(frame, UNWIND_RBP, &row.rbp_offset);
    row.rbx_rule = read_saved_rule(frame, UNWIND_RBX, &row.rbx_offset);
    return row;
}

/*
 * A function that realigns its stack ends "pop %rbp; lea -8(%r10),%rsp; ret". gcc's tables go on
 * locating saved registers from rbp for the last two, where it is the caller's again.
 */
static void mend_realigned_epilogue(struct module *module, uint64_t address, struct unwind_row *row,
                                    uint64_t *end)
{
    uint8_t code[1 + LEA_TO_RSP_SIZE];
    uint64_t lea = *end - LEA_TO_RSP_SIZE;

    if (row->cfa_rule != CFA_REGISTER || row->rbp_rule != SAVED_AT_RBP)
        return;
    if (row->cfa_register != UNWIND_RSP) {
        if (!elf_file_read(module_file(module), lea - 1, code, sizeof(code)) ||
            (code[0] != POP_RBP && code[0] != LEAVE) ||
            memcmp(code + 1, LEA_TO_RSP, strlen(LEA_TO_RSP)) != 0)
            return;
        if (address < lea) {
            *end = lea;
            return;
        }
    }
    row->rbp_rule = row->rbx_rule = SAVED_UNCHANGED;
    row->rbp_offset = row->rbx_offset = 0;
}

/* The tables of swapcontext do not say that it moves to another stack halfway through. */
static void mend_context_switch(struct module *module, uint64_t start, uint64_t address,
                                struct unwind_row *row, uint64_t *end)
{
    const size_t load_size = sizeof(LOAD_CONTEXT_RSP) - 1;
    uint8_t code[MAX_SWAPCONTEXT_SIZE];
    size_t size = *end - start;

    if (memcmp(row, &no_frame, sizeof(*row)) != 0 || size < MIN_SWAPCONTEXT_SIZE ||
        size > sizeof(code) || !elf_file_read_uncached(module_file(module), start, code, size))
        return;
    const uint8_t *load = memmem(code, size, LOAD_CONTEXT_RSP, load_size);
    if (!load)
        return;
    uint64_t switched = start + (load - code) + load_size;
    if (address < switched)
        *end = switched;
    else
        *row = (struct unwind_row){0};
}

/* glibc leaves these instructions of clone and clone3 out, as parent and child both run them. */
static bool is_in_clone_gap(struct module *module, uint64_t address)
{
    /* syscall; test %rax,%rax; jl error; je child; ret */
    static const uint8_t head[] = {0x0f, 0x05, 0x48, 0x85, 0xc0};
    static const uint8_t tail[] = {0x74, 0x01, 0xc3};
    uint8_t code[sizeof(head) + 2 + sizeof(tail)];

    for (size_t back = 0; back < sizeof(code); back++) {
        if (elf_file_read(module_file(module), address - back, code, sizeof(code)) &&
            memcmp(code, head, sizeof(head)) == 0 &&
            memcmp(code + sizeof(code) - sizeof(tail), tail, sizeof(tail)) == 0)
            return true;
    }
    return false;
}

/* The loader has no tables for its entry point, which runs the libraries' constructors. */
static bool is_in_entry_code(struct module *module, uint64_t address)
{
    GElf_Ehdr header;

    return gelf_getehdr(module_file(module)->elf, &header) && header.e_entry &&
           address - header.e_entry < ENTRY_CODE_SIZE &&
           module_role(module, address) == CODE_SYSTEM;
}

/* _init and _fini only align the stack. They are often a page's first fault, so they get sampled.
 */
static struct unwind_row row_in_hook(struct module *module, const struct range *hook,
                                     uint64_t address)
{
    uint8_t code[MAX_HOOK_PROLOGUE_SIZE];
    const uint8_t *align = elf_file_read(module_file(module), hook->start, code, sizeof(code))
                               ? memmem(code, sizeof(code), ALIGN_RSP, strlen(ALIGN_RSP))
                               : NULL;
    struct unwind_row row = no_frame;

    if (!align)
        return (struct unwind_row){0};
    if (address > hook->start + (align - code) && address + 1 < hook->end)
        row.cfa_offset += 8;
    return row;
}

static struct unwind_row row_without_tables(struct module *module,
                                            const struct unwind_tables *tables, uint64_t address)
{
    struct unwind_row row = no_frame;

    for (size_t i = 0; i < G_N_ELEMENTS(tables->hooks); i++) {
        if (range_holds(&tables->hooks[i], address))
            return row_in_hook(module, &tables->hooks[i], address);
    }
    if (is_in_clone_gap(module, address))
        row.cfa_rule = CFA_CLONE;
    else if (is_in_entry_code(module, address))
        row = (struct unwind_row){.cfa_rule = CFA_ROOT};
    else if (!import_of_stub(module, address)) /* lld and static links describe no stubs */
        row = (struct unwind_row){0};
    return row;
}

static Dwarf_Frame *frame_at(struct module *module, const struct unwind_tables *tables,
                             uint64_t address)
{
    Dwarf_Frame *frame;

    if (!dwarf_cfi_addrframe(tables->eh_frame, address, &frame))
        return frame;
    struct debug_info *info = tables->has_debug_frame ? module_debug_info(module) : NULL;
    if (info && !dwarf_cfi_addrframe(dwarf_getcfi(debug_info_dwarf(info)), address, &frame))
        return frame;
    return NULL;
}

/* Sets *end to an address beyond `address` up to which the row holds. */
static struct unwind_row row_at(struct module *module, const struct unwind_tables *tables,
                                uint64_t address, uint64_t *end)
{
    Dwarf_Frame *frame = frame_at(module, tables, address);

    *end = address + 1;
    if (!frame)
        return row_without_tables(module, tables, address);
    struct unwind_row row = row_of_frame(frame);
    uint64_t start;
    dwarf_frame_info(frame, &start, end, NULL);
    free(frame);
    mend_context_switch(module, start, address, &row, end);
    mend_realigned_epilogue(module, address, &row, end);
    *end = MAX(*end, address + 1);
    return row;
}

static struct page *build_page(struct module *module, const struct unwind_tables *tables,
                               uint64_t start)
{
    struct page *page = g_malloc(sizeof(*page) + UNWIND_PAGE_SIZE * sizeof(*page->rows));
    struct unwind_row previous;
    uint64_t end;

    page->address = start;
    page->count = 0;
    for (uint64_t address = start; address - start < UNWIND_PAGE_SIZE; address = end) {
        struct unwind_row row = row_at(module, tables, address, &end);

        if (page->count && memcmp(&row, &previous, sizeof(row)) == 0)
            continue;
        previous = row;
        row.page_offset = address - start;
        page->rows[page->count++] = row;
    }
    return g_realloc(page, sizeof(*page) + page->count * sizeof(*page->rows));
}

static struct range section_range(struct module *module, const char *name)
{
    GElf_Shdr header;

    if (!elf_file_section(module_file(module), name, &header))
        return (struct range){0};
    return (struct range){header.sh_addr, header.sh_addr + header.sh_size};
}

static void *open_tables(struct module *module)
{
    struct unwind_tables *tables = g_new(struct unwind_tables, 1);

    tables->eh_frame = dwarf_getcfi_elf(module_file(module)->elf);
    tables->has_debug_frame = module_has_section(module, ".debug_frame");
    tables->hooks[0] = section_range(module, ".init");
    tables->hooks[1] = section_range(module, ".fini");
    tables->pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return tables;
}

static void free_tables(void *data)
{
    struct unwind_tables *tables = data;

    dwarf_cfi_end(tables->eh_frame);
    g_hash_table_unref(tables->pages);
    g_free(tables);
}

const struct unwind_row *unwind_rows(struct module *module, uint64_t page, size_t *count)
{
    struct unwind_tables *tables =
        module_cache(module, CACHE_UNWIND_ROWS, open_tables, free_tables);
    struct page *built = g_hash_table_lookup(tables->pages, &page);

    if (!built) {
        built = build_page(module, tables, page);
        g_hash_table_add(tables->pages, built);
    }
    *count = built->count;
    return built->rows;
}
