#include "binary/elf/debug_files.h"

#include <elfutils/libdwelf.h>
#include <lzma.h>
#include <sys/mman.h>
#include <unistd.h>
#include <zlib.h>

#include "binary/unwind/dwarf_reader.h"

#define DEBUG_ROOT "/usr/lib/debug"
#define MAX_ID_SIZE 64
#define BLOCK_SIZE (1 << 16)
/* For the embedded file, and for the decoder, which takes 65 MiB after xz -9. */
#define MAX_EMBEDDED_SIZE (128 << 20)

bool debug_files_fail(struct debug_files *files, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    if (!files->trouble)
        files->trouble = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return false;
}

static struct elf_file *open_elf(const struct file_view *view, const char *path)
{
    int fd = view ? file_view_open(view, path) : -1;

    return fd < 0 ? NULL : elf_file_open(fd, path, NULL);
}

static struct dwarf_reader section_reader(const struct elf_file *file, const char *name)
{
    const Elf_Data *data = elf_file_inflate(file, elf_file_section(file, name, NULL));
    const uint8_t *bytes = data ? data->d_buf : NULL;

    return (struct dwarf_reader){bytes, bytes ? bytes + data->d_size : NULL, !bytes};
}

/* .debug_sup has a version, whether this is the shared file, that file's name, and a checksum. */
static bool read_supplement(const struct elf_file *file, bool is_shared, struct shared_link *link)
{
    struct dwarf_reader reader = section_reader(file, ".debug_sup");

    read_block(&reader, sizeof(uint16_t));
    if (read_fixed(&reader, 1) != is_shared)
        return false;
    link->name = read_string(&reader);
    struct dwarf_reader checksum = read_sized_block(&reader);
    link->id = (struct file_id){checksum.at, checksum.end - checksum.at};
    return !reader.failed;
}

bool debug_files_shared_link(const struct elf_file *file, struct shared_link *link)
{
    struct dwarf_reader reader = section_reader(file, ".gnu_debugaltlink");

    link->name = read_string(&reader);
    link->id = (struct file_id){reader.at, reader.end - reader.at};
    return !reader.failed || read_supplement(file, false, link);
}

static struct file_id id_of(const struct elf_file *file)
{
    struct shared_link own;

    if (!read_supplement(file, true, &own))
        own.id.size = dwelf_elf_gnu_build_id(file->elf, &own.id.bytes);
    return own.id;
}

static bool has_id(const struct elf_file *file, struct file_id wanted)
{
    struct file_id id = id_of(file);

    return id.size > 0 && id.size == wanted.size && memcmp(id.bytes, wanted.bytes, id.size) == 0;
}

static struct elf_file *open_with_id(const struct file_view *view, const char *path,
                                     struct file_id wanted)
{
    struct elf_file *file = open_elf(view, path);

    if (file && !has_id(file, wanted))
        g_clear_pointer(&file, elf_file_free);
    return file;
}

static struct elf_file *find_by_id(const struct file_view *view, struct file_id id)
{
    if (id.size < 2 || id.size > MAX_ID_SIZE)
        return NULL;
    g_autoptr(GString) path = g_string_new(DEBUG_ROOT "/.build-id/");
    for (ssize_t i = 0; i < id.size; i++)
        g_string_append_printf(path, i ? "%02x" : "%02x/", ((const uint8_t *)id.bytes)[i]);
    g_string_append(path, ".debug");
    return open_with_id(view, path->str, id);
}

/* A relative name starts from where dwz saw the file, which may be behind a symbolic link. */
struct elf_file *debug_files_open_shared(const struct debug_files *files, struct shared_link link)
{
    g_autofree char *descriptor = g_strdup_printf("/proc/self/fd/%d", files->dwarf->fd);
    g_autofree char *real_path = files->separate ? g_file_read_link(descriptor, NULL) : NULL;
    g_autofree char *folder = real_path ? g_path_get_dirname(real_path) : NULL;
    g_autofree char *path = g_canonicalize_filename(link.name, folder ?: files->folder);
    g_autofree char *beside = g_canonicalize_filename(link.name, files->folder);

    return open_with_id(files->view, path, link.id)
               ?: open_with_id(files->view, beside, link.id) ?: find_by_id(files->view, link.id);
}

static uint32_t crc_of(const struct elf_file *file)
{
    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);
    uLong crc = 0;
    ssize_t size;

    for (off_t at = 0;
         at < (off_t)MAX_SECTION_SIZE && (size = pread(file->fd, block, BLOCK_SIZE, at)) > 0;
         at += size)
        crc = crc32(crc, block, size);
    return crc;
}

/* The places are gdb's. Finding nothing is no trouble: every packaged file has such a link. */
static struct elf_file *find_by_link(struct debug_files *files, const struct elf_file *file)
{
    const char *folder = files->folder;
    const char *places[][2] = {{folder, "."}, {folder, ".debug"}, {DEBUG_ROOT, folder}};
    struct file_id id = id_of(file);
    GElf_Word crc;
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &crc);
    bool saw_another = false;

    for (size_t i = 0; link && i < G_N_ELEMENTS(places); i++) {
        g_autofree char *candidate = g_build_filename(places[i][0], places[i][1], link, NULL);
        struct elf_file *found = open_elf(files->view, candidate);

        if (found && elf_file_section(found, ".symtab", NULL)) {
            if (id.size > 0 ? has_id(found, id) : crc_of(found) == crc)
                return found;
            saw_another = true;
        }
        elf_file_free(found);
    }
    if (saw_another)
        debug_files_fail(files, "%s belongs to another build", link);
    return NULL;
}

static bool write_from_xz(struct dwarf_reader packed, int fd)
{
    lzma_stream stream = {.next_in = packed.at, .avail_in = packed.end - packed.at};
    lzma_ret result = lzma_stream_decoder(&stream, MAX_EMBEDDED_SIZE, 0);
    g_autofree uint8_t *block = g_malloc(BLOCK_SIZE);

    while (result == LZMA_OK && stream.total_out < MAX_EMBEDDED_SIZE) {
        stream.next_out = block;
        stream.avail_out = BLOCK_SIZE;
        result = lzma_code(&stream, LZMA_FINISH);
        if (write(fd, block, stream.next_out - block) != stream.next_out - block)
            result = LZMA_MEM_ERROR;
    }
    lzma_end(&stream);
    return result == LZMA_STREAM_END;
}

/* MiniDebugInfo, as Fedora and RHEL ship it: an ELF file with the symbols that strip took away. */
static struct elf_file *open_embedded(struct debug_files *files, const struct elf_file *file)
{
    struct dwarf_reader packed = section_reader(file, ".gnu_debugdata");

    if (packed.failed)
        return NULL;

    int fd = memfd_create("symbols", MFD_CLOEXEC);
    struct elf_file *embedded = NULL;
    if (fd >= 0 && write_from_xz(packed, fd))
        embedded = elf_file_open(fd, "", NULL);
    else if (fd >= 0)
        close(fd);
    if (!embedded)
        debug_files_fail(files, ".gnu_debugdata is damaged, or holds more than %d MiB",
                         MAX_EMBEDDED_SIZE >> 20);
    return embedded;
}

/* Of any size: it is for the reader to say that there is too much. */
static const struct elf_file *if_has_dwarf(const struct elf_file *file)
{
    GElf_Shdr header;

    for (Elf_Scn *section = NULL; file && (section = elf_nextscn(file->elf, section));) {
        if (!gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
            continue;
        const char *name = elf_file_section_name(file, &header);
        if (g_str_equal(name, ".debug_info") || g_str_equal(name, ".zdebug_info"))
            return file;
    }
    return NULL;
}

static const struct elf_file *if_has_symbols(const struct elf_file *file)
{
    return file && elf_file_section(file, ".symtab", NULL) ? file : NULL;
}

struct debug_files *debug_files_find(const struct elf_file *file, const char *path,
                                     const struct file_view *view)
{
    struct debug_files *files = g_new0(struct debug_files, 1);
    g_autofree char *folder = g_path_get_dirname(path);

    files->view = view;
    files->folder = g_canonicalize_filename(folder, "/");
    files->dwarf = if_has_dwarf(file);
    if (!files->dwarf) {
        files->separate = find_by_id(view, id_of(file)) ?: find_by_link(files, file);
        files->dwarf = if_has_dwarf(files->separate);
    }
    files->symbols = if_has_symbols(files->separate) ?: if_has_symbols(file);
    if (!files->symbols) {
        files->embedded = open_embedded(files, file);
        files->symbols = if_has_symbols(files->embedded);
    }
    return files;
}

void debug_files_free(struct debug_files *files)
{
    if (!files)
        return;
    elf_file_free(files->separate);
    elf_file_free(files->embedded);
    g_free(files->folder);
    g_free(files->trouble);
    g_free(files);
}
