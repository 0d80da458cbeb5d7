#include "record/pipeline/code_keeper.h"

#include "binary/code/function_parts.h"
#include "openmp/stack/classify.h"
#include "profile/hot_code.h"
#include "record/pipeline/source_sums.h"

/* Describing code takes time, which a running target may miss: only the clearly hot is kept early.
 */
#define EARLY_SHARE 0.05
#define EARLY_SAMPLES 20
#define FINAL_SHARE 0.001
#define MAX_KEPT_BYTES (1 << 20)
/* While less than this is kept, a single sample is enough. */
#define AMPLE_BYTES (32 << 10)

/* The part with the entry, and the cold one. */
#define PART_COUNT 2

struct function {
    struct module *module;
    struct range parts[PART_COUNT];
    uint32_t part_ids[PART_COUNT]; /* 0 until it is kept */
    uint64_t samples;
};

struct sampled_point {
    const struct code_point *point;
    struct function *function; /* NULL if its bounds are not known */
    uint64_t unstored_samples;
};

struct code_keeper {
    struct code_points *points;
    struct profile *profile;
    GHashTable *functions; /* a set of struct function, by module and entry */
    GPtrArray *unkept;
    GHashTable *sampled; /* struct code_point -> struct sampled_point */
    GPtrArray *unstored;
    GHashTable *seen_files; /* string ids */
    uint64_t samples;
    size_t kept_bytes;
};

static guint hash_function(const void *data)
{
    const struct function *function = data;

    return g_direct_hash(function->module) ^ (guint)function->parts[0].start;
}

static gboolean is_same_function(const void *left, const void *right)
{
    const struct function *a = left;
    const struct function *b = right;

    return a->module == b->module && a->parts[0].start == b->parts[0].start;
}

struct code_keeper *code_keeper_new(struct code_points *points)
{
    struct code_keeper *keeper = g_new0(struct code_keeper, 1);

    keeper->points = points;
    keeper->profile = code_points_profile(points);
    keeper->functions = g_hash_table_new_full(hash_function, is_same_function, g_free, NULL);
    keeper->unkept = g_ptr_array_new();
    keeper->sampled = g_hash_table_new_full(NULL, NULL, NULL, g_free);
    keeper->unstored = g_ptr_array_new();
    keeper->seen_files = g_hash_table_new(NULL, NULL);
    return keeper;
}

void code_keeper_free(struct code_keeper *keeper)
{
    if (!keeper)
        return;
    g_hash_table_unref(keeper->functions);
    g_ptr_array_unref(keeper->unkept);
    g_hash_table_unref(keeper->sampled);
    g_ptr_array_unref(keeper->unstored);
    g_hash_table_unref(keeper->seen_files);
    g_free(keeper);
}

static uint64_t address_inside(const struct code_point *point)
{
    return point->location.address - !point->location.interrupted;
}

static struct function *function_of(struct code_keeper *keeper, const struct code_point *point)
{
    struct function wanted = {.module = point->location.module};

    if (!function_bounds(wanted.module, address_inside(point), &wanted.parts[0]))
        return NULL;
    struct function *function = g_hash_table_lookup(keeper->functions, &wanted);
    if (!function) {
        function = g_memdup2(&wanted, sizeof(wanted));
        g_hash_table_add(keeper->functions, function);
        g_ptr_array_add(keeper->unkept, function);
    }
    return function;
}

/* The report gives self time to the innermost frame that is not hidden, and so does this. */
static const struct code_point *charged_point(struct code_keeper *keeper, uint32_t stack,
                                              const struct code_stack *code)
{
    const struct profile *profile = keeper->profile;

    while (stack && profile_frame(profile, profile_stack(profile, stack)->frame)->hidden)
        stack = profile_stack(profile, stack)->parent;
    uint32_t frame = profile_stack(profile, stack)->frame;
    if (profile_frame(profile, frame)->origin == ORIGIN_KERNEL)
        return NULL;
    for (uint32_t i = 0; i < code->depth; i++) {
        const struct code_point *point = code_point_at(keeper->points, code->frames[i]);

        if (point->location.module && point->frames[point->frame_count - 1] == frame)
            return point;
    }
    return NULL;
}

static struct sampled_point *sampled_point(struct code_keeper *keeper,
                                           const struct code_point *point)
{
    if (!point)
        return NULL;
    struct sampled_point *sampled = g_hash_table_lookup(keeper->sampled, point);
    if (!sampled) {
        sampled = g_new(struct sampled_point, 1);
        *sampled = (struct sampled_point){point, function_of(keeper, point), 0};
        g_hash_table_insert(keeper->sampled, (void *)point, sampled);
    }
    return sampled->function ? sampled : NULL;
}

void code_keeper_add(struct code_keeper *keeper, const struct thread_view *view,
                     const struct code_stack *stack)
{
    struct classified_stack *known = view->state == STATE_WORK ? classified_stack_of(stack) : NULL;

    if (!known)
        return;
    if (known->charged.stack != view->stack) {
        known->charged.stack = view->stack;
        known->charged.point = sampled_point(keeper, charged_point(keeper, view->stack, stack));
    }

    struct sampled_point *sampled = known->charged.point;
    if (!sampled)
        return;
    if (!sampled->unstored_samples++)
        g_ptr_array_add(keeper->unstored, sampled);
    sampled->function->samples++;
    keeper->samples++;
}

static void mark_part(struct code_keeper *keeper, struct module *module, const struct code *code,
                      uint32_t part)
{
    uint32_t last_stack = 0;

    for (uint32_t i = 0; i < code->instructions->len; i++) {
        uint64_t address = code_instruction(code, i)->range.start;
        g_autofree char *reference = function_reference(module, code, i);
        struct code_mark mark = {
            .part = part,
            .offset = address - code->range.start,
            .stack = !i || function_starts_row(module, address)
                         ? code_points_source_stack(keeper->points, module, address)
                         : last_stack,
            .reference = profile_intern_string(keeper->profile, reference),
        };

        if (mark.stack != last_stack || mark.reference)
            profile_add_code_mark(keeper->profile, &mark);
        last_stack = mark.stack;
    }
}

static uint32_t keep_part(struct code_keeper *keeper, struct module *module, struct range range,
                          uint32_t entry_part)
{
    size_t size = range.end - range.start;
    const uint8_t *bytes =
        size <= MAX_CODE_PART_SIZE ? module_bytes(module, range.start, &size) : NULL;

    if (!bytes || !size)
        return 0;
    g_autoptr(GBytes) copy = g_bytes_new(bytes, size);
    struct code_part part = {
        .module = profile_intern_string(keeper->profile, module_name(module)),
        .entry_part = entry_part,
        .address = range.start,
        .bytes = copy,
    };
    uint32_t id = profile_add_code_part(keeper->profile, &part);
    struct code *code = code_decode(bytes, size, range.start);
    mark_part(keeper, module, code, id);
    code_free(code);
    keeper->kept_bytes += size;
    return id;
}

static void keep(struct code_keeper *keeper, struct function *function)
{
    function->part_ids[0] = keep_part(keeper, function->module, function->parts[0], 0);
    if (function->part_ids[0] &&
        function_cold_part(function->module, function->parts[0].start, &function->parts[1]))
        function->part_ids[1] =
            keep_part(keeper, function->module, function->parts[1], function->part_ids[0]);
}

static bool is_worth_keeping(const struct code_keeper *keeper, const struct function *function,
                             bool is_last)
{
    double share = (double)function->samples / (double)keeper->samples;
    size_t bytes_after = keeper->kept_bytes + (function->parts[0].end - function->parts[0].start);

    if (bytes_after > MAX_KEPT_BYTES)
        return false;
    if (is_last)
        return share >= FINAL_SHARE || bytes_after <= AMPLE_BYTES;
    return share >= EARLY_SHARE && function->samples >= EARLY_SAMPLES;
}

static int hottest_first(const void *left, const void *right)
{
    uint64_t a = (*(struct function *const *)left)->samples;
    uint64_t b = (*(struct function *const *)right)->samples;

    return (a < b) - (a > b);
}

static bool store_samples(struct code_keeper *keeper, struct sampled_point *sampled)
{
    struct profile *profile = keeper->profile;
    const struct function *function = sampled->function;
    uint64_t address = address_inside(sampled->point);
    size_t part = !range_holds(&function->parts[0], address);
    uint32_t id = function->part_ids[part];

    if (!id || address - function->parts[part].start >=
                   g_bytes_get_size(profile_code_part(profile, id)->bytes))
        return false;
    profile_add_code_mark(
        profile,
        &(struct code_mark){
            .part = id,
            .offset = address - function->parts[part].start,
            .stack = code_points_append(keeper->points, 0, sampled->point),
            .work_ns = sampled->unstored_samples * recording_period_ns(&profile->recording),
        });
    sampled->unstored_samples = 0;
    source_sums_add_point(profile, keeper->seen_files, sampled->point);
    return true;
}

void code_keeper_update(struct code_keeper *keeper, bool is_last)
{
    if (is_last)
        g_ptr_array_sort(keeper->unkept, hottest_first);
    for (guint i = 0; i < keeper->unkept->len;) {
        if (is_worth_keeping(keeper, keeper->unkept->pdata[i], is_last))
            keep(keeper, g_ptr_array_steal_index(keeper->unkept, i));
        else
            i++;
    }
    for (guint i = keeper->unstored->len; i--;) {
        if (store_samples(keeper, keeper->unstored->pdata[i]))
            g_ptr_array_remove_index_fast(keeper->unstored, i);
    }
    if (is_last)
        source_sums_add_all(keeper->points, keeper->seen_files);
}
