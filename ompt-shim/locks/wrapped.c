#include "ompt-shim/locks/wrapped.h"

#include <stdint.h>
#include <string.h>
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

void *wrapper_of(const char *name)
{
    return export_of(own_file(), name, true).address;
}

void write_to_read_only(void *place, const void *value, size_t size)
{
    void *page = (void *)((uintptr_t)place & -(uintptr_t)SHIM_PAGE_SIZE);

    if (mprotect(page, SHIM_PAGE_SIZE, PROT_READ | PROT_WRITE) == 0) {
        memcpy(place, value, size);
        mprotect(page, SHIM_PAGE_SIZE, PROT_READ);
    }
}

void wrapper_reveal(const char *name)
{
    ElfW(Versym) *version = export_of(own_file(), name, true).version;
    ElfW(Versym) visible = *version & ~VERSION_HIDDEN;

    if (wrapped_symbol(name, false))
        write_to_read_only(version, &visible, sizeof(visible));
}
