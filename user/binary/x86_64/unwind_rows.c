#include "binary/unwind/unwind_rows.h"

#include <dwarf.h>
#include <string.h>

#include "binary/elf/imports.h"
#include "binary/module_private.h"
#include "binary/unwind/frame_rules.h"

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
/* cmpb $0,completed(%rip); jne done; push %rbp */
#define FINALIZER_HEAD_SIZE 10
#define MAX_FINALIZER_SIZE 64
#define ENDBR_SIZE 4
/* A shorter gap between functions is padding. */
#define MIN_CODE_GAP 16
/* In bytes. A damaged file could have megabytes of them for each address. */
#define MAX_INSTRUCTIONS_OF_PAGE (8 << 20)

struct row_page {
    uint64_t address;
    size_t instruction_bytes; /* of the call frames that its rows came from */
    size_t count;
    struct unwind_row rows[];
};

struct unwind_tables {
    struct call_frames *debug_frames; /* as with -g -fno-asynchronous-unwind-tables */
    struct range hooks[2];            /* .init and .fini */
    struct range entry_code;
    bool may_hold_libc;
    GHashTable *pages;
};

static const struct unwind_row no_frame = {
    .cfa_rule = CFA_REGISTER,
    .cfa_register = UNWIND_RSP,
    .cfa_offset = -RETURN_ADDRESS_OFFSET,
};

/* Reads DW_OP_bregN from the start of an expression. */
static bool read_register_offset(struct dwarf_reader *expression, uint64_t *number, int64_t *offset)
{
    uint64_t operation = read_fixed(expression, 1);

    *number = operation == DW_OP_bregx ? read_unsigned(expression) : operation - DW_OP_breg0;
    *offset = read_signed(expression);
    return !expression->failed && *number < UNWIND_REGISTER_COUNT;
}

static bool is_rest(struct dwarf_reader expression, const uint8_t *bytes, size_t size)
{
    return (size_t)(expression.end - expression.at) == size && !memcmp(expression.at, bytes, size);
}

/* rsp + 8 + ((rip & 15) >= N) * 8 */
static bool read_plt_expression(struct dwarf_reader expression, struct unwind_row *row)
{
    static const uint8_t before[] = {DW_OP_breg7, 8, DW_OP_breg16, 0, DW_OP_lit15, DW_OP_and};
    static const uint8_t after[] = {DW_OP_ge, DW_OP_lit3, DW_OP_shl, DW_OP_plus};
    struct dwarf_reader start = read_block(&expression, sizeof(before));
    uint64_t threshold = read_fixed(&expression, 1);

    if (!is_rest(start, before, sizeof(before)) || threshold < DW_OP_lit0 ||
        threshold > DW_OP_lit15 || !is_rest(expression, after, sizeof(after)))
        return false;
    row->cfa_rule = CFA_PLT;
    row->cfa_offset = (__s32)(threshold - DW_OP_lit0);
    return true;
}

static bool read_cfa_rule(struct frame_rule cfa, struct unwind_row *row)
{
    bool dereferences = false;

    if (cfa.kind == RULE_EXPRESSION) {
        if (read_plt_expression(cfa.expression, row))
            return true;
        if (!read_register_offset(&cfa.expression, &cfa.number, &cfa.offset))
            return false;
        dereferences = is_rest(cfa.expression, (uint8_t[]){DW_OP_deref}, 1);
        if (!dereferences && cfa.expression.at != cfa.expression.end)
            return false;
    }
    if (cfa.kind == RULE_NONE || cfa.number >= UNWIND_REGISTER_COUNT ||
        cfa.offset != (int32_t)cfa.offset)
        return false;
    row->cfa_rule = dereferences ? CFA_DEREF : CFA_REGISTER;
    row->cfa_register = cfa.number;
    row->cfa_offset = (int32_t)cfa.offset;
    return true;
}

static enum saved_rule read_saved_rule(struct frame_rule rule, __s16 *saved_at)
{
    if (rule.kind == RULE_NONE)
        return SAVED_UNCHANGED;

    bool is_at_rbp = rule.kind == RULE_EXPRESSION &&
                     read_register_offset(&rule.expression, &rule.number, &rule.offset) &&
                     rule.number == UNWIND_RBP && rule.expression.at == rule.expression.end;
    if ((rule.kind != RULE_AT_OFFSET && !is_at_rbp) || rule.offset != (int16_t)rule.offset)
        return SAVED_LOST;
    *saved_at = (__s16)rule.offset;
    return is_at_rbp ? SAVED_AT_RBP : SAVED_AT_CFA;
}

static struct unwind_row row_of_rules(const struct rule_cursor *cursor)
{
    const struct frame_rules *rules = &cursor->rules;
    struct unwind_row row = {0};

    if (cursor->frame.is_signal_frame)
        return (struct unwind_row){.cfa_rule = CFA_SIGNAL};
    if (cursor->frame.return_register >= ARCH_FRAME_REGISTER_COUNT)
        return row;

    const struct frame_rule *returns = &rules->registers[cursor->frame.return_register];
    if (returns->kind == RULE_NONE)
        return (struct unwind_row){.cfa_rule = CFA_ROOT};
    if (returns->kind == RULE_IN_REGISTER && returns->number == UNWIND_RDI &&
        read_cfa_rule(rules->cfa, &row)) {
        bool is_vfork = row.cfa_rule == CFA_REGISTER && row.cfa_register == UNWIND_RSP;

        row.cfa_rule = is_vfork ? CFA_VFORK : CFA_UNKNOWN;
        return row;
    }
    if (returns->kind != RULE_AT_OFFSET || returns->offset != RETURN_ADDRESS_OFFSET ||
        !read_cfa_rule(rules->cfa, &row))
        return row;
    row.rbp_rule = read_saved_rule(rules->registers[UNWIND_RBP], &row.rbp_offset);
    row.rbx_rule = read_saved_rule(rules->registers[UNWIND_RBX], &row.rbx_offset);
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
static bool has_clone_gap(struct module *module, struct range range)
{
    /* syscall; test %rax,%rax; jl error; je child; ret */
    static const uint8_t head[] = {0x0f, 0x05, 0x48, 0x85, 0xc0};
    static const uint8_t tail[] = {0x74, 0x01, 0xc3};
    const size_t gap_size = sizeof(head) + 2 + sizeof(tail);
    size_t size = range.end - range.start + 2 * (gap_size - 1);
    const uint8_t *code = module_bytes(module, range.start - (gap_size - 1), &size);

    for (size_t at = 0; code && at + gap_size <= size; at++) {
        if (memcmp(code + at, head, sizeof(head)) == 0 &&
            memcmp(code + at + gap_size - sizeof(tail), tail, sizeof(tail)) == 0)
            return true;
    }
    return false;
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

/*
 * gcc's start files give every module a finalizer, __do_global_dtors_aux, with no tables. It takes
 * page faults, and runs a library's C++ destructors. Returns the part where it has rbp on the
 * stack.
 */
static struct range finalizer_frame(struct module *module, struct range gap)
{
    /* The last byte of movb $1,completed(%rip); pop %rbp; ret */
    static const uint8_t tail[] = {0x01, POP_RBP, 0xc3};
    const struct range *segment = ranges_floor(module_file(module)->segments, gap.end - 1);

    if (!segment || gap.end - gap.start < MIN_CODE_GAP)
        return (struct range){0};

    /* It may begin on the page before, and end on the next. */
    uint64_t start = MAX(segment->start, gap.start - MIN(gap.start, MAX_FINALIZER_SIZE));
    size_t size = gap.end - start + MAX_FINALIZER_SIZE;
    const uint8_t *code = module_bytes(module, start, &size);
    for (size_t at = FINALIZER_HEAD_SIZE; code && at < size; at++) {
        const uint8_t *head = code + at - FINALIZER_HEAD_SIZE;

        if (head[0] != 0x80 || head[1] != 0x3d || head[6] || head[7] != 0x75 || head[9] != 0x55)
            continue;
        const uint8_t *end =
            memmem(code + at, MIN(size - at, MAX_FINALIZER_SIZE), tail, sizeof(tail));
        if (end)
            return (struct range){start + at, start + (end - code) + sizeof(tail) - 1};
    }
    return (struct range){0};
}

static struct unwind_row row_in_finalizer(const struct range *frame, uint64_t address)
{
    struct unwind_row row = no_frame;

    if (range_holds(frame, address)) {
        row.cfa_offset += 8;
        row.rbp_rule = SAVED_AT_CFA;
        row.rbp_offset = (__s16)-row.cfa_offset;
    }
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
    if (has_clone_gap(module, (struct range){address, address + 1}))
        row.cfa_rule = CFA_CLONE;
    else if (range_holds(&tables->entry_code, address) &&
             module_role(module, address) == CODE_SYSTEM)
        row = (struct unwind_row){.cfa_rule = CFA_ROOT};
    else if (!import_of_stub(module, address)) /* lld and static links describe no stubs */
        row = (struct unwind_row){0};
    return row;
}

/* Whether row_without_tables() may know some of the code in range. Most of it is padding. */
static bool may_know(struct module *module, const struct unwind_tables *tables, struct range range)
{
    const struct range *stubs = ranges_floor(imports_stub_sections(module), range.end - 1);

    return (stubs && ranges_overlap(stubs, &range)) || ranges_overlap(&tables->hooks[0], &range) ||
           ranges_overlap(&tables->hooks[1], &range) ||
           ranges_overlap(&tables->entry_code, &range) ||
           (tables->may_hold_libc && has_clone_gap(module, range));
}

static void add_row(struct row_page *page, uint64_t address, struct unwind_row row)
{
    const struct unwind_row *previous = page->count ? &page->rows[page->count - 1] : NULL;

    row.page_offset = previous ? previous->page_offset : 0;
    if (previous && memcmp(&row, previous, sizeof(row)) == 0)
        return;
    row.page_offset = address - page->address;
    page->rows[page->count++] = row;
}

static void add_gap(struct module *module, const struct unwind_tables *tables, struct range range,
                    struct row_page *page)
{
    struct range frame = finalizer_frame(module, range);
    struct range finalizer = frame;

    if (frame.end)
        finalizer = (struct range){frame.start - FINALIZER_HEAD_SIZE - ENDBR_SIZE, frame.end + 1};
    if (!frame.end && !may_know(module, tables, range)) {
        add_row(page, range.start, (struct unwind_row){0});
        return;
    }
    for (uint64_t address = range.start; address < range.end; address++) {
        add_row(page, address,
                range_holds(&finalizer, address) ? row_in_finalizer(&frame, address)
                                                 : row_without_tables(module, tables, address));
    }
}

static void add_function(struct module *module, const struct call_frame *frame, struct range range,
                         struct row_page *page)
{
    struct rule_cursor cursor;

    page->instruction_bytes += frame->instructions.end - frame->instructions.at;
    if (page->instruction_bytes > MAX_INSTRUCTIONS_OF_PAGE) {
        add_row(page, range.start, (struct unwind_row){0});
        return;
    }
    rule_cursor_start(&cursor, frame);
    for (uint64_t address = range.start, end; address < range.end;
         address = MAX(end, address + 1)) {
        struct unwind_row row =
            rule_cursor_seek(&cursor, address) ? row_of_rules(&cursor) : (struct unwind_row){0};

        end = cursor.range.end;
        mend_context_switch(module, cursor.range.start, address, &row, &end);
        mend_realigned_epilogue(module, address, &row, &end);
        add_row(page, address, row);
    }
}

/* Adds the function or the gap that the range starts in, and returns where that ends. */
static uint64_t add_piece(struct module *module, const struct unwind_tables *tables,
                          struct range range, struct row_page *page)
{
    struct call_frames *frames = module_call_frames(module);
    const struct call_frame *frame = call_frames_find(frames, range.start)
                                         ?: call_frames_find(tables->debug_frames, range.start);
    uint64_t end = frame ? frame->range.end : call_frames_next_start(frames, range.start);
    uint64_t next = frame ? end : call_frames_next_start(tables->debug_frames, range.start);

    range.end = MIN(range.end, MIN(end, next));
    if (frame)
        add_function(module, frame, range, page);
    else
        add_gap(module, tables, range, page);
    return range.end;
}

static struct row_page *build_page(struct module *module, const struct unwind_tables *tables,
                                   uint64_t start)
{
    struct row_page *page = g_malloc(sizeof(*page) + UNWIND_PAGE_SIZE * sizeof(*page->rows));
    /* The last page's end would wrap round. */
    struct range rest = {start, MAX(start + UNWIND_PAGE_SIZE, start + UNWIND_PAGE_SIZE - 1)};

    *page = (struct row_page){.address = start};
    while (rest.start < rest.end)
        rest.start = add_piece(module, tables, rest, page);
    return g_realloc(page, sizeof(*page) + page->count * sizeof(*page->rows));
}

static struct range section_range(struct module *module, const char *name)
{
    GElf_Shdr header;

    if (!elf_file_section(module_file(module), name, &header))
        return (struct range){0};
    return (struct range){header.sh_addr, header.sh_addr + header.sh_size};
}

/* The loader has no tables for its entry point, which runs the libraries' constructors. */
static struct range entry_code(struct module *module)
{
    GElf_Ehdr header;

    if (!gelf_getehdr(module_file(module)->elf, &header) || !header.e_entry)
        return (struct range){0};
    return (struct range){header.e_entry, header.e_entry + ENTRY_CODE_SIZE};
}

static bool may_hold_libc(struct module *module)
{
    const struct elf_file *file = module_file(module);

    return elf_file_soname(file) ? module_role(module, 0) == CODE_SYSTEM : !file->has_interpreter;
}

static void *open_tables(struct module *module)
{
    struct unwind_tables *tables = g_new(struct unwind_tables, 1);

    tables->debug_frames = call_frames_of_debug_section(module_section(module, ".debug_frame"));
    tables->entry_code = entry_code(module);
    tables->may_hold_libc = may_hold_libc(module);
    tables->hooks[0] = section_range(module, ".init");
    tables->hooks[1] = section_range(module, ".fini");
    tables->pages = g_hash_table_new_full(g_int64_hash, g_int64_equal, g_free, NULL);
    return tables;
}

static void free_tables(void *data)
{
    struct unwind_tables *tables = data;

    call_frames_free(tables->debug_frames);
    g_hash_table_unref(tables->pages);
    g_free(tables);
}

const struct unwind_row *unwind_rows(struct module *module, uint64_t page, size_t *count)
{
    struct unwind_tables *tables =
        module_cache(module, CACHE_UNWIND_ROWS, open_tables, free_tables);
    struct row_page *built = g_hash_table_lookup(tables->pages, &page);

    if (!built) {
        built = build_page(module, tables, page);
        g_hash_table_add(tables->pages, built);
    }
    *count = built->count;
    return built->rows;
}
