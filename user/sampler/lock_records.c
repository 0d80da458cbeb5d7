#include "sampler/lock_records.h"

#include "arch_cycles.h"
#include "base/clock.h"
#include "sampler/finish_walk.h"

#define CALIBRATION_US 4000
#define CLOCK_READINGS 8
/* The conversion's error must not put a record before the library that made it. */
#define CREATION_SLACK_NS (50 * NS_PER_US)
/* Over a century. It keeps the sums of a scribbled table in range. */
#define MAX_NS 4e18

#define READ_FIELD(table, field, to) \
    shim_table_read(table, offsetof(struct lock_table, field), to, sizeof(*(to)))

uint32_t lock_records_count(struct shim_table *table)
{
    uint32_t taken = 0;

    if (table && table->size >= sizeof(struct lock_table))
        READ_FIELD(table, records_taken, &taken);
    return MIN(taken, TABLE_RECORD_COUNT);
}

struct table_record lock_records_get(struct shim_table *table, uint32_t number)
{
    struct table_record record = {0};

    if (number && number <= lock_records_count(table))
        READ_FIELD(table, records[number], &record);
    return record;
}

uint32_t lock_records_find(struct shim_table *table, uint64_t address)
{
    for (uint32_t probe = 0; lock_records_count(table) && probe < TABLE_MAX_BUCKET_PROBES;
         probe++) {
        uint32_t number = 0;

        if (probe < TABLE_NEAR_PROBES)
            READ_FIELD(table, near_buckets[table_bucket_index(address, probe)], &number);
        else
            READ_FIELD(table, far_buckets[table_bucket_index(address, probe)], &number);
        if (!number || lock_records_get(table, number).address == address)
            return number;
    }
    return 0;
}

uint64_t lock_records_lost_calls(struct shim_table *table)
{
    uint64_t calls = 0;

    if (lock_records_count(table))
        READ_FIELD(table, calls_without_record, &calls);
    return calls;
}

struct instant {
    uint64_t ns;
    uint64_t cycles;
};

/* Of several readings of both clocks, the one that was disturbed least. */
static struct instant read_clocks(void)
{
    struct instant best = {0};
    uint64_t shortest = UINT64_MAX;

    for (int i = 0; i < CLOCK_READINGS; i++) {
        uint64_t before = read_cycles();
        uint64_t ns = monotonic_ns();
        uint64_t length = read_cycles() - before;

        if (length < shortest) {
            shortest = length;
            best = (struct instant){ns, before + length / 2};
        }
    }
    return best;
}

/* Measured once: a rate that moved would change every lock's row at every commit. */
int64_t lock_records_ns(uint64_t cycles)
{
    static double ns_per_cycle;

    if (ns_per_cycle == 0) {
        struct instant start = read_clocks();

        g_usleep(CALIBRATION_US);
        struct instant end = read_clocks();
        ns_per_cycle = (double)(end.ns - start.ns) / (double)(end.cycles - start.cycles);
    }
    return (int64_t)MIN((double)cycles * ns_per_cycle, MAX_NS);
}

uint64_t lock_records_created_ns(const struct table_record *record)
{
    uint64_t cycles = read_cycles();
    uint64_t now_ns = monotonic_ns();
    uint64_t age_ns = lock_records_ns(cycles - MIN(record->created, cycles));

    return now_ns - MIN(age_ns, now_ns) + CREATION_SLACK_NS;
}

static void walk_copy(const struct image *image, const struct table_copy *copy, uint64_t time_ns,
                      GArray *locations)
{
    struct stack_bytes bytes = {copy->sp, MIN(copy->size, sizeof(copy->bytes)), copy->bytes};
    struct walk_request request = {
        .space = &image->space,
        .time_ns = time_ns,
        .registers = unwind_registers_of_frame(copy->ip, copy->sp, copy->bp),
        .copy = &bytes,
    };
    __u64 frames[MAX_FRAMES];
    uint32_t depth = 0;

    finish_walk(&request, frames, &depth);
    for (uint32_t i = 0; i < depth; i++) {
        struct code_location location = address_space_locate(
            &image->space, frames[i] & ~FRAME_INTERRUPTED, frames[i] & FRAME_INTERRUPTED, time_ns);

        g_array_append_val(locations, location);
    }
}

static bool reaches_program(const GArray *locations)
{
    for (guint i = 0; i < locations->len; i++) {
        struct code_location location = g_array_index(locations, struct code_location, i);

        if (location.module && module_role(location.module, location.address) == CODE_PROGRAM)
            return true;
    }
    return false;
}

GArray *lock_records_creation_stack(const struct image *image, const struct table_record *record)
{
    GArray *locations = g_array_new(FALSE, FALSE, sizeof(struct code_location));
    uint64_t time_ns = lock_records_created_ns(record);
    struct table_copy copy;

    if (record->copy && record->copy <= TABLE_COPY_COUNT &&
        READ_FIELD(image->table, copies[record->copy], &copy))
        walk_copy(image, &copy, time_ns, locations);
    if (!reaches_program(locations)) {
        g_array_set_size(locations, 1);
        g_array_index(locations, struct code_location, 0) =
            address_space_locate(&image->space, record->site, false, time_ns);
    }
    return locations;
}
