#include "ompt-shim/locks/wrapped.h"

#include <stdint.h>
#include <sys/mman.h>

#include "ompt-shim/exports.h"
#include "ompt-shim/publish.h"

static const struct link_map *own_file(void)
{
    const struct link_map *file = _r_debug.r_map;

    while (file->l_ld != _DYNAMIC)
        file = file->l_next;
    return file;
}

void *wrapped_symbol(const char *name, bool old_version)
{
    void *address = NULL;

    for (const struct link_map *file = own_file()->l_next; file && !address; file = file->l_next)
        address = export_of(file, name, old_version).address;
    return address;
}

void wrapper_reveal(const char *name)
{
    ElfW(Versym) *version = export_of(own_file(), name, true).version;
    void *page = (void *)((uintptr_t)version & -(uintptr_t)SHIM_PAGE_SIZE);

    if (wrapped_symbol(name, false) &&
        mprotect(page, SHIM_PAGE_SIZE, PROT_READ | PROT_WRITE) == 0) {
        *version &= ~VERSION_HIDDEN;
        mprotect(page, SHIM_PAGE_SIZE, PROT_READ);
    }
}
