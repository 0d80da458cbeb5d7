#include "binary/module_private.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "binary/symbols/names.h"

#define MAPPING_ALIGNMENT 4096

struct module {
    char *path;
    char *name;
    struct file_view *view;
    struct elf_file *file;
    GStringChunk *strings;

    struct debug_files *debug_files;
    bool debug_info_sought;
    struct debug_info *debug_info;
    struct elf_symbols *symbols;
    const struct symbol *last_symbol; /* questions about one function come together */
    struct call_frames *call_frames;
    struct {
        void *data;
        GDestroyNotify destroy;
    } caches[CACHE_COUNT];
};

struct module *module_open(int fd, const char *path, struct file_view *view, GError **error)
{
    struct elf_file *file = elf_file_open(fd, path, error);

    if (!file)
        return NULL;
    struct module *module = g_new0(struct module, 1);
    module->path = g_strdup(path);
    module->name = g_path_get_basename(path);
    module->view = view ? file_view_ref(view) : NULL;
    module->file = file;
    module->strings = g_string_chunk_new(1024);
    return module;
}

struct module *module_open_image(const char *name, const void *bytes, size_t size, GError **error)
{
    int fd = memfd_create("image", MFD_CLOEXEC);

    if (fd >= 0 && write(fd, bytes, size) == (ssize_t)size)
        return module_open(fd, name, NULL, error);
    fail(error, "cannot copy %s: %s", name, g_strerror(errno));
    if (fd >= 0)
        close(fd);
    return NULL;
}

void module_free(struct module *module)
{
    if (!module)
        return;
    for (size_t i = 0; i < CACHE_COUNT; i++) {
        if (module->caches[i].data)
            module->caches[i].destroy(module->caches[i].data);
    }
    call_frames_free(module->call_frames);
    elf_symbols_free(module->symbols);
    debug_info_free(module->debug_info);
    debug_files_free(module->debug_files);
    elf_file_free(module->file);
    g_clear_pointer(&module->view, file_view_unref);
    g_string_chunk_free(module->strings);
    g_free(module->name);
    g_free(module->path);
    g_free(module);
}

void *module_cache(struct module *module, enum module_cache which,
                   void *(*create)(struct module *module), GDestroyNotify destroy)
{
    if (!module->caches[which].data) {
        module->caches[which].data = create(module);
        module->caches[which].destroy = destroy;
    }
    return module->caches[which].data;
}

bool module_has_cache(const struct module *module, enum module_cache which)
{
    return module->caches[which].data;
}

const char *module_path(const struct module *module)
{
    return module->path;
}

const char *module_name(const struct module *module)
{
    return module->name;
}

struct elf_file *module_file(struct module *module)
{
    return module->file;
}

const char *module_keep(struct module *module, char *text)
{
    const char *kept = g_string_chunk_insert_const(module->strings, text);

    g_free(text);
    return kept;
}

const char *module_plain_name(struct module *module, const struct symbol *symbol)
{
    return name_is_decorated(symbol->name) ? module_keep(module, name_undecorated(symbol->name))
                                           : symbol->name;
}

static struct debug_files *debug_files_of(struct module *module)
{
    if (!module->debug_files)
        module->debug_files = debug_files_find(module->file, module->path, module->view);
    return module->debug_files;
}

const char *module_debug_trouble(const struct module *module)
{
    return module->debug_files ? module->debug_files->trouble : NULL;
}

Elf_Data *module_section(struct module *module, const char *name)
{
    const struct elf_file *file = elf_file_section(module->file, name, NULL)
                                      ? module->file
                                      : debug_files_of(module)->separate;

    return file ? elf_file_inflate(file, elf_file_section(file, name, NULL)) : NULL;
}

const struct elf_symbols *module_symbols(struct module *module)
{
    if (!module->symbols)
        module->symbols = elf_symbols_read(module->file, debug_files_of(module)->symbols);
    return module->symbols;
}

void module_forgo_debug_info(struct module *module)
{
    module->debug_info_sought = true;
}

struct debug_info *module_debug_info(struct module *module)
{
    struct dwarf_files *files =
        module->debug_info_sought ? NULL : dwarf_files_open(debug_files_of(module));

    module->debug_info_sought = true;
    if (files)
        module->debug_info = debug_info_new(files, module->strings);
    return module->debug_info;
}

int module_open_source(const struct module *module, const char *path, bool *is_newer)
{
    int fd = module->view && g_path_is_absolute(path) ? file_view_open(module->view, path) : -1;
    struct stat source;
    struct stat binary;

    *is_newer = fd >= 0 && !fstat(fd, &source) && !fstat(module->file->fd, &binary) &&
                source.st_mtime > binary.st_mtime;
    return fd;
}

/* Two segments can share a page of the file, and it is code that gets asked about. */
bool module_address_of_offset(const struct module *module, uint64_t offset, uint64_t *address)
{
    bool found = false;

    for (size_t i = 0; i < module->file->segments->len; i++) {
        const struct segment *segment = &g_array_index(module->file->segments, struct segment, i);
        struct range in_file = {
            .start = segment->offset - segment->offset % MAPPING_ALIGNMENT,
            .end = segment->offset + (segment->range.end - segment->range.start),
        };

        if (!range_holds(&in_file, offset))
            continue;
        *address = segment->range.start + offset - segment->offset;
        found = true;
        if (segment->executable)
            break;
    }
    return found;
}

struct call_frames *module_call_frames(struct module *module)
{
    if (!module->call_frames)
        module->call_frames = call_frames_of_file(module->file);
    return module->call_frames;
}

static const struct range *unwind_range(struct module *module, uint64_t address)
{
    const struct call_frame *frame = call_frames_find(module_call_frames(module), address);

    return frame ? &frame->range : NULL;
}

static const struct symbol *symbol_at_or_before(struct module *module, uint64_t address)
{
    GArray *functions = module_symbols(module)->functions;
    const struct symbol *last = module->last_symbol;

    if (!last || last == &g_array_index(functions, struct symbol, functions->len - 1) ||
        address < last->range.start || address >= last[1].range.start)
        module->last_symbol = ranges_floor(functions, address);
    return module->last_symbol;
}

const struct symbol *module_function_symbol(struct module *module, uint64_t address)
{
    const struct symbol *symbol = symbol_at_or_before(module, address);

    if (!symbol || range_holds(&symbol->range, address))
        return symbol;
    if (symbol->range.start != symbol->range.end)
        return NULL;
    const struct range *range = unwind_range(module, address);
    return symbol->range.start == (range ? range->start : address) ? symbol : NULL;
}

bool module_function(struct module *module, uint64_t address, uint64_t *start, uint64_t *end)
{
    const struct symbol *symbol = symbol_at_or_before(module, address);
    const struct range *range = symbol && range_holds(&symbol->range, address)
                                    ? &symbol->range
                                    : unwind_range(module, address);

    if (!range)
        return false;
    *start = range->start;
    *end = range->end;
    return true;
}

bool module_starts_function(struct module *module, uint64_t address)
{
    uint64_t start;
    uint64_t end;

    return module_function(module, address, &start, &end) && start == address;
}

bool module_is_library(const struct module *module)
{
    return module && strstr(module_name(module), ".so");
}

const uint8_t *module_bytes(struct module *module, uint64_t address, size_t *size)
{
    return elf_file_bytes(module->file, address, size);
}
