#include "print/json.h"

#include <inttypes.h>
#include <math.h>

#include "query/constructs.h"

/* Enough for whole nanoseconds in ten days, and too few to show binary fractions. */
#define SIGNIFICANT_DIGITS 15

json_t *json_seconds(uint64_t ns)
{
    return json_real((double)ns / NS_PER_SECOND);
}

json_t *json_real_seconds(double ns)
{
    return isfinite(ns) ? json_real(round(ns) / NS_PER_SECOND) : json_null();
}

json_t *json_known_integer(int64_t number)
{
    return number < 0 ? json_null() : json_integer(number);
}

json_t *json_known_real(double number)
{
    return isfinite(number) ? json_real(number) : json_null();
}

json_t *json_address(uint64_t address)
{
    return address ? json_sprintf("0x%" PRIx64, address) : json_null();
}

json_t *json_profile_string(const struct profile *profile, uint32_t id)
{
    return id ? json_string(profile_string(profile, id)) : json_null();
}

json_t *json_place(const struct profile *profile, uint32_t frame)
{
    const struct frame *place = profile_frame(profile, frame);
    json_t *object = json_object();

    json_object_set_new(object, "function", json_profile_string(profile, place->function));
    json_object_set_new(object, "file", json_profile_string(profile, place->file));
    json_object_set_new(object, "line", place->line ? json_integer(place->line) : json_null());
    return object;
}

json_t *json_place_seconds(const struct profile *profile, uint32_t frame, uint64_t ns)
{
    json_t *object = json_place(profile, frame);

    json_object_set_new(object, "seconds", json_seconds(ns));
    return object;
}

json_t *json_construct(const struct profile *profile, uint32_t frame)
{
    const struct frame *construct = profile_frame(profile, frame);
    json_t *object = json_place(profile, frame);

    json_object_update_new(
        object, json_pack("{ss ss? so so}", "kind", construct_kind_name(construct), "schedule",
                          construct_schedule_name(construct), "chunk",
                          construct->chunk ? json_integer(construct->chunk) : json_null(),
                          "address", json_address(construct->address)));
    return object;
}

json_t *json_ending(struct ending ending)
{
    if (ending.kind == ENDING_UNKNOWN)
        return json_null();
    return ending.kind == ENDING_EXIT ? json_pack("{si sn}", "status", ending.code, "signal")
                                      : json_pack("{sn si}", "status", "signal", ending.code);
}

json_t *json_stop_cause(enum stop_cause cause)
{
    static const char *const names[STOP_CAUSE_COUNT] = {NULL, "exit", "duration", "signal"};

    return json_pack("s?", names[cause]);
}

json_t *json_states(const struct states *states)
{
    json_t *object = json_object();

    for (int state = 0; state < STATE_COUNT; state++)
        json_object_set_new(object, state_name(state), json_seconds(states->ns[state]));
    return object;
}

void json_print(json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_INDENT(2) | JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    fputc('\n', out);
    json_decref(document);
}

void json_print_inline(json_t *value, FILE *out)
{
    json_dumpf(value, out, JSON_REAL_PRECISION(SIGNIFICANT_DIGITS));
    json_decref(value);
}
