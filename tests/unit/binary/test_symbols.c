/* Names of code and data, the roles of files, and the other files that debug information is in. */
#include <fcntl.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "binary/module_private.h"
#include "binary/symbols/names.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/profiles.h"
#include "tests/unit/support/scratch.h"

#define BUILD "gcc -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program"

static void symbols_read_as_in_the_source(void **state G_GNUC_UNUSED)
{
    static const char *const names[][2] = {
        {"solve.constprop.0.isra.0.cold", "solve"},
        {"memcpy@@GLIBC_2.14", "memcpy"},
        {"__GI___libc_free", "__libc_free"},
        {"__solver_MOD_relax.lto_priv.0", "solver::relax"},
        {"__solver.parts_MOD_relax.cold", "solver.parts::relax"},
        {"_QMsolverFrelaxPsweep..omp_par.2", "solver::relax::sweep"},
        {"_QMsolverSpartsFrelaxB1Ecount", "solver::relax::count"},
        {"_QFPboundary", "MAIN::boundary"},
        {"_QPshift", "shift"},
        {"_QQmain..omp_par", "MAIN"},
        {"_QMsolver", "_QMsolver"},
        {"_Quick_sort", "_Quick_sort"},
        {"__omp_offloading_801_a2c4_run_all_l12", "run_all"},
        {"main.omp_outlined.omp.reduction.reduction_func", "(OpenMP reduction)"},
        {"_ZN2ns4Grid5scaleIfEEvT_.part.0", "ns::Grid::scale<float>"},
        {"_ZNKR12_GLOBAL__N_11A1fEPFviE", "(anonymous namespace)::A::f"},
        {"_ZZ3runiENKUliE_clEi", "run::{lambda(int)#1}::operator()"},
        {"_Z4nameB5cxx11v", "name"},
        {"_Z3maxIjERKT_S2_S2_", "max<unsigned int>"},
        {"_Z4callIPFviEEvT_", "call<void (*)(int)>"},
        {"_ZN1AltERKS_", "A::operator<"},
        {"_ZN1AptEv", "A::operator->"},
        {"_ZrsIiEvR1ART_", "operator>><int>"},
        {"_ZlsIiEvR1ART_", "operator<< <int>"},
        {"_ZNK1AcvjEv", "A::operator unsigned int"},
        {"_Znam", "operator new[]"},
        {"_Z9operatorsv", "operators"},
        {"_ZTW7counter", "TLS wrapper function for counter"},
        {"_Znot_mangled", "_Znot_mangled"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *name = name_in_source(names[i][0]);

        assert_string_equal(name, names[i][1]);
    }
}

static struct source_frame frame_at(struct module *module, uint64_t address)
{
    struct source_frame frame;

    symbols_resolve(module, address, &frame, 1);
    return frame;
}

static void inlined_calls_come_innermost_first(void **state G_GNUC_UNUSED)
{
    shell("clang -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program");
    g_autoptr(Module) module = open_module("program");
    g_autoptr(GArray) calls = all_calls(module);
    struct source_frame frames[4];
    unsigned first_calls = 0;

    for (guint i = 0; i < calls->len; i++) {
        const struct call *call = call_at(calls, i);

        if (!call->body || !g_str_equal(call->body->function, "inlined"))
            continue;
        assert_int_equal(symbols_resolve(module, call->address, frames, 4), 2);
        assert_string_equal(frames[0].function, "inlined");
        assert_true(frames[0].inlined && !frames[1].inlined);
        assert_true(g_path_is_absolute(frames[1].file) &&
                    g_str_has_suffix(frames[1].file, "bodies.c"));
        assert_int_equal(frames[1].function_line, program_line("bodies.c", "int main("));
        first_calls += frames[1].line == program_line("bodies.c", "the first call");
    }
    assert_int_equal(first_calls, 1);
}

static void unnamed_code_never_takes_a_neighbours_name(void **state G_GNUC_UNUSED)
{
    shell(BUILD " -Wl,--export-dynamic-symbol=step; strip program -o stripped");
    g_autoptr(Module) whole = open_module("program");
    g_autoptr(Module) stripped = open_module("stripped");
    uint64_t locks = address_of(whole, "locks");
    g_autofree char *expected = g_strdup_printf("stripped+0x%" G_GINT64_MODIFIER "x", locks);

    assert_true(module_find_export(stripped, "step") < locks);
    assert_string_equal(frame_at(stripped, address_of(whole, "step")).function, "step");
    assert_string_equal(frame_at(stripped, locks + 5).function, expected);
    assert_null(symbols_name(stripped, locks + 5));
}

static void aliases_give_way_to_the_public_name(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"pthread_mutex_lock", "read", "free", "nanosleep"};
    g_autoptr(Module) libc = open_library("libc.so.6");

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        assert_string_equal(frame_at(libc, module_find_export(libc, names[i]) + 1).function,
                            names[i]);
    shell("echo 'void PMPI_Init(void) {} void MPI_Init(void) __attribute__((weak, "
          "alias(\"PMPI_Init\")));' | gcc -g -xc - -shared -Wl,-soname,libvendor.so -o library");
    g_autoptr(Module) mpi = open_module("library");
    assert_string_equal(frame_at(mpi, address_of(mpi, "PMPI_Init")).function, "MPI_Init");
    assert_int_equal(module_role(mpi, address_of(mpi, "PMPI_Init")), CODE_MPI);
}

static void assert_variable(struct module *module, const char *symbol, uint64_t offset,
                            const char *expected)
{
    g_autofree char *name = symbols_variable(module, address_of(module, symbol) + offset);

    assert_string_equal(name, expected);
}

static void variables_are_named_down_to_the_member(void **state G_GNUC_UNUSED)
{
    static const char *const compilers[] = {"gcc", "gcc -flto", "clang", "clang -gsplit-dwarf"};

    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++) {
        shell("%s -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program", compilers[i]);
        g_autoptr(Module) module = open_module("program");

        assert_variable(module, "pool", 8 + 3 * 40, "pool.locks[3]");
        assert_variable(module, "pool", 8 + 40 + 4, "pool.locks[1]+0x4");
        assert_variable(module, "pool", 8 + 4 * 40 + 7 * 4 + 2, "pool.grid[1][2].misses");
        assert_null(symbols_variable(module, address_of(module, "main")));
    }
    shell("strip -g program; gfortran -g -fopenmp \"$PROGRAMS/bodies.f90\" -o heat");
    g_autoptr(Module) plain = open_module("program");
    g_autoptr(Module) heat = open_module("heat");
    assert_variable(plain, "pool", 0x40, "pool+0x40");
    assert_variable(heat, "__solver_MOD_field", 8 * 23, "solver::field(4,2)");
}

static void runtimes_are_told_by_their_contents(void **state G_GNUC_UNUSED)
{
    shell("cp \"$(gcc -print-file-name=libgomp.so.1)\" libgomp-a34b3233.so.1;"
          "cp \"$(gcc -print-file-name=libomp.so.5)\" libiomp5.so;" BUILD "; cp program libomp.so");
    g_autoptr(Module) gnu = open_module("libgomp-a34b3233.so.1");
    g_autoptr(Module) llvm = open_module("libiomp5.so");
    g_autoptr(Module) impostor = open_module("libomp.so");
    g_autoptr(Module) libm = open_library("libm.so.6");

    assert_int_equal(module_runtime(gnu), RUNTIME_GNU);
    assert_int_equal(module_runtime(llvm), RUNTIME_LLVM);
    assert_int_equal(module_runtime(impostor), RUNTIME_NONE);
    assert_int_equal(module_role(gnu, address_of(gnu, "omp_get_wtime")), CODE_RUNTIME);
    assert_int_equal(module_role(llvm, address_of(llvm, "omp_get_wtime")), CODE_RUNTIME);
    assert_int_equal(module_role(impostor, address_of(impostor, "main")), CODE_PROGRAM);
    assert_int_equal(module_role(libm, address_of(libm, "cos")), CODE_SYSTEM);
}

static void a_static_program_has_three_roles(void **state G_GNUC_UNUSED)
{
    shell(BUILD " -static");
    g_autoptr(Module) module = open_module("program");

    assert_int_equal(module_runtime(module), RUNTIME_GNU);
    assert_int_equal(module_role(module, address_of(module, "main")), CODE_PROGRAM);
    assert_int_equal(module_role(module, address_of(module, "locks")), CODE_PROGRAM);
    assert_int_equal(module_role(module, address_of(module, "gomp_thread_start")), CODE_RUNTIME);
    assert_int_equal(module_role(module, address_of(module, "omp_get_thread_num")), CODE_RUNTIME);
    assert_int_equal(module_role(module, address_of(module, "start_thread")), CODE_SYSTEM);
    assert_int_equal(module_role(module, address_of(module, "pthread_mutex_lock")), CODE_SYSTEM);
}

static void a_huge_table_of_names_is_left_unread(void **state G_GNUC_UNUSED)
{
    const uint64_t size = MAX_SECTION_SIZE + 1;
    GElf_Ehdr header;

    shell(BUILD "; cp program whole; truncate -s 2G program");
    g_autoptr(Module) whole = open_module("whole");
    assert_non_null(gelf_getehdr(module_file(whole)->elf, &header));
    size_t names = elf_ndxscn(elf_file_section(module_file(whole), ".strtab", NULL));
    size_t field = header.e_shoff + names * sizeof(Elf64_Shdr) + offsetof(Elf64_Shdr, sh_size);
    int fd = open("program", O_WRONLY | O_CLOEXEC);
    assert_int_equal(pwrite(fd, &size, sizeof(size), (off_t)field), sizeof(size));
    close(fd);

    g_autoptr(Module) module = open_module("program");
    assert_null(symbols_name(module, address_of(whole, "main")));
}

static void a_file_that_shrinks_is_survived(void **state G_GNUC_UNUSED)
{
    shell(BUILD);
    g_autoptr(Module) module = open_module("program");
    uint64_t address = address_of(module, "main");
    size_t size = 1;

    assert_int_equal(truncate("program", 0), 0);
    assert_null(module_bytes(module, address, &size));
    assert_string_equal(frame_at(module, address).function, "main");
}

static void other_files_are_refused(void **state G_GNUC_UNUSED)
{
    GError *error = NULL;

    shell("echo text >text; echo 'int x;' >x.c; gcc -m32 -c x.c -o old;"
          "clang --target=aarch64-linux-gnu -c x.c -o arm");
    assert_null(module_open(open("text", O_RDONLY), "text", NULL, &error));
    assert_error_says(&error, "text is not an ELF file");
    assert_null(module_open(open("old", O_RDONLY), "old", NULL, &error));
    assert_error_says(&error, "old is 32-bit code");
    assert_null(module_open(open("arm", O_RDONLY), "arm", NULL, &error));
    assert_error_says(&error, "arm is code for another processor");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(symbols_read_as_in_the_source),
        SCRATCH_TEST(inlined_calls_come_innermost_first),
        SCRATCH_TEST(unnamed_code_never_takes_a_neighbours_name),
        SCRATCH_TEST(aliases_give_way_to_the_public_name),
        SCRATCH_TEST(variables_are_named_down_to_the_member),
        SCRATCH_TEST(runtimes_are_told_by_their_contents),
        SCRATCH_TEST(a_static_program_has_three_roles),
        SCRATCH_TEST(a_huge_table_of_names_is_left_unread),
        SCRATCH_TEST(a_file_that_shrinks_is_survived),
        SCRATCH_TEST(other_files_are_refused),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
