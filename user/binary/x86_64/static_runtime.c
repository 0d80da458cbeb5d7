/*
 * The linker copies each member of an archive whole, and changes only the bytes that its
 * relocations name. So a member that matches in all its other bytes is there, and its symbols with
 * it.
 */
#include "binary/symbols/static_runtime.h"

#include <fcntl.h>
#include <glob.h>
#include <string.h>
#include <unistd.h>

#include "binary/unwind/call_frames.h"

#define ARCHIVES "/usr/lib/gcc/x86_64-*/*/libgomp.a"
/* It begins each of libgomp's error messages. */
#define MARK "\nlibgomp: "
#define MAX_SEARCHED_BYTES (64 << 20)
#define SEARCH_BLOCK_BYTES (64 << 10)
#define MIN_FIXED_BYTES 32
#define RELOCATED_BYTES 4
/* The linker may also rewrite an instruction that loads from the GOT. */
#define OPCODE_BYTES 3

struct member {
    Elf *elf;
    size_t text_index;
    Elf_Data *text;
    uint8_t *is_relocated; /* for each byte of text */
    GArray *functions;     /* struct symbol, at offsets in text, sorted */
};

bool static_runtime_is_stripped(const struct elf_file *file)
{
    GElf_Shdr data;

    if (elf_file_soname(file) || !elf_file_section(file, ".rodata", &data))
        return false;

    g_autofree char *block = g_malloc(SEARCH_BLOCK_BYTES);
    for (uint64_t at = 0; at < MIN(data.sh_size, MAX_SEARCHED_BYTES);
         at += SEARCH_BLOCK_BYTES - sizeof(MARK)) {
        size_t size = MIN(data.sh_size - at, SEARCH_BLOCK_BYTES);

        if (!elf_file_read_uncached(file, data.sh_addr + at, block, size))
            return false;
        if (memmem(block, size, MARK, sizeof(MARK)))
            return true;
    }
    return false;
}

static void read_relocations(struct member *member, Elf_Data *data)
{
    GElf_Rela entry;

    for (int i = 0; data && gelf_getrela(data, i, &entry); i++) {
        unsigned type = GELF_R_TYPE(entry.r_info);
        bool uses_got = type == R_X86_64_GOTTPOFF || type == R_X86_64_GOTPCRELX ||
                        type == R_X86_64_REX_GOTPCRELX;
        size_t end = MIN(entry.r_offset + RELOCATED_BYTES, member->text->d_size);

        for (size_t at = entry.r_offset - (uses_got ? OPCODE_BYTES : 0); at < end; at++)
            member->is_relocated[at] = true;
    }
}

static void read_functions(struct member *member, Elf_Data *data, size_t names)
{
    GElf_Sym entry;

    for (int i = 0; data && gelf_getsym(data, i, &entry); i++) {
        struct symbol symbol = {
            .range = {entry.st_value, entry.st_value + entry.st_size},
            .name = g_intern_string(elf_strptr(member->elf, names, entry.st_name)),
        };

        if (entry.st_shndx == member->text_index && GELF_ST_TYPE(entry.st_info) == STT_FUNC &&
            symbol.name)
            g_array_append_val(member->functions, symbol);
    }
    ranges_sort(member->functions);
}

static bool read_member(struct member *member)
{
    Elf_Scn *text = elf_file_section(&(struct elf_file){.elf = member->elf}, ".text", NULL);
    GElf_Shdr header;

    member->text = elf_getdata(text, NULL);
    if (!member->text)
        return false;
    member->text_index = elf_ndxscn(text);
    member->is_relocated = g_malloc0(member->text->d_size);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(member->elf, section));) {
        if (!gelf_getshdr(section, &header))
            return false;
        if (header.sh_type == SHT_RELA && header.sh_info == member->text_index)
            read_relocations(member, elf_getdata(section, NULL));
        else if (header.sh_type == SHT_SYMTAB)
            read_functions(member, elf_getdata(section, NULL), header.sh_link);
    }
    return member->functions->len > 0;
}

static bool is_at(const struct member *member, const struct elf_file *file, uint64_t address)
{
    const uint8_t *expected = member->text->d_buf;
    g_autofree uint8_t *found = g_malloc(member->text->d_size);
    size_t fixed = 0;

    if (!elf_file_read_uncached(file, address, found, member->text->d_size))
        return false;
    for (size_t i = 0; i < member->text->d_size; i++) {
        if (!member->is_relocated[i] && found[i] != expected[i])
            return false;
        fixed += !member->is_relocated[i];
    }
    return fixed >= MIN_FIXED_BYTES;
}

/* 0 unless it is in exactly one place. */
static uint64_t find_member(const struct member *member, const struct elf_file *file,
                            const GArray *candidates)
{
    const struct range *first = &g_array_index(member->functions, struct symbol, 0).range;
    uint64_t found = 0;

    for (guint i = 0; i < candidates->len; i++) {
        const struct range *candidate = &g_array_index(candidates, struct range, i);

        if (candidate->end - candidate->start != first->end - first->start ||
            !is_at(member, file, candidate->start - first->start))
            continue;
        if (found)
            return 0;
        found = candidate->start - first->start;
    }
    return found;
}

static void add_member(Elf *elf, const struct elf_file *file, const GArray *candidates,
                       GArray *functions)
{
    struct member member = {elf, .functions = g_array_new(false, false, sizeof(struct symbol))};
    uint64_t address = read_member(&member) ? find_member(&member, file, candidates) : 0;

    for (guint i = 0; address && i < member.functions->len; i++) {
        struct symbol symbol = g_array_index(member.functions, struct symbol, i);

        symbol.range.start += address;
        symbol.range.end += address;
        g_array_append_val(functions, symbol);
    }
    g_array_unref(member.functions);
    g_free(member.is_relocated);
}

static void add_archive(const char *path, const struct elf_file *file, const GArray *candidates,
                        GArray *functions)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);

    if (fd < 0)
        return;

    Elf *archive = elf_begin(fd, ELF_C_READ, NULL);
    Elf_Cmd next = elf_kind(archive) == ELF_K_AR ? ELF_C_READ : ELF_C_NULL;
    for (Elf *member; (member = elf_begin(fd, next, archive)); elf_end(member)) {
        add_member(member, file, candidates, functions);
        next = elf_next(member);
    }
    elf_end(archive);
    close(fd);
}

/* Another version's archive matches in a few members, which would name half of a runtime. */
static bool has_core(const GArray *functions)
{
    static const char *const core[] = {"GOMP_parallel", "gomp_team_start", "gomp_team_barrier_wait",
                                       NULL};
    size_t found = 0;

    for (guint i = 0; i < functions->len; i++)
        found += g_strv_contains(core, g_array_index(functions, struct symbol, i).name);
    return found >= G_N_ELEMENTS(core) - 1;
}

void static_runtime_name_functions(struct elf_file *file, GArray *functions)
{
    g_autoptr(GArray) candidates = call_frames_ranges(file);
    guint count = functions->len;
    glob_t archives;

    if (glob(ARCHIVES, 0, NULL, &archives) != 0)
        return;
    for (size_t i = 0; i < archives.gl_pathc && functions->len == count; i++) {
        add_archive(archives.gl_pathv[i], file, candidates, functions);
        if (!has_core(functions))
            g_array_set_size(functions, count);
    }
    globfree(&archives);
}
