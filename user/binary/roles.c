/* Tells the program's own code from that of the libraries under it. */
#include <string.h>

#include "arch_binary.h"
#include "binary/elf/imports.h"
#include "binary/module_private.h"

struct roles {
    enum code_role whole_file;
    enum runtime_family family;
    /* The linker keeps the members of one archive together, their static functions too. */
    struct range linked_runtime;
    struct range linked_libc;
};

static const char *const system_libraries[] = {
    "libc",      "libm",     "libmvec",    "libpthread",  "libdl",       "librt",
    "ld",        "[vdso]",   "linux-vdso", ARCH_LOADERS,  "libstdc++",   "libc++",
    "libc++abi", "libgcc_s", "libatomic",  "libgfortran", "libquadmath", NULL,
};
static const char *const mpi_libraries[] = {
    "libmpi",  "libmpich", "libmpichfort", "libmpifort", "libmpicxx", "libopen-pal", "libopen-rte",
    "libpmix", "libucp",   "libuct",       "libucs",     "libfabric", "libpsm2",     NULL,
};
static const char *const mpi_file_prefixes[] = {"libmpi_", "mca_", "libmca_common", NULL};
static const char *const mpi_prefixes[] = {"MPI_", "PMPI_", NULL};
/* flang links its counterpart of libgfortran into the program. */
static const char *const flang_prefixes[] = {"_FortranA", "_ZN7Fortran", "_ZNK7Fortran", NULL};
static const char *const runtime_internals[] = {"GOMP_", "gomp_", "__kmp", NULL};
static const char *const runtime_exports[] = {
    "GOMP_", "GOACC_", "acc_", "omp_", "ompc_", "ompt_", "OMP_", "__kmp", "kmp", "KMP_", NULL,
};

static bool has_any_prefix(const char *name, const char *const *prefixes)
{
    while (*prefixes && (*name != **prefixes || !g_str_has_prefix(name, *prefixes)))
        prefixes++;
    return *prefixes;
}

/* After the stem comes ".so", a version, or the hash that a Python wheel adds. */
static bool is_any_library(const char *name, const char *const *stems)
{
    for (; *stems; stems++) {
        if (!g_str_has_prefix(name, *stems))
            continue;
        const char *rest = name + strlen(*stems);
        if (!*rest || g_str_has_prefix(rest, ".so") || (*rest == '-' && g_ascii_isxdigit(rest[1])))
            return true;
    }
    return false;
}

static enum code_role role_by_name(struct module *module)
{
    const char *soname = elf_file_soname(module_file(module));
    const char *name = soname ?: module_name(module);

    if (g_str_has_prefix(name, "libompbpf"))
        return CODE_SHIM;
    if (soname && is_any_library(name, system_libraries))
        return CODE_SYSTEM;
    if (is_any_library(name, mpi_libraries) ||
        (has_any_prefix(name, mpi_file_prefixes) && strstr(name, ".so")))
        return CODE_MPI;
    return CODE_PROGRAM;
}

/* Wrappers and stubs define the entry points too, but not the machinery behind them. */
static enum runtime_family family_of(const struct elf_symbols *symbols)
{
    if (elf_symbols_function(symbols, "__kmpc_fork_call", NULL))
        return RUNTIME_LLVM;
    if (elf_symbols_function(symbols, "gomp_team_start", NULL) ||
        (elf_symbols_function(symbols, "GOMP_parallel", NULL) &&
         elf_symbols_function(symbols, "omp_get_thread_num", NULL)))
        return RUNTIME_GNU;
    return RUNTIME_NONE;
}

static bool exports_mostly_runtime(const struct elf_symbols *symbols)
{
    size_t exports = 0;
    size_t of_runtime = 0;

    for (size_t i = 0; i < symbols->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);

        exports += symbol->exported;
        of_runtime += symbol->exported && has_any_prefix(symbol->name, runtime_exports);
    }
    return of_runtime * 2 > exports;
}

/* Cold parts and constructors are placed elsewhere, so an entry point marks the start. */
static struct range linked_runtime(const struct elf_symbols *symbols)
{
    struct range extent = {0};

    for (size_t i = 0; i < symbols->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);
        const char *name = symbol->name;

        if (extent.start && (g_str_has_prefix(name, "gomp_") || g_str_has_prefix(name, "omp_get_")))
            extent.end = symbol->range.end;
        if (!(g_str_has_prefix(name, "GOMP_") || g_str_has_prefix(name, "__kmpc_")) ||
            g_str_has_prefix(name, "GOMP_PLUGIN") || strchr(name, '.'))
            continue;
        extent.start = extent.start ?: symbol->range.start;
        extent.end = symbol->range.end;
    }
    return extent;
}

/* libc is linked last, and its start-up code is the first member to be needed. */
static struct range linked_libc(const struct elf_symbols *symbols)
{
    const struct symbol *last = ranges_floor(symbols->functions, UINT64_MAX);
    const struct symbol *first = elf_symbols_function(symbols, "__libc_start_call_main", NULL)
                                     ?: elf_symbols_function(symbols, "__libc_start_main", NULL);

    return first ? (struct range){first->range.start, last->range.end} : (struct range){0};
}

static void *find_roles(struct module *module)
{
    struct roles *roles = g_new0(struct roles, 1);

    roles->whole_file = role_by_name(module);
    if (roles->whole_file != CODE_PROGRAM)
        return roles;
    const struct elf_symbols *symbols = module_symbols(module);
    bool is_library = elf_file_soname(module_file(module));
    roles->family = symbols->may_name_runtime ? family_of(symbols) : RUNTIME_NONE;
    if (roles->family && is_library && exports_mostly_runtime(symbols))
        roles->whole_file = CODE_RUNTIME;
    else if (roles->family)
        roles->linked_runtime = linked_runtime(symbols);
    if (is_library && module_find_export(module, "PMPI_Init"))
        roles->whole_file = CODE_MPI;
    if (!module_file(module)->has_interpreter && symbols->may_name_libc_start)
        roles->linked_libc = linked_libc(symbols);
    return roles;
}

static const struct roles *roles_of(struct module *module)
{
    return module_cache(module, CACHE_ROLES, find_roles, g_free);
}

enum runtime_family module_runtime(struct module *module)
{
    return roles_of(module)->family;
}

bool module_may_run_openmp(struct module *module)
{
    return module_has_cache(module, CACHE_ROLES) || module_find_export(module, "GOMP_parallel") ||
           module_find_export(module, "__kmpc_fork_call");
}

bool module_hides_runtime(struct module *module)
{
    const struct roles *roles = roles_of(module);

    return roles->whole_file == CODE_PROGRAM && !roles->family &&
           module_symbols(module)->has_stripped_runtime;
}

enum code_role module_role(struct module *module, uint64_t address)
{
    const struct roles *roles = roles_of(module);

    if (roles->whole_file != CODE_PROGRAM)
        return roles->whole_file;
    if (ranges_find(imports_stub_sections(module), address))
        return CODE_SYSTEM;
    if (range_holds(&roles->linked_runtime, address))
        return CODE_RUNTIME;
    const struct symbol *symbol = module_function_symbol(module, address);
    const char *name = symbol ? symbol->name : "";
    if (roles->family && has_any_prefix(name, runtime_internals))
        return CODE_RUNTIME;
    if (has_any_prefix(name, mpi_prefixes) && !strchr(name, '.'))
        return CODE_MPI;
    return range_holds(&roles->linked_libc, address) || has_any_prefix(name, flang_prefixes)
               ? CODE_SYSTEM
               : CODE_PROGRAM;
}
