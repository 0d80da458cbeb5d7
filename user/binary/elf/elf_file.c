#include "binary/elf/elf_file.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>
#include <zstd.h>

#include "arch_binary.h"
#include "base/error.h"

#define CACHE_PAGE_SIZE 4096
/* ELFCOMPRESS_ZSTD, which libelf knows only from version 0.189, and then only if so built. */
#define COMPRESSED_BY_ZSTD 2

static bool check_header(const struct elf_file *file, const char *name, GError **error)
{
    GElf_Ehdr header;

    if (!file->elf || !gelf_getehdr(file->elf, &header))
        return fail(error, "%s is not an ELF file", name);
    if (header.e_ident[EI_CLASS] != ELFCLASS64)
        return fail(error, "%s is 32-bit code\nompbpf profiles " ARCH_TITLE " programs only", name);
    if (header.e_machine != ARCH_ELF_MACHINE || header.e_ident[EI_DATA] != ELFDATA2LSB)
        return fail(
            error, "%s is code for another processor\nompbpf profiles " ARCH_TITLE " programs only",
            name);
    return true;
}

static void read_segments(struct elf_file *file)
{
    struct stat status;
    GElf_Phdr header;

    if (fstat(file->fd, &status))
        return;
    uint64_t file_size = status.st_size;
    for (int i = 0; i < PN_XNUM && gelf_getphdr(file->elf, i, &header); i++) {
        file->has_interpreter |= header.p_type == PT_INTERP;
        if (header.p_type == PT_GNU_EH_FRAME)
            file->frame_index = (struct range){header.p_vaddr, header.p_vaddr + header.p_filesz};
        if (header.p_type != PT_LOAD || !header.p_filesz || header.p_offset >= file_size)
            continue;
        uint64_t size = MIN(header.p_filesz, file_size - header.p_offset);
        struct segment segment = {
            .range = {header.p_vaddr, header.p_vaddr + size},
            .offset = header.p_offset,
            .executable = header.p_flags & PF_X,
        };
        if (segment.range.start < segment.range.end && segment.range.end <= INT64_MAX)
            g_array_append_val(file->segments, segment);
    }
    ranges_sort(file->segments);
}

static void clear_segment(void *data)
{
    struct segment *segment = data;

    if (segment->bytes)
        munmap(segment->bytes, segment->range.end - segment->range.start);
    g_free(segment->page_loaded);
}

struct elf_file *elf_file_open(int fd, const char *name, GError **error)
{
    struct elf_file *file = g_new0(struct elf_file, 1);

    elf_version(EV_CURRENT);
    file->fd = fd;
    file->elf = elf_begin(fd, ELF_C_READ, NULL);
    file->segments = g_array_new(false, false, sizeof(struct segment));
    file->replacements = g_ptr_array_new_with_free_func(g_free);
    g_array_set_clear_func(file->segments, clear_segment);
    if (!check_header(file, name, error)) {
        elf_file_free(file);
        return NULL;
    }
    read_segments(file);
    return file;
}

void elf_file_free(struct elf_file *file)
{
    if (!file)
        return;
    g_array_unref(file->segments);
    elf_end(file->elf);
    g_ptr_array_unref(file->replacements);
    close(file->fd);
    g_free(file);
}

const char *elf_file_section_name(const struct elf_file *file, const GElf_Shdr *header)
{
    size_t names;

    if (elf_getshdrstrndx(file->elf, &names))
        return "";
    const char *name = elf_strptr(file->elf, names, header->sh_name);
    return name ? name : "";
}

Elf_Scn *elf_file_section(const struct elf_file *file, const char *name, GElf_Shdr *header)
{
    GElf_Shdr unwanted;

    if (!header)
        header = &unwanted;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (gelf_getshdr(section, header) && header->sh_type != SHT_NOBITS &&
            header->sh_size <= MAX_SECTION_SIZE &&
            g_str_equal(elf_file_section_name(file, header), name))
            return section;
    }
    return NULL;
}

/* libdw 0.188 reads a section's translated data, and 0.192 its raw data. */
void elf_section_lend(Elf_Scn *section, void *bytes, size_t size)
{
    Elf_Data *views[] = {elf_getdata(section, NULL), elf_rawdata(section, NULL)};

    for (size_t i = 0; i < G_N_ELEMENTS(views); i++) {
        if (!views[i])
            continue;
        views[i]->d_buf = bytes;
        views[i]->d_size = size;
        views[i]->d_type = ELF_T_BYTE;
    }
}

void elf_file_replace(const struct elf_file *file, Elf_Scn *section, void *bytes, size_t size)
{
    g_ptr_array_add(file->replacements, bytes);
    elf_section_lend(section, bytes, size);
}

Elf_Data *elf_file_inflate(const struct elf_file *file, Elf_Scn *section)
{
    GElf_Shdr header;
    GElf_Chdr compression;

    if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_COMPRESSED))
        return elf_getdata(section, NULL);
    if (!gelf_getchdr(section, &compression) || compression.ch_size > MAX_SECTION_SIZE)
        return NULL;
    if (compression.ch_type != COMPRESSED_BY_ZSTD)
        return elf_compress(section, 0, 0) < 0 ? NULL : elf_getdata(section, NULL);

    Elf_Data *data = elf_getdata(section, NULL);
    g_autofree void *bytes = g_try_malloc(compression.ch_size);
    if (!bytes ||
        ZSTD_decompress(bytes, compression.ch_size, (char *)data->d_buf + sizeof(compression),
                        data->d_size - sizeof(compression)) != compression.ch_size)
        return NULL;
    elf_file_replace(file, section, g_steal_pointer(&bytes), compression.ch_size);
    header.sh_flags &= ~(uint64_t)SHF_COMPRESSED;
    header.sh_size = compression.ch_size;
    gelf_update_shdr(section, &header);
    return data;
}

/* Each run of missing pages, up to the byte at `end`, takes one read. */
static bool load_pages(const struct elf_file *file, struct segment *segment, size_t page,
                       size_t end)
{
    size_t end_page = (end + CACHE_PAGE_SIZE - 1) / CACHE_PAGE_SIZE;

    while (page < end_page) {
        size_t count = 0;

        while (page + count < end_page && !segment->page_loaded[page + count])
            count++;

        size_t start = page * CACHE_PAGE_SIZE;
        size_t size =
            MIN(count * CACHE_PAGE_SIZE, segment->range.end - segment->range.start - start);
        if (count && pread(file->fd, segment->bytes + start, size,
                           (off_t)(segment->offset + start)) != (ssize_t)size)
            return false;
        if (count)
            memset(segment->page_loaded + page, true, count);
        page += count + 1;
    }
    return true;
}

const uint8_t *elf_file_bytes(struct elf_file *file, uint64_t address, size_t *size)
{
    struct segment *segment = ranges_find(file->segments, address);

    if (!segment)
        return NULL;
    size_t segment_size = segment->range.end - segment->range.start;
    if (!segment->bytes) {
        /* Pages that are never read are never touched, and so take no memory. */
        void *room = mmap(NULL, segment_size, PROT_READ | PROT_WRITE,
                          MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

        if (room == MAP_FAILED)
            return NULL;
        segment->bytes = room;
        segment->page_loaded = g_malloc0(segment_size / CACHE_PAGE_SIZE + 1);
    }
    size_t start = address - segment->range.start;
    *size = MIN(*size, segment_size - start);
    return load_pages(file, segment, start / CACHE_PAGE_SIZE, start + *size)
               ? segment->bytes + start
               : NULL;
}

bool elf_file_read(struct elf_file *file, uint64_t address, void *buffer, size_t size)
{
    size_t available = size;
    const uint8_t *bytes = elf_file_bytes(file, address, &available);

    if (!bytes || available < size)
        return false;
    memcpy(buffer, bytes, size);
    return true;
}

bool elf_file_read_uncached(const struct elf_file *file, uint64_t address, void *buffer,
                            size_t size)
{
    const struct segment *segment = ranges_find(file->segments, address);

    return segment && size <= segment->range.end - address &&
           pread(file->fd, buffer, size,
                 (off_t)(segment->offset + address - segment->range.start)) == (ssize_t)size;
}

const char *elf_file_soname(const struct elf_file *file)
{
    GElf_Shdr header = {0};
    GElf_Dyn entry;
    Elf_Data *data = elf_getdata(elf_file_section(file, ".dynamic", &header), NULL);

    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++) {
        if (entry.d_tag == DT_SONAME)
            return elf_strptr(file->elf, header.sh_link, entry.d_un.d_val);
    }
    return NULL;
}
