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
