/* The other files and forms that debug information comes in, and what is said if it is lost. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "tests/unit/support/binaries.h"
#include "tests/unit/support/scratch.h"

#define BUILD "gcc -O2 -g -fopenmp \"$PROGRAMS/bodies.c\" -o program"
#define SEPARATE \
    "objcopy --only-keep-debug program debug; objcopy -S --add-gnu-debuglink=debug program;"
#define DWZ "cp program twin; dwz -m shared program twin;"
#define DWZ_5 "cp program twin; dwz --dwarf-5 -m shared program twin;"
#define ZSTD "objcopy --compress-debug-sections=zstd program;"
#define EMBED "objcopy -S --add-section .gnu_debugdata=mini.xz program;"
#define MINI "objcopy --only-keep-debug program mini; strip -g mini; xz mini;"
/* Overwrites bytes of one of the program's sections. */
#define DAMAGE(section, offset, bytes)                                                    \
    "set -- $(readelf -SW program | sed -n 's/.* " section " //p'); printf '" bytes "' |" \
    "dd of=program bs=1 seek=$((0x$3 + " #offset ")) conv=notrunc;"
#define HANG_SECONDS 60

/* Returns the frame of main after `commands`. trouble is a part of the reason, or NULL for none. */
static struct source_frame main_frame(const char *flags, const char *commands, const char *trouble)
{
    struct source_frame frame;

    shell("rm -rf -- * .debug;" BUILD " %s; cp program whole; %s", flags, commands);
    g_autoptr(Module) whole = open_module("whole");
    g_autoptr(Module) module = open_module("program");

    alarm(HANG_SECONDS);
    symbols_resolve(module, address_of(whole, "main"), &frame, 1);
    alarm(0);
    const char *said = module_debug_trouble(module);
    if (trouble ? !said || !strstr(said, trouble) : said != NULL)
        fail_msg("after %s, the trouble is: %s", commands, said ?: "none");
    frame.function = g_intern_string(frame.function);
    return frame;
}

static void assert_read(const char *flags, const char *commands)
{
    struct source_frame frame = main_frame(flags, commands, NULL);

    assert_string_equal(frame.function, "main");
    assert_int_equal(frame.function_line, program_line("bodies.c", "int main("));
}

static void assert_lost(const char *flags, const char *commands, const char *trouble)
{
    assert_int_equal(main_frame(flags, commands, trouble).function_line, 0);
}

static void a_debug_file_must_belong_to_the_program(void **state G_GNUC_UNUSED)
{
    const char *replaced = SEPARATE "echo 'int main() {}' | gcc -g -xc - -o debug";

    assert_read("", SEPARATE "mkdir .debug; mv debug .debug");
    assert_read("-Wl,--build-id=none", SEPARATE);
    assert_lost("", replaced, "debug belongs to another build");
    assert_lost("-Wl,--build-id=none", replaced, "debug belongs to another build");
    assert_lost("",
                DWZ_5 "mv program kept; gcc -g -fopenmp \"$PROGRAMS/bodies.c\" -o program;" DWZ_5
                      "mv kept program",
                "shared is missing, or belongs to another build");
}

static void a_shared_file_is_named_from_the_debug_file(void **state G_GNUC_UNUSED)
{
    assert_read("", DWZ_5 SEPARATE "mkdir far; mv debug shared far; ln -s far/debug debug");
}

static void a_debug_file_is_found_by_build_id(void **state G_GNUC_UNUSED)
{
    g_autoptr(Module) libc = open_library("libc.so.6");

    /* libc6-dbg has it; the function is local to libc. */
    assert_string_equal(symbols_name(libc, address_of(libc, "start_thread")), "start_thread");
}

static void no_named_file_can_hang_the_reader(void **state G_GNUC_UNUSED)
{
    assert_lost("", SEPARATE "rm debug; mkfifo debug", NULL);
    assert_lost("", SEPARATE "ln -sf /dev/zero debug", NULL);
    assert_lost("", DWZ "rm shared; mkfifo shared", "shared is missing");
    assert_lost("", DWZ_5 "rm shared; mkfifo shared", "shared is missing");
    main_frame("-gsplit-dwarf", "for file in *.dwo; do rm $file; mkfifo $file; done",
               ".dwo is missing");
}

static void damaged_dwarf_is_pointed_out(void **state G_GNUC_UNUSED)
{
    assert_lost("",
                "objcopy --dump-section .debug_line_str=text program; printf x >>text;"
                "objcopy --update-section .debug_line_str=text program",
                "DWARF is damaged");
    assert_lost("", DAMAGE(".debug_info", 4, "\\11"), "damaged");
    assert_lost("", DWZ_5 DAMAGE(".debug_sup", 10, "\\177"), "link to dwz's shared file");
    assert_int_equal(main_frame("", DAMAGE(".debug_line", 4, "\\11"), "table of lines").line, 0);
}

/* The header of a compressed section has the method at 0 and the size at 8. The data is at 24. */
static void compressed_dwarf_is_not_taken_at_its_word(void **state G_GNUC_UNUSED)
{
    assert_lost("", ZSTD DAMAGE(".debug_info", 0, "\\7"), "compressed in an unknown way");
    assert_lost("", ZSTD DAMAGE(".debug_info", 8, "\\1\\0"), ".debug_info is damaged");
    assert_lost("", ZSTD DAMAGE(".debug_info", 10, "\\1"), ".debug_info is damaged");
    assert_lost("", ZSTD DAMAGE(".debug_info", 12, "\\1"), "more than 1 GiB");
    assert_lost("", ZSTD DAMAGE(".debug_info", 24, "x"), ".debug_info is damaged");
}

static void embedded_symbols_name_a_stripped_file(void **state G_GNUC_UNUSED)
{
    const char *damaged = ".gnu_debugdata is damaged";

    assert_string_equal(main_frame("", MINI EMBED, NULL).function, "main");
    assert_string_not_equal(main_frame("", MINI "truncate -s 200 mini.xz;" EMBED, damaged).function,
                            "main");
    main_frame("", "echo text | xz >mini.xz;" EMBED, damaged);
    main_frame("", "(cat program; head -c 129M /dev/zero) | xz -0 >mini.xz;" EMBED,
               "more than 128 MiB");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_debug_file_must_belong_to_the_program),
        SCRATCH_TEST(a_shared_file_is_named_from_the_debug_file),
        cmocka_unit_test(a_debug_file_is_found_by_build_id),
        SCRATCH_TEST(no_named_file_can_hang_the_reader),
        SCRATCH_TEST(damaged_dwarf_is_pointed_out),
        SCRATCH_TEST(compressed_dwarf_is_not_taken_at_its_word),
        SCRATCH_TEST(embedded_symbols_name_a_stripped_file),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
