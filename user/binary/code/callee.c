#include "binary/code/callee.h"

#include "binary/code/arguments.h"
#include "binary/elf/imports.h"
#include "binary/module_private.h"

static struct callee imported(const struct import *import)
{
    if (!import)
        return (struct callee){.indirect = true};
    return (struct callee){.name = import->name, .address = import->definition};
}

struct callee callee_at(struct module *module, uint64_t target)
{
    const struct import *import = import_of_stub(module, target);

    if (import)
        return imported(import);

    const struct symbol *symbol = module_function_symbol(module, target);
    return (struct callee){
        .name = symbol ? module_plain_name(module, symbol) : NULL,
        .address = target,
    };
}

struct callee callee_of(struct module *module, const struct code *code, uint32_t index)
{
    const struct instruction *instruction = code_instruction(code, index);

    if (instruction->through_slot)
        return imported(import_in_slot(module, instruction->target));
    if (!instruction->target) {
        /* With -fno-plt, a loop may load the import's slot once. */
        uint64_t slot = decode_target_slot(module, code, index);

        return imported(slot ? import_in_slot(module, slot) : NULL);
    }
    return callee_at(module, instruction->target);
}

bool leaves_function(const struct code *code, uint32_t index)
{
    const struct instruction *instruction = code_instruction(code, index);

    return instruction->flow == FLOW_CALL ||
           ((instruction->flow == FLOW_JUMP || instruction->flow == FLOW_BRANCH) &&
            !range_holds(&code->range, instruction->target));
}

static void add_stubs(struct module *module, callee_filter *is_wanted, GArray *targets)
{
    GArray *sections = imports_stub_sections(module);

    for (size_t i = 0; i < sections->len; i++) {
        const struct range *section = &g_array_index(sections, struct range, i);

        for (uint64_t stub = section->start; stub < section->end; stub += ARCH_STUB_ALIGNMENT) {
            const struct import *import = import_of_stub(module, stub);

            if (import && is_wanted(import->name))
                g_array_append_val(targets, stub);
        }
    }
}

GArray *callee_addresses(struct module *module, callee_filter *is_wanted, bool *has_slot)
{
    GArray *targets = g_array_new(false, false, sizeof(uint64_t));
    GArray *imports = imports_all(module);
    const struct elf_symbols *symbols = module_symbols(module);
    bool imports_any = false;

    for (size_t i = 0; i < imports->len; i++) {
        const struct import *import = &g_array_index(imports, struct import, i);

        if (!is_wanted(import->name))
            continue;
        imports_any = true;
        *has_slot |= !import->is_for_stub;
        if (!import->is_for_stub)
            g_array_append_val(targets, import->slot);
    }
    if (imports_any)
        add_stubs(module, is_wanted, targets);
    for (size_t i = 0; symbols->may_name_runtime && i < symbols->functions->len; i++) {
        const struct symbol *symbol = &g_array_index(symbols->functions, struct symbol, i);

        if (is_wanted(symbol->name))
            g_array_append_val(targets, symbol->range.start);
    }
    return targets;
}
