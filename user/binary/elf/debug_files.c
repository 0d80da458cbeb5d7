#include "binary/elf/debug_files.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

#include "base/file_copy.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_BUILD_ID_SIZE 64
#define MAX_DWARF_SIZE (1ULL << 30)
#define CRC_BLOCK_SIZE (1 << 16)

struct build_id {
    const void *bytes;
    ssize_t size;
};

static struct elf_file *open_elf(const struct file_view *view, const char *path)
{
    int fd = view ? file_view_open(view, path) : -1;

    return fd < 0 ? NULL : elf_file_open(fd, path, NULL);
}

static struct build_id build_id_of(const struct elf_file *file)
{
    struct build_id id = {0};

    id.size = dwelf_elf_gnu_build_id(file->elf, &id.bytes);
    return id;
}

static struct elf_file *open_with_build_id(const struct file_view *view, const char *path,
                                           struct build_id wanted)
{
    struct elf_file *file = open_elf(view, path);

    if (!file)
        return NULL;
    struct build_id id = build_id_of(file);
    if (id.size == wanted.size && memcmp(id.bytes, wanted.bytes, id.size) == 0)
        return file;
    elf_file_free(file);
    return NULL;
}

static struct elf_file *find_by_build_id(const struct file_view *view, struct build_id id)
{
    if (id.size < 2 || id.size > MAX_BUILD_ID_SIZE)
        return NULL;
    g_autoptr(GString) path = g_string_new(DEBUG_ROOT "/.build-id/");
    for (ssize_t i = 0; i < id.size; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", ((const uint8_t *)id.bytes)[i]);
    g_string_append(path, ".debug");
    return open_with_build_id(view, path->str, id);
}

static struct elf_file *open_with_crc(const struct file_view *view, const char *path,
                                      uint32_t wanted)
{
    struct elf_file *file = open_elf(view, path);

    if (!file)
        return NULL;
    g_autofree uint8_t *block = g_malloc(CRC_BLOCK_SIZE);
    uLong crc = 0;
    ssize_t size;
    for (off_t at = 0;
         at < (off_t)MAX_DWARF_SIZE && (size = pread(file->fd, block, CRC_BLOCK_SIZE, at)) > 0;
         at += size)
        crc = crc32(crc, block, size);
    if (crc == wanted)
        return file;
    elf_file_free(file);
    return NULL;
}

/* The places are gdb's. */
static struct elf_file *find_by_link(const struct elf_file *file, const char *path,
                                     const struct file_view *view, struct build_id id)
{
    GElf_Word crc;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);

    if (!link)
        return NULL;
    g_autofree char *folder = g_path_get_dirname(path);
    const char *places[][2] = {{folder, "."}, {folder, ".debug"}, {DEBUG_ROOT, folder}};
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], link, NULL);
        struct elf_file *found = id.size > 0 ? open_with_build_id(view, candidate, id)
                                             : open_with_crc(view, candidate, crc);

        if (found && elf_file_section(found, ".symtab", NULL))
            return found;
        elf_file_free(found);
    }
    return NULL;
}

struct elf_file *debug_file_find(const struct elf_file *file, const char *path,
                                 const struct file_view *view)
{
    struct build_id id = build_id_of(file);
    struct elf_file *found = find_by_build_id(view, id);

    return found ? found : find_by_link(file, path, view, id);
}

static bool is_needed(const char *debug_section)
{
    static const char *const unneeded[] = {"debug_loc", "debug_mac", "pubnames", "pubtypes"};

    for (size_t i = 0; i < G_N_ELEMENTS(unneeded); i++) {
        if (strstr(debug_section, unneeded[i]))
            return false;
    }
    return true;
}

static uint64_t inflated_size(Elf_Scn *section, const GElf_Shdr *header, const char *name)
{
    GElf_Chdr compression;

    if (header->sh_size > MAX_DWARF_SIZE)
        return header->sh_size;
    if (g_str_has_prefix(name, ".zdebug"))
        return MAX(dwelf_scn_gnu_compressed_size(section), 0);
    if (header->sh_flags & SHF_COMPRESSED && gelf_getchdr(section, &compression))
        return compression.ch_size;
    return header->sh_size;
}

/* libdw loads every section that it knows at once, unless the section claims to be empty. */
static bool limit_debug_sections(const struct elf_file *file)
{
    uint64_t room = MAX_DWARF_SIZE;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            return false;
        const char *name = elf_file_section_name(file, &header);
        if (!strstr(name, "debug_"))
            continue;
        if (!is_needed(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
            continue;
        }
        uint64_t size = inflated_size(section, &header, name);
        if (size > room)
            return false;
        room -= size;
    }
    return true;
}

static bool is_string_section(const char *name)
{
    return g_str_has_suffix(name, "debug_str") || g_str_has_suffix(name, "debug_line_str") ||
           g_str_has_suffix(name, "debug_str.dwo");
}

/* libdw reads on past a last string that does not end. It has inflated the sections by now. */
static bool strings_end(const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_flags & SHF_COMPRESSED ||
            !is_string_section(elf_file_section_name(file, &header)))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

static Dwarf *begin_dwarf(const struct elf_file *file)
{
    Dwarf *dwarf =
        limit_debug_sections(file) ? dwarf_begin_elf(file->elf, DWARF_C_READ, NULL) : NULL;

    if (dwarf && !strings_end(file))
        g_clear_pointer(&dwarf, dwarf_end);
    return dwarf;
}

static bool links_to_shared_file(Dwarf *dwarf)
{
    const char *name;
    const void *id;

    return dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) > 0;
}

static bool attach_shared_file(struct dwarf_files *files)
{
    const char *name;
    struct build_id id;

    id.size = dwelf_dwarf_gnu_debugaltlink(files->dwarf, &name, &id.bytes);
    g_autofree char *path = g_canonicalize_filename(name, files->folder);
    files->shared_file = open_with_build_id(files->view, path, id);
    if (!files->shared_file)
        files->shared_file = find_by_build_id(files->view, id);
    if (files->shared_file)
        files->shared_dwarf = begin_dwarf(files->shared_file);
    if (!files->shared_dwarf || links_to_shared_file(files->shared_dwarf))
        return false;
    dwarf_setalt(files->dwarf, files->shared_dwarf);
    return true;
}

struct dwarf_files *dwarf_files_open(const struct elf_file *file, const char *path,
                                     const struct file_view *view)
{
    struct dwarf_files *files = g_new0(struct dwarf_files, 1);
    g_autofree char *folder = g_path_get_dirname(path);

    files->file = file;
    files->view = view;
    files->folder = g_canonicalize_filename(folder, "/");
    files->dwarf = begin_dwarf(file);
    /* Left without its shared file, libdw would go looking for it. */
    if (files->dwarf && (!links_to_shared_file(files->dwarf) || attach_shared_file(files)))
        return files;
    dwarf_files_free(files);
    return NULL;
}

void dwarf_files_free(struct dwarf_files *files)
{
    if (!files)
        return;
    dwarf_end(files->dwarf);
    dwarf_end(files->shared_dwarf);
    elf_file_free(files->shared_file);
    g_free(files->folder);
    g_free(files);
}

static const char *split_file_name(Dwarf_Die *skeleton)
{
    Dwarf_Attribute attribute;

    if (!dwarf_attr(skeleton, DW_AT_dwo_name, &attribute) &&
        !dwarf_attr(skeleton, DW_AT_GNU_dwo_name, &attribute))
        return NULL;
    return dwarf_formstring(&attribute);
}

/* Where the compiler left it, or else beside the program. */
static int open_split_file(const struct dwarf_files *files, Dwarf_Die *skeleton, const char *name)
{
    Dwarf_Attribute attribute;
    const char *compiled_in = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &attribute));
    g_autofree char *folder = g_canonicalize_filename(compiled_in ?: ".", files->folder);
    g_autofree char *path = g_canonicalize_filename(name, folder);
    int fd = file_view_open(files->view, path);

    if (fd >= 0)
        return fd;
    g_autofree char *base = g_path_get_basename(name);
    g_autofree char *beside = g_build_filename(files->folder, base, NULL);
    return file_view_open(files->view, beside);
}

/* libdw maps a .dwo file, so it gets a copy that cannot shrink. Takes ownership of fd. */
static struct elf_file *private_copy(int fd)
{
    int copy = file_copy_to_memory(fd, MAX_DWARF_SIZE);

    close(fd);
    return copy < 0 ? NULL : elf_file_open(copy, "", NULL);
}

static bool is_self_contained(const struct elf_file *file)
{
    Dwarf *dwarf = begin_dwarf(file);
    bool contained = dwarf && !links_to_shared_file(dwarf);

    dwarf_end(dwarf);
    return contained;
}

/*
 * libdw cannot be handed a .dwo file: it opens the path that the skeleton names. So for the length
 * of that call the string table is one in which the name reads /proc/self/fd/N.
 */
static bool link_split_unit(Elf_Data *strings, Dwarf_Die *skeleton, int fd, Dwarf_Die *unit)
{
    Elf_Data original = *strings;
    size_t offset = (uintptr_t)split_file_name(skeleton) - (uintptr_t)strings->d_buf;

    if (offset >= strings->d_size)
        return false;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    size_t path_size = strlen(path) + 1;
    g_autofree char *substitute = g_malloc0(strings->d_size + path_size);
    memcpy(substitute + offset, path, path_size);
    strings->d_buf = substitute;
    strings->d_size += path_size;
    bool linked = !g_strcmp0(split_file_name(skeleton), path) &&
                  !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL) &&
                  unit->addr;
    *strings = original;
    return linked;
}

bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    const char *name = split_file_name(skeleton);
    Elf_Data *strings = elf_getdata(elf_file_section(files->file, ".debug_str", NULL), NULL);
    int fd = name && strings && files->view ? open_split_file(files, skeleton, name) : -1;
    struct elf_file *copy = fd < 0 ? NULL : private_copy(fd);
    bool linked =
        copy && is_self_contained(copy) && link_split_unit(strings, skeleton, copy->fd, unit);

    elf_file_free(copy);
    return linked;
}
