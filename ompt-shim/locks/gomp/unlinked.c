#include "ompt-shim/locks/gomp/unlinked.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdint.h>
#include <string.h>
#include <sys/mman.h>

#include "ompt-shim/exports.h"
#include "ompt-shim/locks/wrapped.h"
#include "ompt-shim/publish.h"

typedef void call_visitor(const struct link_map *file, const char *name, void **slot);

static bool is_wrapped_in_libgomp(const char *name)
{
    return (!strncmp(name, "GOMP_", strlen("GOMP_")) || !strncmp(name, "omp_", strlen("omp_"))) &&
           wrapper_of(name);
}

/* Goes through one table of relocations, from the entry `first`. visit may be NULL. */
static bool visit_table(const struct link_map *file, ElfW(Sxword) table_tag, ElfW(Sxword) size_tag,
                        size_t first, call_visitor *visit)
{
    const ElfW(Rela) *relocations = dynamic_table(file, table_tag);
    const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
    const ElfW(Versym) *versions = dynamic_table(file, DT_VERSYM);
    const char *names = dynamic_table(file, DT_STRTAB);
    size_t count = dynamic_value(file, size_tag) / sizeof(*relocations);
    bool has_any = false;

    for (size_t i = first; i < count; i++) {
        size_t index = ELF64_R_SYM(relocations[i].r_info);

        if (!index || (versions && versions[index] > VER_NDX_GLOBAL) || relocations[i].r_addend ||
            symbols[index].st_shndx != SHN_UNDEF ||
            !is_wrapped_in_libgomp(names + symbols[index].st_name))
            continue;
        has_any = true;
        if (visit)
            visit(file, names + symbols[index].st_name,
                  (void **)(file->l_addr + relocations[i].r_offset));
    }
    return has_any;
}

/* Most of a large file's relocations have no symbol. They come first, and are skipped. */
static bool visit_unlinked_calls(const struct link_map *file, call_visitor *visit)
{
    bool in_data = visit_table(file, DT_RELA, DT_RELASZ, dynamic_value(file, DT_RELACOUNT), visit);

    return visit_table(file, DT_JMPREL, DT_PLTRELSZ, 0, visit) || in_data;
}

bool has_unlinked_calls(const struct link_map *file)
{
    return file && visit_unlinked_calls(file, NULL);
}

static bool is_in_one_runtime_alone(const char *name)
{
    const struct link_map *definer = NULL;

    for (const struct link_map *file = _r_debug.r_map; file; file = file->l_next) {
        void *address = export_of(file, name, false).address;

        if (!address || address == wrapper_of(name))
            continue;
        if (definer)
            return false;
        definer = file;
    }
    return definer && export_of(definer, "GOMP_critical_start", false).address;
}

/* How the loader has left the slot's page. It makes whole pages of PT_GNU_RELRO read-only. */
static int protection_of(const struct link_map *file, void **slot)
{
    ElfW(Addr) offset = (uintptr_t)slot - file->l_addr;
    int protection = PROT_NONE;
    Dl_info info;

    if (!dladdr1(slot, &info, NULL, 0))
        return PROT_NONE;

    const ElfW(Ehdr) *header = info.dli_fbase;
    const ElfW(Phdr) *segments = (const void *)((const char *)header + header->e_phoff);
    for (const ElfW(Phdr) *segment = segments; segment < segments + header->e_phnum; segment++) {
        ElfW(Addr) end = segment->p_vaddr + segment->p_memsz;

        if (offset < segment->p_vaddr || offset >= end)
            continue;
        if (segment->p_type == PT_GNU_RELRO && offset < end - end % SHIM_PAGE_SIZE)
            return PROT_READ;
        if (segment->p_type == PT_LOAD && segment->p_flags & PF_W)
            protection = PROT_READ | PROT_WRITE;
    }
    return protection;
}

/* An empty slot is a weak reference that found nothing, and stays so. */
static void rebind(const struct link_map *file, const char *name, void **slot)
{
    if (!*slot || !is_in_one_runtime_alone(name))
        return;

    int protection = protection_of(file, slot);
    if (protection & PROT_WRITE)
        *slot = wrapper_of(name);
    else if (protection == PROT_READ)
        write_to_read_only(slot, &(void *){wrapper_of(name)}, sizeof(*slot));
}

/*
 * Every file's _init calls this hook of gprof's if it exists: once the file is relocated, and
 * before its constructors. Wrapping dlopen() instead would change whose search path it uses.
 */
SHIM_EXPORT void __gmon_start__(void)
{
    uintptr_t caller = (uintptr_t)__builtin_return_address(0);
    int saved_errno = errno;

    for (const struct link_map *file = _r_debug.r_map; file; file = file->l_next) {
        if (file->l_addr <= caller && caller < (uintptr_t)file->l_ld)
            visit_unlinked_calls(file, rebind);
    }
    errno = saved_errno;
}
