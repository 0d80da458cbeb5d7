#include "binaries.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <cmocka.h>

#include "binary/code/code.h"
#include "binary/module_private.h"

/* Tests start at the top of the checkout, and then leave it. */
__attribute__((constructor)) static void find_programs(void)
{
    g_autofree char *programs = g_canonicalize_filename("tests/programs/binary", NULL);

    g_setenv("PROGRAMS", programs, true);
}

static char *output_of(const char *command)
{
    const char *arguments[] = {"/bin/sh", "-ec", command, NULL};
    g_autofree char *complaint = NULL;
    char *output = NULL;
    int status = -1;

    g_spawn_sync(NULL, (char **)arguments, NULL, 0, NULL, NULL, &output, &complaint, &status, NULL);
    if (status)
        fail_msg("%s\n%s", command, complaint);
    return output;
}

void shell(const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *command = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    g_free(output_of(command));
}

struct module *open_module(const char *path)
{
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    struct file_view *view = file_view_of_process(getpid());
    struct module *module = module_open(open_regular_file(absolute), absolute, view, NULL);

    file_view_unref(view);
    if (!module)
        fail_msg("cannot open %s", path);
    return module;
}

struct module *open_library(const char *name)
{
    g_autofree char *command = g_strdup_printf("realpath \"$(gcc -print-file-name=%s)\"", name);
    g_autofree char *path = output_of(command);

    return open_module(g_strchomp(path));
}

char **program_lines(const char *source)
{
    g_autofree char *path = g_build_filename(g_getenv("PROGRAMS"), source, NULL);
    g_autofree char *text = NULL;

    assert_true(g_file_get_contents(path, &text, NULL, NULL));
    return g_strsplit(text, "\n", -1);
}

uint32_t program_line(const char *source, const char *text)
{
    g_auto(GStrv) lines = program_lines(source);
    uint32_t found = 0;

    for (uint32_t i = 0; lines[i]; i++) {
        if (!strstr(lines[i], text))
            continue;
        assert_int_equal(found, 0);
        found = i + 1;
    }
    assert_int_not_equal(found, 0);
    return found;
}

uint64_t address_of(struct module *module, const char *symbol)
{
    const struct elf_symbols *table = module_symbols(module);
    const struct symbol *function = elf_symbols_function(table, symbol, NULL);

    if (function)
        return function->range.start;
    for (guint i = 0; i < table->variables->len; i++) {
        const struct symbol *variable = &g_array_index(table->variables, struct symbol, i);

        if (g_str_equal(variable->name, symbol))
            return variable->range.start;
    }
    fail_msg("%s has no symbol %s", module_name(module), symbol);
    return 0;
}

GArray *all_instructions(struct module *module)
{
    g_autoptr(GArray) functions = call_frames_ranges(module_file(module));
    GArray *addresses = g_array_new(false, false, sizeof(uint64_t));

    for (guint i = 0; i < functions->len; i++) {
        const struct range *function = &g_array_index(functions, struct range, i);
        const struct code *code = code_of_function(module, function->start);

        for (guint at = 0; code && at < code->instructions->len; at++)
            g_array_append_vals(addresses, &code_instruction(code, at)->range.start, 1);
    }
    return addresses;
}

GArray *all_calls(struct module *module)
{
    g_autoptr(GArray) addresses = all_instructions(module);
    GArray *calls = g_array_new(false, false, sizeof(struct call));
    struct call call;

    for (guint i = 0; i < addresses->len; i++) {
        if (calls_decode(module, address_at(addresses, i), &call))
            g_array_append_val(calls, call);
    }
    return calls;
}

char *sorted_lines(GHashTable *set)
{
    g_autoptr(GList) lines = g_list_sort(g_hash_table_get_keys(set), (GCompareFunc)strcmp);
    GString *text = g_string_new(NULL);

    for (GList *line = lines; line; line = line->next)
        g_string_append_printf(text, "%s\n", (char *)line->data);
    return g_string_free(text, false);
}
