/* The ELF files that targets map. Each is opened once, and kept, so it outlives its mapping. */
#pragma once

#include "binary/module.h"
#include "capture/process_events.h"

struct modules;

struct modules *modules_new(void);
void modules_free(struct modules *modules);

/* The file behind a mapping, or NULL: anonymous code, not x86-64 ELF, or gone. view may be NULL. */
struct module *modules_open(struct modules *modules, const struct process_event *mapping,
                            struct file_view *view);

/* Opens the very file that is mapped, through /proc, whatever has become of its path. Or -1. */
int open_mapped_file(const struct process_event *mapping);
