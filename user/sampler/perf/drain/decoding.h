/* From the bytes of perf's records to a struct task_record. */
#pragma once

#include <linux/perf_event.h>

#include "sampler/perf/records.h"

/* More than all of a sample but its copy of the stack. */
#define SAMPLE_HEAD_BYTES 512

/* Asks for the fields that decode_record() expects. */
void decoding_choose_fields(struct perf_event_attr *event, uint32_t copy_bytes);

/* Fills in all but the CPU. Returns false for a record of no interest. */
bool decode_record(const struct perf_event_header *header, GHashTable *stack_tops,
                   struct task_record *record);
