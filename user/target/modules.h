/*
 * The ELF files that targets map. Each is opened once, and kept, so it outlives its mapping. They
 * are read long after they were mapped, so care is taken over those that are written to meanwhile.
 */
#pragma once

#include "binary/module.h"
#include "target/process_events.h"

struct modules;

struct modules *modules_new(void);
void modules_free(struct modules *modules);

/*
 * The file behind a mapping, or NULL: anonymous code, not native ELF, or *is_lost. last_view, which
 * may be NULL, stands in for the process's own if that has gone.
 */
struct module *modules_open(struct modules *modules, const struct process_event *mapping,
                            struct file_view *last_view, bool *is_lost);

/* Finds a module whose file now holds other code, and leaves it with what it has read so far. */
struct module *modules_next_overwritten(struct modules *modules);

/* Opens the very file that is mapped, through /proc, whatever has become of its path. Or -1. */
int open_mapped_file(const struct process_event *mapping);
