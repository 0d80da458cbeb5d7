#include "binary/code/function_parts.h"

#include "binary/code/bodies.h"
#include "binary/code/callee.h"
#include "binary/elf/imports.h"
#include "binary/symbols/names.h"

bool function_bounds(struct module *module, uint64_t address, struct range *part)
{
    return module_function(module, source_function_entry(module, address), &part->start,
                           &part->end);
}

/* By its jumps, as a search by name would read all the names of a large library. */
bool function_cold_part(struct module *module, uint64_t entry, struct range *part)
{
    const struct symbol *symbol = module_function_symbol(module, entry);
    const struct code *code = symbol ? code_of_function(module, entry) : NULL;

    for (uint32_t i = 0; code && i < code->instructions->len; i++) {
        const struct instruction *jump = code_instruction(code, i);
        const struct symbol *cold = jump->flow != FLOW_CALL && leaves_function(code, i)
                                        ? module_function_symbol(module, jump->target)
                                        : NULL;

        if (cold && g_str_has_suffix(cold->name, ".cold") &&
            g_str_has_prefix(cold->name, symbol->name)) {
            *part = cold->range;
            return true;
        }
    }
    return false;
}

bool function_starts_row(struct module *module, uint64_t address)
{
    struct debug_info *info = source_debug_info(module, address);

    return info && debug_info_starts_row(info, address);
}

static char *name_of_code(struct module *module, uint64_t address)
{
    const struct body *body = body_of_function(module, address);

    if (body)
        return g_strdup_printf("%s [%s]", body->function,
                               body->kind == BODY_TASK ? "task" : "parallel");
    return source_name_at(module, address);
}

static char *name_of_data(struct module *module, uint64_t address)
{
    const struct import *import = import_in_slot(module, address);
    const struct symbol *variable = ranges_find(module_symbols(module)->variables, address);
    const struct symbol *function = module_function_symbol(module, address);

    if (import && import->name)
        return name_in_source(import->name);
    if (variable)
        return name_of_variable(variable->name);
    return function && function->range.start == address ? name_of_code(module, address) : NULL;
}

char *function_reference(struct module *module, const struct code *code, uint32_t index)
{
    uint64_t data = code_instruction(code, index)->data;

    if (leaves_function(code, index)) {
        struct callee callee = callee_of(module, code, index);

        if (callee.address)
            return name_of_code(module, callee.address);
        return callee.name ? name_in_source(callee.name) : NULL;
    }
    return data ? name_of_data(module, data) : NULL;
}
