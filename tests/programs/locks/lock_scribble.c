/* Fills the wrappers' records and stack copies with noise that looks almost right. */
#include <unistd.h>

#include "abi/lock_table.h"
#include "own_table.h"
#include "truth.h"

#define RECORDS 5000

int main(void)
{
    struct lock_table *table = whole_lock_table(own_table());
    __u64 plausible[] = {0, 1, (__u64)main + 9, (__u64)puts + 20, (__u64)&table, ~0ULL};
    unsigned seed = 1;

    for (int i = 1; i <= RECORDS; i++) {
        __u64 *record = (__u64 *)&table->records[i];
        __u64 *copy = (__u64 *)&table->copies[i];

        for (size_t word = 0; word < sizeof(struct table_copy) / sizeof(*copy); word++) {
            copy[word] = plausible[rand_r(&seed) % 6];
            record[word % (sizeof(struct table_record) / sizeof(*record))] = copy[word];
        }
        table->records[i].kind = rand_r(&seed) % 12;
        table->records[i].copy = rand_r(&seed) % (2 * TABLE_COPY_COUNT);
    }
    memset(table->near_buckets, 0xff, sizeof(table->near_buckets));
    memset(table->far_buckets, 0xff, sizeof(table->far_buckets));
    table->records_taken = table->calls_without_record = ~0U;
    truth_sleep(0.05);
    _exit(0);
}
