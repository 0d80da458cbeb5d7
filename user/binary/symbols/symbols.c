#include "binary/symbols/symbols.h"

#include "binary/code/bodies.h"

static struct source_frame frame_of_function(struct source_function function)
{
    return (struct source_frame){
        .function = function.name,
        .file = function.declaration.file,
        .function_line = function.declaration.line,
    };
}

static struct source_frame frame_of_body(const struct body *body)
{
    return (struct source_frame){
        .function = body->function,
        .file = body->file,
        .function_line = body->function_line,
        .body = body,
    };
}

/* A line of another file, such as one included in the middle of the function, would mislead. */
static void set_line(struct source_frame *frame, struct source_line line)
{
    if (!frame->file)
        frame->file = line.file;
    frame->line = frame->file == line.file ? line.line : 0;
}

static bool continues_body(struct module *module, Dwarf_Die *caller, Dwarf_Die *call)
{
    enum outlining outer = source_outlining(module, caller);
    enum outlining inner = source_outlining(module, call);

    return (outer == OUTLINED_BODY && inner == OUTLINED_INNER) ||
           (outer == OUTLINED_TASK_ENTRY && inner == OUTLINED_BODY);
}

static struct source_frame inlined_frame(struct module *module, const struct source_frame *caller,
                                         Dwarf_Die *call)
{
    struct source_function around = {caller->function, {caller->file, caller->function_line}};
    struct source_frame frame = source_outlining(module, call)
                                    ? frame_of_body(body_of_inlined_call(module, call, around))
                                    : frame_of_function(source_function_of_die(module, call));

    frame.inlined = true;
    return frame;
}

static size_t resolve_outermost_first(struct module *module, uint64_t address,
                                      struct source_frame *frames)
{
    struct debug_info *info = source_debug_info(module, address);
    Dwarf_Die calls[MAX_INLINE_DEPTH];
    size_t call_count = source_calls_at(module, address, calls);
    uint64_t entry =
        call_count ? source_entry_of_die(module, calls) : source_function_entry(module, address);
    const struct body *body = body_of_function(module, entry);
    struct source_frame *last = frames;

    if (body)
        *last = frame_of_body(body);
    else if (call_count)
        *last = frame_of_function(source_function_of_die(module, calls));
    else
        *last = frame_of_function(source_function_at(module, address));
    for (size_t i = 1; i < call_count; i++) {
        if (continues_body(module, &calls[i - 1], &calls[i]))
            continue;
        set_line(last, source_call_site(module, &calls[i]));
        last[1] = inlined_frame(module, last, &calls[i]);
        last++;
    }
    if (info)
        set_line(last, debug_info_line(info, address));
    return last + 1 - frames;
}

size_t symbols_resolve(struct module *module, uint64_t address, struct source_frame *frames,
                       size_t max)
{
    struct source_frame all[MAX_INLINE_DEPTH];
    size_t count = resolve_outermost_first(module, address, all);

    count = MIN(count, max);
    for (size_t i = 0; i < count; i++)
        frames[i] = all[count - 1 - i];
    return count;
}

const char *symbols_name(struct module *module, uint64_t address)
{
    const struct symbol *symbol = module_function_symbol(module, address)
                                      ?: ranges_find(module_symbols(module)->variables, address);

    return symbol ? module_plain_name(module, symbol) : NULL;
}
