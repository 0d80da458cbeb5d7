/* The unwind step and its rows against libdw's own unwinder, at every instruction of a program. */
#include <dwarf.h>
#include <elfutils/libdwfl.h>
#include <inttypes.h>
#include <setjmp.h>
#include <signal.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/ptrace.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "binary/module_private.h"
#include "binary/unwind/unwind_rows.h"
#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

#define SYSCALL "\x0f\x05"
#define PUSH_RBP "\x55\x48"
#define POP_RBP_AND_RETURN "\x5d\xc3"
#define MAX_DEPTH 64

struct tracee {
    pid_t pid;
    Dwfl *dwfl;
    GHashTable *modules; /* Dwfl_Module -> struct module */
    unsigned rules_used; /* a bit for each enum cfa_rule */
};

struct walk {
    uint64_t addresses[MAX_DEPTH];
    size_t depth;
};

static struct module *open_vdso(void)
{
    const Elf64_Ehdr *header = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);

    return module_open_image("[vdso]", header,
                             header->e_shoff + header->e_shnum * sizeof(Elf64_Shdr), NULL);
}

static const struct unwind_row *row_at(struct module *module, uint64_t address)
{
    size_t count;
    const struct unwind_row *rows = unwind_rows(module, address & -UNWIND_PAGE_SIZE, &count);

    while (rows[count - 1].page_offset > address % UNWIND_PAGE_SIZE)
        count--;
    return &rows[count - 1];
}

static const struct unwind_row *tracee_row(struct tracee *tracee, uint64_t address)
{
    Dwfl_Module *mapped = dwfl_addrmodule(tracee->dwfl, address);
    struct module *module = g_hash_table_lookup(tracee->modules, mapped);
    const char *path = dwfl_module_info(mapped, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
    GElf_Addr bias;

    assert_non_null(dwfl_module_getelf(mapped, &bias));
    if (!module) {
        module = *path == '/' ? open_module(path) : open_vdso();
        g_hash_table_insert(tracee->modules, mapped, module);
    }
    return row_at(module, address - bias);
}

static bool peek(void *tracee, __u64 address, __u64 *value)
{
    *value = ptrace(PTRACE_PEEKDATA, ((struct tracee *)tracee)->pid, address, NULL);
    return true;
}

static struct walk walk_with_rows(struct tracee *tracee)
{
    struct user_regs_struct r;
    struct walk walk = {0};
    enum unwind_result result = UNWIND_CALLER;

    assert_int_equal(ptrace(PTRACE_GETREGS, tracee->pid, NULL, &r), 0);
    struct unwind_registers registers = {
        .value = {r.rax, r.rdx, r.rcx, r.rbx, r.rsi, r.rdi, r.rbp, r.rsp, r.r8, r.r9, r.r10, r.r11,
                  r.r12, r.r13, r.r14, r.r15},
        .ip = r.rip,
        .known = UNWIND_ALL_REGISTERS,
        .interrupted = true,
    };
    while (result == UNWIND_CALLER && walk.depth < MAX_DEPTH) {
        const struct unwind_row *row = tracee_row(tracee, unwind_code_address(&registers));

        walk.addresses[walk.depth++] = registers.ip;
        tracee->rules_used |= 1U << row->cfa_rule;
        result = unwind_step(row, &registers, peek, tracee);
    }
    if (result != UNWIND_ROOT)
        fail_msg("stopped after %zu frames, from %s", walk.depth,
                 dwfl_module_addrname(dwfl_addrmodule(tracee->dwfl, r.rip), r.rip));
    return walk;
}

static int add_frame(Dwfl_Frame *frame, void *data)
{
    struct walk *walk = data;

    dwfl_frame_pc(frame, &walk->addresses[walk->depth++], NULL);
    return walk->depth < MAX_DEPTH ? DWARF_CB_OK : DWARF_CB_ABORT;
}

/* Returns false where libdw stops early or skips frames: it loses rbx, and guesses in gaps. */
static bool check_against_libdw(struct tracee *tracee)
{
    struct walk ours = walk_with_rows(tracee);
    struct walk theirs = {0};

    if (dwfl_getthread_frames(tracee->dwfl, tracee->pid, add_frame, &theirs) ||
        theirs.depth < ours.depth ||
        theirs.addresses[theirs.depth - 1] != ours.addresses[ours.depth - 1])
        return false;
    assert_memory_equal(&ours, &theirs, sizeof(ours));
    return true;
}

static int resume(pid_t pid, enum __ptrace_request how, long signal)
{
    int status;

    assert_int_equal(ptrace(how, pid, NULL, signal), 0);
    assert_int_equal(waitpid(pid, &status, 0), pid);
    assert_true(WIFSTOPPED(status));
    return WSTOPSIG(status);
}

static int no_debug_file(Dwfl_Module *module G_GNUC_UNUSED, void **data G_GNUC_UNUSED,
                         const char *name G_GNUC_UNUSED, Dwarf_Addr base G_GNUC_UNUSED,
                         const char *path G_GNUC_UNUSED, const char *link G_GNUC_UNUSED,
                         GElf_Word crc G_GNUC_UNUSED, char **found G_GNUC_UNUSED)
{
    return -1;
}

static struct tracee start_traced(void)
{
    static const Dwfl_Callbacks callbacks = {.find_elf = dwfl_linux_proc_find_elf,
                                             .find_debuginfo = no_debug_file};
    pid_t pid = fork();

    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        _exit(execl("./program", "program", NULL));
    }
    assert_int_equal(waitpid(pid, NULL, 0), pid);
    assert_int_equal(ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_EXITKILL), 0);
    assert_int_equal(resume(pid, PTRACE_CONT, 0), SIGSTOP);

    struct tracee tracee = {pid, dwfl_begin(&callbacks),
                            g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)module_free),
                            0};
    assert_int_equal(dwfl_linux_proc_report(tracee.dwfl, pid), 0);
    assert_int_equal(dwfl_report_end(tracee.dwfl, NULL, NULL), 0);
    assert_int_equal(dwfl_linux_proc_attach(tracee.dwfl, pid, true), 0);
    return tracee;
}

/* Returns the rules that it took. */
static unsigned step_through(const char *compiler)
{
    unsigned steps = 0;
    unsigned confirmed = 0;

    shell("%s -O2 -pthread \"$PROGRAMS/single_stepped.c\" -o program", compiler);
    struct tracee tracee = start_traced();
    for (int signal = SIGTRAP; signal != SIGSTOP; steps++) {
        confirmed += check_against_libdw(&tracee);
        signal = resume(tracee.pid, PTRACE_SINGLESTEP, signal == SIGTRAP ? 0 : signal);
    }
    kill(tracee.pid, SIGKILL);
    while (waitpid(tracee.pid, NULL, 0) > 0)
        ;
    dwfl_end(tracee.dwfl);
    g_hash_table_unref(tracee.modules);
    assert_true(steps > 500);
    assert_in_range(confirmed, steps * 19 / 20, steps);
    return tracee.rules_used;
}

static void every_rule_is_needed_and_right(void **state G_GNUC_UNUSED)
{
    assert_int_equal(step_through("gcc -Wl,-z,lazy"), 1 << CFA_ROOT | 1 << CFA_REGISTER |
                                                          1 << CFA_DEREF | 1 << CFA_PLT |
                                                          1 << CFA_SIGNAL | 1 << CFA_CLONE);
}

static void other_builds_unwind_too(void **state G_GNUC_UNUSED)
{
    static const char *const compilers[] = {
        "clang",
        "gcc -O0 -no-pie -fcf-protection -Wl,-z,ibtplt",
        "gcc -static -s",
        "gcc -g -fno-asynchronous-unwind-tables",
        "clang -g -gdwarf64 -fno-asynchronous-unwind-tables",
        "clang -fuse-ld=lld -Wl,-z,now",
        "gcc -fuse-ld=mold -Wl,-z,now",
    };

    for (size_t i = 0; i < G_N_ELEMENTS(compilers); i++)
        assert_true(step_through(compilers[i]) & 1 << CFA_SIGNAL);
}

/* Where these bytes first occur in a function. */
static uint64_t find_in(struct module *module, const char *function, const char *bytes)
{
    uint64_t start = address_of(module, function);
    size_t size = 128;
    const uint8_t *code = module_bytes(module, start, &size);
    const uint8_t *found = memmem(code, size, bytes, strlen(bytes));

    assert_non_null(found);
    return start + (found - code);
}

static void a_thread_that_has_not_run_yet_is_its_own_root(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) libc = open_library("libc.so.6");
    uint64_t address = find_in(libc, "clone", SYSCALL) + strlen(SYSCALL);
    struct unwind_registers registers = {.ip = address, .known = UNWIND_ALL_REGISTERS};
    assert_int_equal(unwind_step(row_at(libc, address), &registers, peek, &(struct tracee){0}),
                     UNWIND_ROOT);
}

static void the_finalizer_of_the_start_files_has_rows(void **state G_GNUC_UNUSED)
{
    static const char *const links[] = {"-shared", "-shared -fuse-ld=lld", "-no-pie", "-static"};

    for (size_t i = 0; i < G_N_ELEMENTS(links); i++) {
        shell("echo 'int main(void) { return 0; }' | gcc -xc - %s -o program", links[i]);
        g_autoptr(Module) module = open_module("program");
        uint64_t start = address_of(module, "__do_global_dtors_aux");
        uint64_t push = find_in(module, "__do_global_dtors_aux", PUSH_RBP);
        uint64_t pop = find_in(module, "__do_global_dtors_aux", POP_RBP_AND_RETURN);

        for (uint64_t address = start; address <= pop + 1; address++) {
            const struct unwind_row *row = row_at(module, address);
            bool has_pushed = address > push && address <= pop;

            assert_int_equal(row->cfa_rule, CFA_REGISTER);
            assert_int_equal(row->cfa_offset, has_pushed ? 16 : 8);
            assert_int_equal(row->rbp_offset, has_pushed ? -16 : 0);
        }
    }
}

static void code_without_tables_gives_no_guess(void **state G_GNUC_UNUSED)
{
    shell("gcc -O2 -fno-asynchronous-unwind-tables \"$PROGRAMS/single_stepped.c\" -o program");
    g_autoptr(Module) module = open_module("program");

    assert_int_equal(row_at(module, address_of(module, "main") + 4)->cfa_rule, CFA_UNKNOWN);
    assert_int_equal(row_at(module, 1ULL << 40)->cfa_rule, CFA_UNKNOWN);
}

/* False if the register is anywhere but in place or at an offset from the CFA. */
static bool libdw_saved_at(Dwarf_Frame *frame, int number, int64_t *offset)
{
    Dwarf_Op storage[3];
    Dwarf_Op *operations;
    size_t count;

    assert_int_equal(dwarf_frame_register(frame, number, storage, &operations, &count), 0);
    *offset = count == 2 ? (int64_t)operations[1].number : 0;
    return !count || (count == 2 && operations[1].atom == DW_OP_plus_uconst);
}

/* False for the rare rules, which the stepped programs cover. */
static bool libdw_plain_row(Dwarf_Frame *frame, struct unwind_row *row)
{
    int return_register = dwarf_frame_info(frame, NULL, NULL, NULL);
    Dwarf_Op *cfa;
    size_t count;
    int64_t returns;
    int64_t rbp;
    int64_t rbx;

    if (dwarf_frame_cfa(frame, &cfa, &count) || count != 1 || cfa->atom != DW_OP_bregx ||
        !libdw_saved_at(frame, return_register, &returns) || returns != -8 ||
        !libdw_saved_at(frame, UNWIND_RBP, &rbp) || !libdw_saved_at(frame, UNWIND_RBX, &rbx))
        return false;
    *row = (struct unwind_row){
        .cfa_rule = CFA_REGISTER,
        .cfa_register = cfa->number,
        .cfa_offset = (__s32)cfa->number2,
        .rbp_rule = rbp ? SAVED_AT_CFA : SAVED_UNCHANGED,
        .rbp_offset = (__s16)rbp,
        .rbx_rule = rbx ? SAVED_AT_CFA : SAVED_UNCHANGED,
        .rbx_offset = (__s16)rbx,
    };
    return true;
}

static void check_row(struct module *module, uint64_t address, struct unwind_row expected)
{
    const struct unwind_row *row = row_at(module, address);

    expected.page_offset = row->page_offset;
    /* The tables of swapcontext are wrong, and its rows are not. */
    if (memcmp(row, &expected, sizeof(expected)) != 0 &&
        g_strcmp0(symbols_name(module, address), "swapcontext") != 0)
        fail_msg("%s+%#" PRIx64 " differs from libdw", module_name(module), address);
}

static void check_library(const char *name)
{
    g_autoptr(Module) module = open_library(name);
    Dwarf_CFI *tables = dwarf_getcfi_elf(module_file(module)->elf);
    GElf_Shdr text;
    uint64_t compared = 0;

    assert_non_null(elf_file_section(module_file(module), ".text", &text));
    for (uint64_t address = text.sh_addr, end; address < text.sh_addr + text.sh_size;
         address = end) {
        g_autofree Dwarf_Frame *frame = NULL;
        struct unwind_row expected;

        end = address + 1;
        if (dwarf_cfi_addrframe(tables, address, &frame))
            continue;
        dwarf_frame_info(frame, NULL, &end, NULL);
        if (!libdw_plain_row(frame, &expected))
            continue;
        check_row(module, address, expected);
        check_row(module, end - 1, expected);
        compared += end - address;
    }
    assert_true(compared > text.sh_size * 3 / 4);
    dwarf_cfi_end(tables);
}

static void the_rows_of_real_libraries_are_libdws(void **state G_GNUC_UNUSED)
{
    static const char *const names[] = {"libc.so.6",      "ld-linux-x86-64.so.2", "libm.so.6",
                                        "libstdc++.so.6", "libgomp.so.1",         "libomp.so.5"};

    for (size_t i = 0; i < G_N_ELEMENTS(names); i++)
        check_library(names[i]);
}

static void the_work_on_one_page_is_bounded(void **state G_GNUC_UNUSED)
{
    shell("gcc -nostdlib -static \"$PROGRAMS/endless_frames.s\" -o program");
    g_autoptr(Module) module = open_module("program");
    uint64_t first = address_of(module, "_start");

    assert_int_equal(row_at(module, first)->cfa_rule, CFA_REGISTER);
    assert_int_equal(row_at(module, first + 2)->cfa_rule, CFA_UNKNOWN);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(every_rule_is_needed_and_right),
        SCRATCH_TEST(other_builds_unwind_too),
        cmocka_unit_test(a_thread_that_has_not_run_yet_is_its_own_root),
        SCRATCH_TEST(the_finalizer_of_the_start_files_has_rows),
        SCRATCH_TEST(code_without_tables_gives_no_guess),
        cmocka_unit_test(the_rows_of_real_libraries_are_libdws),
        SCRATCH_TEST(the_work_on_one_page_is_bounded),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
