#include "ompt-shim/exports.h"

#include <stdint.h>
#include <string.h>

struct index_range {
    uint32_t first;
    uint32_t end;
};

ElfW(Xword) dynamic_value(const struct link_map *file, ElfW(Sxword) tag)
{
    for (const ElfW(Dyn) *entry = file->l_ld; entry && entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == tag)
            return entry->d_un.d_val;
    }
    return 0;
}

/* The loader has made these addresses absolute, but for the vDSO's. */
void *dynamic_table(const struct link_map *file, ElfW(Sxword) tag)
{
    ElfW(Addr) address = dynamic_value(file, tag);

    return (void *)(address && address < file->l_addr ? address + file->l_addr : address);
}

static uint32_t gnu_hash(const char *name)
{
    uint32_t hash = 5381;

    for (; *name; name++)
        hash = hash * 33 + (unsigned char)*name;
    return hash;
}

/* The symbols in name's bucket; in a file with only the older kind of hash table, all of them. */
static struct index_range candidates(const struct link_map *file, const char *name)
{
    const struct {
        uint32_t bucket_count, first_hashed, filter_words, filter_shift;
        ElfW(Addr) filter[];
    } *table = dynamic_table(file, DT_GNU_HASH);

    if (!table) {
        const uint32_t *counts = dynamic_table(file, DT_HASH);

        return (struct index_range){0, counts ? counts[1] : 0};
    }

    const uint32_t *buckets = (const uint32_t *)&table->filter[table->filter_words];
    const uint32_t *hashes = buckets + table->bucket_count;
    uint32_t first = table->bucket_count ? buckets[gnu_hash(name) % table->bucket_count] : 0;
    uint32_t end = first;

    /* The lowest bit of a hash marks the last symbol of its bucket. */
    for (bool is_last = !first; !is_last; end++)
        is_last = hashes[end - table->first_hashed] & 1;
    return (struct index_range){first, end};
}

static void *address_of(const struct link_map *file, const ElfW(Sym) * symbol)
{
    void *address = (void *)(file->l_addr + symbol->st_value);

    return ELF64_ST_TYPE(symbol->st_info) == STT_GNU_IFUNC ? ((void *(*)(void))address)() : address;
}

struct definition export_of(const struct link_map *file, const char *name, bool prefer_hidden)
{
    const ElfW(Sym) *symbols = dynamic_table(file, DT_SYMTAB);
    const char *names = dynamic_table(file, DT_STRTAB);
    ElfW(Versym) *versions = dynamic_table(file, DT_VERSYM);
    struct index_range range = candidates(file, name);
    struct definition found = {0};

    for (uint32_t i = range.first; i < range.end; i++) {
        bool is_hidden = versions && versions[i] & VERSION_HIDDEN;

        if (symbols[i].st_shndx == SHN_UNDEF || (is_hidden && !prefer_hidden) ||
            strcmp(names + symbols[i].st_name, name) != 0)
            continue;
        found = (struct definition){address_of(file, &symbols[i]), symbols[i].st_size,
                                    versions ? &versions[i] : NULL};
        if (is_hidden == prefer_hidden)
            break;
    }
    return found;
}
