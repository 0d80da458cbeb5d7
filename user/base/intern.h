/* Gives each distinct fixed-size record a dense id. Records compare as bytes: leave no padding. */
#pragma once

#include <stddef.h>
#include <stdint.h>

struct intern_table;

/* Id 0 is the record of all zeros. */
struct intern_table *intern_table_new(size_t record_size);
void intern_table_free(struct intern_table *table);

uint32_t intern(struct intern_table *table, const void *record);

/* The id of a record that is there already, or else 0. */
uint32_t intern_find(const struct intern_table *table, const void *record);

/* The pointer stays valid until the table is freed. */
const void *intern_get(const struct intern_table *table, uint32_t id);

/* One more than the highest id. */
uint32_t intern_count(const struct intern_table *table);
