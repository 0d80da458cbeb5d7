#include "target/python/python_names.h"

#include "base/intern.h"
#include "target/memory.h"
#include "target/python/interpreter.h"
#include "target/python/line_table.h"

#define LONGEST_NAME 1024
#define LARGEST_TABLE_BYTES (1 << 20)
/* A program can compile new code for ever. Beyond these, it is not named. */
#define MOST_INSTRUCTIONS (1 << 19)
#define MOST_BYTES (64 << 20)

/* The start of a str or a bytes. */
struct sized_object {
    uint64_t references;
    uint64_t type;
    uint64_t length;
    uint64_t hash;
    /* A bytes has its contents from here on. */
    unsigned interned : 2, width : 3, is_compact : 1, is_ascii : 1;
};

struct known_code {
    struct python_function function;
    uint32_t frame;
    struct line_table lines;
};

struct python_names {
    struct intern_table *code_keys;
    GPtrArray *codes; /* struct known_code, by its key's id */
    struct intern_table *instruction_keys;
    GArray *instructions; /* struct python_frame, likewise */
    size_t bytes;
};

static const struct python_function unread_function = {.first_line = 1};

static void free_code(void *data)
{
    struct known_code *code = data;

    if (!code)
        return;
    g_free(code->function.name);
    g_free(code->function.file);
    g_free((void *)code->lines.bytes);
    g_free(code);
}

static struct python_names *names_new(void)
{
    struct python_names *names = g_new(struct python_names, 1);

    *names = (struct python_names){
        .code_keys = intern_table_new(2 * sizeof(__u64)),
        .codes = g_ptr_array_new_with_free_func(free_code),
        .instruction_keys = intern_table_new(2 * sizeof(__u64)),
        .instructions = g_array_new(FALSE, TRUE, sizeof(struct python_frame)),
    };
    return names;
}

void python_names_free(struct python_names *names)
{
    if (!names)
        return;
    intern_table_free(names->code_keys);
    g_ptr_array_unref(names->codes);
    intern_table_free(names->instruction_keys);
    g_array_unref(names->instructions);
    g_free(names);
}

static char *read_text(pid_t pid, unsigned minor, uint64_t address)
{
    struct sized_object head;
    uint8_t units[LONGEST_NAME * sizeof(gunichar)];

    if (!memory_read_all(pid, address, &head, sizeof(head)) || !head.is_compact || !head.width ||
        head.width > sizeof(gunichar))
        return NULL;

    size_t length = MIN(head.length, LONGEST_NAME);
    size_t head_bytes = minor < 12 ? (head.is_ascii ? 48 : 72) : (head.is_ascii ? 40 : 56);
    if (!length || !memory_read_all(pid, address + head_bytes, units, length * head.width))
        return NULL;

    GString *text = g_string_new(NULL);
    for (size_t i = 0; i < length; i++) {
        gunichar character = 0;

        memcpy(&character, units + i * head.width, head.width);
        g_string_append_unichar(text, character && g_unichar_validate(character) ? character : '?');
    }
    return g_string_free(text, FALSE);
}

static uint8_t *read_bytes(pid_t pid, uint64_t address, size_t *size)
{
    const size_t head_bytes = offsetof(struct sized_object, hash) + sizeof(uint64_t);
    struct sized_object head;

    if (!memory_read_all(pid, address, &head, head_bytes) || head.length > LARGEST_TABLE_BYTES)
        return NULL;

    g_autofree uint8_t *bytes = g_malloc(head.length);
    if (!memory_read_all(pid, address + head_bytes, bytes, head.length))
        return NULL;
    *size = head.length;
    return g_steal_pointer(&bytes);
}

static bool is_same_code(const struct python_layout *layout, pid_t pid, const __u64 *key,
                         struct python_object *object)
{
    return memory_read_all(pid, key[0], object, PYTHON_CODE_BYTES) &&
           python_check_of(layout, object) == key[1];
}

/* An object that has been freed still points at its names, whose memory may be another's by now. */
static struct known_code *read_code(const struct python_layout *layout, pid_t pid, const __u64 *key)
{
    struct python_object object;

    if (!is_same_code(layout, pid, key, &object))
        return NULL;

    struct known_code *code = g_new0(struct known_code, 1);
    code->function = (struct python_function){
        read_text(pid, layout->minor, python_field(&object, layout->code_name)),
        read_text(pid, layout->minor, python_field(&object, layout->code_file)),
        python_field(&object, layout->code_first_line),
        &code->frame,
    };
    code->lines = (struct line_table){layout->minor, .first_line = code->function.first_line};
    code->lines.bytes =
        read_bytes(pid, python_field(&object, layout->code_lines), &code->lines.size);

    /* Freeing leaves 0 or an address in place of the count of references. */
    bool is_alive = is_same_code(layout, pid, key, &object) && object.words[0] &&
                    (uint32_t)(object.words[0] >> 32 & 0xffff) == 0;
    if (is_alive && code->function.name && code->function.file)
        return code;
    free_code(code);
    return NULL;
}

static const struct known_code *code_at(struct python *python, pid_t pid, const __u64 *words)
{
    struct python_names *names = python->names;
    __u64 key[] = {words[0], words[1] >> 32 << 32};
    uint32_t id = intern(names->code_keys, key);

    if (id >= names->codes->len)
        g_ptr_array_set_size(names->codes, (gint)id + 1);
    if (!names->codes->pdata[id] && names->bytes < MOST_BYTES) {
        struct known_code *code = read_code(&python->target.layout, pid, key);

        names->codes->pdata[id] = code;
        if (code)
            names->bytes +=
                code->lines.size + strlen(code->function.name) + strlen(code->function.file);
    }
    return names->codes->pdata[id];
}

static struct python_frame frame_of(struct python *python, pid_t pid, const __u64 *words)
{
    struct python_names *names = python->names;
    struct python_frame unread = {&unread_function, 0, words[1] & PYTHON_ENTRY};

    if (intern_count(names->instruction_keys) >= MOST_INSTRUCTIONS &&
        !intern_find(names->instruction_keys, words))
        return unread;

    uint32_t id = intern(names->instruction_keys, words);
    g_array_set_size(names->instructions, MAX(names->instructions->len, id + 1));

    struct python_frame *frame = &g_array_index(names->instructions, struct python_frame, id);
    const struct known_code *code = frame->function ? NULL : code_at(python, pid, words);
    if (code)
        *frame = (struct python_frame){
            &code->function,
            code->lines.bytes ? line_table_find(&code->lines, words[1] & PYTHON_OFFSET_MASK) : 0,
            unread.is_entry};
    return frame->function ? *frame : unread;
}

struct python_stack *python_name_frames(struct python *python, pid_t pid, const __u64 *words,
                                        uint32_t count, bool lacks_callers)
{
    uint32_t depth = count / 2;
    struct python_stack *stack = g_malloc(sizeof(*stack) + depth * sizeof(*stack->frames));

    python->names = python->names ?: names_new();
    *stack = (struct python_stack){lacks_callers, .depth = depth};
    for (size_t i = 0; i < depth; i++)
        stack->frames[depth - 1 - i] = frame_of(python, pid, words + 2 * i);
    return stack;
}
