#include "binary/elf/dwarf_files.h"

#include <dwarf.h>
#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

#include "base/file_copy.h"
#include "binary/elf/shared_references.h"

#define MAX_DWARF_SIZE (1ULL << 30)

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
static bool load_sections(struct debug_files *found, const struct elf_file *file)
{
    uint64_t room = MAX_DWARF_SIZE;
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header))
            return debug_files_fail(found, "the table of sections is damaged");
        const char *name = elf_file_section_name(file, &header);
        if (!strstr(name, "debug_") || header.sh_type == SHT_NOBITS)
            continue;
        if (!is_needed(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
            continue;
        }
        uint64_t size = inflated_size(section, &header, name);
        if (size > room)
            return debug_files_fail(found, "there is more than %llu GiB of DWARF",
                                    MAX_DWARF_SIZE >> 30);
        room -= size;
        if (!elf_file_inflate(file, section))
            return debug_files_fail(found, "%s is damaged, or compressed in an unknown way", name);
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
        if (!gelf_getshdr(section, &header) ||
            !is_string_section(elf_file_section_name(file, &header)))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        if (data && data->d_buf && data->d_size && ((const char *)data->d_buf)[data->d_size - 1])
            return false;
    }
    return true;
}

/* Only the main file may link to a shared one, which libdw would else go looking for. */
static Dwarf *begin_dwarf(struct debug_files *found, const struct elf_file *file)
{
    if (!load_sections(found, file))
        return NULL;

    Dwarf *dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    const char *name;
    const void *id;
    if (dwarf && strings_end(file) &&
        (file == found->dwarf || dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &id) <= 0))
        return dwarf;
    dwarf_end(dwarf);
    debug_files_fail(found, "the DWARF is damaged");
    return NULL;
}

static bool attach_shared_file(struct dwarf_files *files)
{
    struct debug_files *found = files->found;
    struct shared_link link;
    const void *id;

    if (!debug_files_shared_link(found->dwarf, &link))
        return (!dwelf_dwarf_gnu_debugaltlink(files->dwarf, &link.name, &id) &&
                !elf_file_section(found->dwarf, ".debug_sup", NULL)) ||
               debug_files_fail(found, "the link to dwz's shared file is damaged");
    files->shared_file = debug_files_open_shared(found, link);
    if (!files->shared_file)
        return debug_files_fail(found, "%s is missing, or belongs to another build", link.name);
    files->shared_dwarf = begin_dwarf(found, files->shared_file);
    if (!files->shared_dwarf)
        return false;
    dwarf_setalt(files->dwarf, files->shared_dwarf);
    return shared_references_respell(found->dwarf, files->dwarf) ||
           debug_files_fail(found, "the DWARF is damaged");
}

struct dwarf_files *dwarf_files_open(struct debug_files *found)
{
    struct dwarf_files *files = g_new0(struct dwarf_files, 1);

    files->found = found;
    files->dwarf = found->dwarf ? begin_dwarf(found, found->dwarf) : NULL;
    if (!files->dwarf || !attach_shared_file(files))
        g_clear_pointer(&files, dwarf_files_free);
    return files;
}

void dwarf_files_free(struct dwarf_files *files)
{
    if (!files)
        return;
    dwarf_end(files->dwarf);
    dwarf_end(files->shared_dwarf);
    elf_file_free(files->shared_file);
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
static int open_split_file(const struct debug_files *files, Dwarf_Die *skeleton, const char *name)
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

/* Appends the sections as they are in memory, and points their headers there. */
static bool write_sections(const struct elf_file *copy)
{
    GElf_Ehdr file_header;
    GElf_Shdr header;

    gelf_getehdr(copy->elf, &file_header);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(copy->elf, section));) {
        off_t place = (off_t)(file_header.e_shoff + elf_ndxscn(section) * sizeof(header));

        gelf_getshdr(section, &header);
        if (!strstr(elf_file_section_name(copy, &header), "debug_"))
            continue;
        const Elf_Data *data = elf_getdata(section, NULL);
        header.sh_offset = lseek(copy->fd, 0, SEEK_END);
        if ((data && data->d_buf &&
             write(copy->fd, data->d_buf, data->d_size) != (ssize_t)header.sh_size) ||
            pwrite(copy->fd, &header, sizeof(header), place) != sizeof(header))
            return false;
    }
    return true;
}

/*
 * libdw maps a .dwo file, so it gets a copy that cannot shrink, in which what it could not inflate
 * is inflated already. Takes ownership of fd.
 */
static struct elf_file *private_copy(struct debug_files *found, int fd)
{
    int copy_fd = file_copy_to_memory(fd, MAX_DWARF_SIZE);
    struct elf_file *copy = copy_fd < 0 ? NULL : elf_file_open(copy_fd, "", NULL);

    close(fd);
    if (!copy || !load_sections(found, copy) || !copy->replacements->len)
        return copy;

    struct elf_file *inflated =
        write_sections(copy) ? elf_file_open(fcntl(copy_fd, F_DUPFD_CLOEXEC, 0), "", NULL) : NULL;
    elf_file_free(copy);
    return inflated;
}

/*
 * libdw cannot be handed a .dwo file: it opens the path that the skeleton names. So for the length
 * of that call the string table is one in which the name reads /proc/self/fd/N.
 */
static bool link_split_unit(Elf_Scn *section, Dwarf_Die *skeleton, int fd, Dwarf_Die *unit)
{
    const Elf_Data strings = *elf_getdata(section, NULL);
    size_t offset = (uintptr_t)split_file_name(skeleton) - (uintptr_t)strings.d_buf;

    if (offset >= strings.d_size)
        return false;
    g_autofree char *path = g_strdup_printf("/proc/self/fd/%d", fd);
    size_t path_size = strlen(path) + 1;
    g_autofree char *substitute = g_malloc0(strings.d_size + path_size);
    memcpy(substitute + offset, path, path_size);
    elf_section_lend(section, substitute, strings.d_size + path_size);
    bool linked = !g_strcmp0(split_file_name(skeleton), path) &&
                  !dwarf_cu_info(skeleton->cu, NULL, NULL, NULL, unit, NULL, NULL, NULL) &&
                  unit->addr;
    elf_section_lend(section, strings.d_buf, strings.d_size);
    return linked;
}

bool dwarf_files_split_unit(struct dwarf_files *files, Dwarf_Die *skeleton, Dwarf_Die *unit)
{
    struct debug_files *found = files->found;
    const char *name = split_file_name(skeleton);
    Elf_Scn *strings = elf_file_section(found->dwarf, ".debug_str", NULL);
    int fd = name && elf_getdata(strings, NULL) && found->view
                 ? open_split_file(found, skeleton, name)
                 : -1;
    struct elf_file *copy = fd < 0 ? NULL : private_copy(found, fd);
    Dwarf *checked = copy ? begin_dwarf(found, copy) : NULL;
    bool linked = checked && link_split_unit(strings, skeleton, copy->fd, unit);

    dwarf_end(checked);
    elf_file_free(copy);
    return linked ||
           debug_files_fail(found, "%s is missing, or belongs to another build", name ?: "a .dwo");
}
