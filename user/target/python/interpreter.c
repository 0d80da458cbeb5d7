#include "target/python/interpreter.h"

#include <string.h>

#include "binary/code/code.h"
#include "binary/symbols/symbols.h"
#include "target/python/python_names.h"

#define VERSION(minor) (3U << 24 | (minor) << 16)

/* From 3.13 on, _PyRuntime starts with offsets for debuggers. These are among them. */
#define DEBUG_FREE_THREADED 16
#define DEBUG_INTERPRETERS 40
#define DEBUG_FIRST_THREAD 72

/* In the order of struct python_layout, from each version's headers. */
/* clang-format off */
static const struct python_layout layouts[] = {
    {10, 40, 352,  8,   176, 24,   104, 24, 32, 96,  0,   40, 104, 112, 120,   0, {0}},
    {11, 48, 360, 16,   152, 56,    72, 48, 32, 56, 68,   72, 112, 128, 136, 184, {0}},
    {12, 48, 384, 72,   136, 56,    72,  8,  0, 56, 70,   68, 112, 128, 136, 192, {0}},
    {13,  0,  16,  0,   152, 72,    72,  8,  0, 56, 70,   68, 112, 128, 136, 200, {0}},
    {14,  0,  16,  0,   152, 72,    80,  8,  0, 56, 74,   68, 112, 128, 136, 208, {0}},
};
/* clang-format on */

static uint64_t word_in_file(struct module *module, uint64_t address)
{
    uint64_t word = 0;
    size_t size = sizeof(word);
    const uint8_t *bytes = module_bytes(module, address, &size);

    if (bytes)
        memcpy(&word, bytes, size);
    return word;
}

static uint32_t version_of(struct module *module)
{
    uint64_t address = module_find_export(module, "Py_Version");

    if (address)
        return word_in_file(module, address);
    return module_find_export(module, "Py_NewRef") ? VERSION(10) : 0;
}

/* The runtime's and the interpreter's records grow even within a version. */
static bool take_debug_offsets(struct python_layout *layout, struct module *module,
                               uint64_t runtime)
{
    layout->main_interpreter = word_in_file(module, runtime + DEBUG_INTERPRETERS) + sizeof(runtime);
    layout->first_thread = word_in_file(module, runtime + DEBUG_FIRST_THREAD);
    return layout->first_thread && !word_in_file(module, runtime + DEBUG_FREE_THREADED);
}

static bool is_in_loop(const struct python *python, uint64_t address)
{
    for (size_t i = 0; i < MOST_LOOP_PARTS; i++) {
        if (range_holds(&python->loop_parts[i], address))
            return true;
    }
    return false;
}

/* The compiler moves its rare paths elsewhere, and a stripped file has no name for them. */
static void find_loop_parts(struct python *python, uint64_t entry)
{
    struct code *code = code_decode_function(python->module, entry);
    size_t count = 1;

    if (!code)
        return;
    python->loop_parts[0] = code->range;
    for (guint i = 0; i < code->instructions->len && count < MOST_LOOP_PARTS; i++) {
        const struct instruction *instruction = code_instruction(code, i);
        struct range *part = &python->loop_parts[count];

        if (instruction->flow == FLOW_BRANCH && !is_in_loop(python, instruction->target))
            count += module_function(python->module, instruction->target, &part->start, &part->end);
    }
    code_free(code);
}

struct python *python_find(const struct mapping *mapping)
{
    struct module *module = mapping->module;
    uint64_t loop = module ? module_find_export(module, "_PyEval_EvalFrameDefault") : 0;

    if (!loop || !range_holds(&(struct range){mapping->start, mapping->end}, mapping->bias + loop))
        return NULL;

    struct python *python = g_new(struct python, 1);
    uint64_t runtime = module_find_export(module, "_PyRuntime");

    *python = (struct python){.module = module, .version = version_of(module)};
    for (size_t i = 0; runtime && i < G_N_ELEMENTS(layouts); i++) {
        struct python_layout layout = layouts[i];

        if (python->version >> 16 != VERSION(layout.minor) >> 16 ||
            (!layout.first_thread && !take_debug_offsets(&layout, module, runtime)))
            continue;
        python->target =
            (struct python_target){mapping->bias + runtime, mapping->start, mapping->end, layout};
        find_loop_parts(python, loop);
        /* Its frames are hidden, and reading their DWARF would keep Python's own names waiting. */
        if (strstr(module_name(module), "python"))
            module_forgo_debug_info(module);
    }
    return python;
}

struct python *python_copy(const struct python *python)
{
    struct python *copy = g_memdup2(python, sizeof(*python));

    if (copy)
        copy->names = NULL;
    return copy;
}

void python_free(struct python *python)
{
    if (python)
        python_names_free(python->names);
    g_free(python);
}

bool python_evaluates_at(const struct python *python, struct code_location location)
{
    return location.module == python->module &&
           is_in_loop(python, location.address - !location.interrupted);
}

bool python_owns(const struct python *python, struct code_location location)
{
    if (location.module != python->module)
        return false;
    if (strstr(module_name(python->module), "python") || python_evaluates_at(python, location))
        return true;

    const char *name = symbols_name(python->module, location.address - !location.interrupted);
    return name && g_str_has_prefix(name + (*name == '_'), "Py");
}
