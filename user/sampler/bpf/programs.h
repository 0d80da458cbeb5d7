/* The loaded BPF programs, their maps and their buffers. All of it goes when the process does. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#include "abi/records.h"
#include "sampler/bpf/buffers.h"

struct programs;

struct programs_options {
    uint64_t period_ns;
    bool with_event;
    record_handler *handle_record;
    void *data;
};

/* A copy of the `threads` map, valid until the next one is taken. */
struct thread_list {
    const struct thread_entry *entries;
    const uint64_t *woken; /* for each, as in sample_record */
    uint32_t count;
};

struct programs *programs_load(const struct programs_options *options, GError **error);
void programs_free(struct programs *programs);

/* For perf events to run. */
int programs_tick_fd(const struct programs *programs);
int programs_event_fd(const struct programs *programs);

struct buffers *programs_buffers(const struct programs *programs);

uint32_t programs_new_image(struct programs *programs);

/* Follows a process's threads as image, or from their next exec if image is 0. */
bool programs_follow(struct programs *programs, pid_t pid, uint32_t image, uint64_t start_ns,
                     GError **error);

bool programs_follows_any(const struct programs *programs);
struct thread_list programs_read_threads(struct programs *programs);
bool programs_thread_still_sleeps(const struct programs *programs, const struct thread_entry *was);
const char *programs_kernel_name(struct programs *programs, uint64_t address);

void programs_set_image(struct programs *programs, uint32_t image, const struct image_entry *entry);
void programs_forget_image(struct programs *programs, uint32_t image);

/* False while the image's process runs, and if it called exec. */
bool programs_wait_status(const struct programs *programs, uint32_t image, int *status);

/* Rows given before, by the same pointer, are shared. False if the maps are full. */
bool programs_load_page(struct programs *programs, uint32_t image, uint64_t page,
                        const struct unwind_row *rows, size_t count);
void programs_unload_page(struct programs *programs, uint32_t image, uint64_t page);

/* Whether the next page without rows should wake the collector. */
void programs_wake_for_rows(struct programs *programs, bool wake);
void programs_set_timer_latency(struct programs *programs, uint64_t latency_ns);

unsigned programs_cpu_count(const struct programs *programs);
bool programs_cpu_is_wanted(const struct programs *programs, unsigned cpu);
void programs_want_cpu(struct programs *programs, unsigned cpu);

/* Whether the CPU may have gone offline or come online since the last call. */
bool programs_take_hotplug(struct programs *programs, unsigned cpu);

/* Has BPF send each stack again before it next names it. */
void programs_resend_stacks(struct programs *programs);

/* A record that does not fit loses only its ticks after this one. At first it loses none. */
void programs_settle(struct programs *programs, uint64_t tick);

uint64_t programs_lost_ticks(const struct programs *programs);
uint32_t programs_unfollowed_threads(const struct programs *programs);
