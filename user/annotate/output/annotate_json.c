#include "annotate/output/annotate.h"

#include <math.h>

#include "print/json.h"
#include "query/sharing.h"

static uint64_t self_ns_of(const struct listed_instruction *listed)
{
    return listed->inlined ? 0 : listed->work_ns;
}

static json_t *json_line_number(const struct profile *profile, uint32_t frame)
{
    uint32_t line = profile_frame(profile, frame)->line;

    return line ? json_integer(line) : json_null();
}

static int most_self_time_first(const void *left, const void *right)
{
    return largest_first(((const struct annotated_line *)left)->self_ns,
                         ((const struct annotated_line *)right)->self_ns);
}

static json_t *json_lines(const struct annotation *annotation)
{
    const struct profile *profile = annotation->profile;
    g_autoptr(GArray) lines = g_array_copy(annotation->lines);
    json_t *array = json_array();

    g_array_sort(lines, most_self_time_first);
    for (guint i = 0; i < lines->len; i++) {
        const struct annotated_line *line = &g_array_index(lines, struct annotated_line, i);

        json_array_append_new(
            array,
            json_pack("{so so so so}", "file",
                      json_profile_string(profile, profile_frame(profile, line->place)->file),
                      "line", json_line_number(profile, line->place), "seconds",
                      json_seconds(line->self_ns), "inlined_s", json_seconds(line->inlined_ns)));
    }
    return array;
}

static int hottest_instruction_first(const void *left, const void *right)
{
    const struct listed_instruction *a = *(const struct listed_instruction *const *)left;
    const struct listed_instruction *b = *(const struct listed_instruction *const *)right;

    return largest_first(self_ns_of(a), self_ns_of(b)) ?: largest_first(a->work_ns, b->work_ns);
}

static json_t *json_instruction(const struct profile *profile,
                                const struct listed_instruction *listed)
{
    return json_pack("{so ss so so so so so so sb sb}", "address",
                     json_address(listed->code.range.start), "text", listed->disassembly.text,
                     "seconds", json_seconds(self_ns_of(listed)), "inlined_s",
                     json_seconds(listed->work_ns - self_ns_of(listed)), "caused_s",
                     json_seconds(listed->caused_ns), "inlined",
                     listed->inlined ? json_place(profile, listed->inlined) : json_null(), "line",
                     json_line_number(profile, listed->place), "reference",
                     json_profile_string(profile, listed->reference), "hot_path",
                     listed->on_hot_path, "cold_part", listed->is_cold);
}

static json_t *json_instructions(const struct annotation *annotation)
{
    g_autoptr(GPtrArray) sorted = g_ptr_array_new();
    json_t *array = json_array();

    for (guint i = 0; i < annotation->listings->len; i++) {
        const struct code_listing *listing = annotation->listings->pdata[i];

        for (guint at = 0; at < listing->instructions->len; at++) {
            if (listing_at(listing, at)->place)
                g_ptr_array_add(sorted, listing_at(listing, at));
        }
    }
    g_ptr_array_sort(sorted, hottest_instruction_first);
    for (guint i = 0; i < sorted->len; i++)
        json_array_append_new(array, json_instruction(annotation->profile, sorted->pdata[i]));
    return array;
}

static json_t *json_span(struct range range, uint64_t ns)
{
    return json_pack("{so so so}", "start", json_address(range.start), "end",
                     json_address(range.end), "seconds", json_seconds(ns));
}

static json_t *json_blocks(GArray *blocks)
{
    json_t *array = json_array();

    for (guint i = 0; i < blocks->len; i++)
        json_array_append_new(
            array, json_span(path_block_at(blocks, i)->range, path_block_at(blocks, i)->work_ns));
    return array;
}

static json_t *json_path(const struct hot_path *path)
{
    json_t *object = json_span(path->range, path->work_ns);

    json_object_update_new(object,
                           json_pack("{so ss? ss? ss si so so}", "cycles_per_iteration",
                                     json_known_real(path->cycles ? path->cycles : NAN),
                                     "bottleneck", path->bottleneck, "cpu", path->modelled_cpu,
                                     "kind", path->is_loop ? "loop" : "path", "vector_bits",
                                     (int)path->vector_bits, "blocks", json_blocks(path->blocks),
                                     "side_blocks", json_blocks(path->side_blocks)));
    return object;
}

static json_t *json_use(const struct profile *profile, const struct line_use *use)
{
    json_t *object = json_place_seconds(profile, use->place, use->work_ns);
    json_t *tids = json_array();

    for (guint i = 0; i < use->threads->len; i++) {
        uint32_t thread = g_array_index(use->threads, uint32_t, i);

        json_array_append_new(tids, json_integer(profile_thread(profile, thread)->tid));
    }
    json_object_update_new(object, json_pack("{so si si sb so}", "name",
                                             json_profile_string(profile, use->name), "offset",
                                             (int)use->offset, "size", (int)use->size, "writes",
                                             use->writes, "tids", tids));
    return object;
}

static int hottest_use_first(const void *left, const void *right)
{
    return largest_first(((const struct line_use *)left)->work_ns,
                         ((const struct line_use *)right)->work_ns);
}

static json_t *json_shared_line(const struct profile *profile, const struct shared_line *line)
{
    g_autoptr(GArray) uses = g_array_new(false, false, sizeof(struct line_use));
    json_t *object = json_place_seconds(profile, line->place, line->work_ns);
    json_t *accesses = json_array();

    g_array_sort(g_array_append_vals(uses, line->uses->data, line->uses->len), hottest_use_first);
    for (guint i = 0; i < uses->len; i++)
        json_array_append_new(accesses,
                              json_use(profile, &g_array_index(uses, struct line_use, i)));
    json_object_update_new(
        object, json_pack("{ss? so ss si si so}", "name", line->name, "address",
                          json_address(line->address), "kind", line->is_true ? "true" : "false",
                          "threads", (int)line->threads, "pid",
                          (int)profile_process(profile, line->process)->pid, "accesses", accesses));
    return object;
}

json_t *annotate_json(const struct annotation *annotation, GArray *sharing)
{
    json_t *document = json_place(annotation->profile, annotation->subject);
    json_t *loops = json_array();
    json_t *shared = json_array();

    for (guint i = 0; i < annotation->paths->len; i++)
        json_array_append_new(loops, json_path(hot_path_at(annotation->paths, i)));
    for (guint i = 0; i < sharing->len; i++)
        json_array_append_new(shared,
                              json_shared_line(annotation->profile, shared_line_at(sharing, i)));
    json_object_update_new(
        document, json_pack("{si so so so so so so so}", "schema", 1, "self_s",
                            json_seconds(annotation->self_ns + annotation->unlisted_ns),
                            "inlined_s", json_seconds(annotation->inlined_ns), "unlisted_s",
                            json_seconds(annotation->unlisted_ns), "lines", json_lines(annotation),
                            "instructions", json_instructions(annotation), "loops", loops,
                            "sharing", shared));
    return document;
}
