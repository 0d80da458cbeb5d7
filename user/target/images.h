/*
 * The programs that are being followed. perf's records tell their births and mappings, by pid and
 * time; a sampler names them by id. The two are joined when the sampler first mentions an image.
 */
#pragma once

#include "abi/observation.h"
#include "profile/ending.h"
#include "target/address_space.h"
#include "target/conditions/cpu_quota.h"
#include "target/perf_map.h"
#include "target/process_events.h"
#include "target/python/interpreter.h"
#include "target/tables/shim_table.h"

/* One program in one process, from fork or exec to exec or exit. */
struct image {
    uint32_t id; /* 0 until the sampler has mentioned it */
    pid_t pid;
    char *command;             /* NULL if the process was gone too soon */
    int rank;                  /* or -1 */
    char *settings;            /* as settings_in() gives them, or NULL */
    struct quota_watch *quota; /* or NULL */
    bool was_attached;
    struct ending ending;
    struct address_space space;
    struct python *python; /* or NULL */
    struct perf_map *perf_map;
    struct shim_table *table; /* or NULL */
    GError *table_error;      /* why its table was refused, or NULL */
    bool has_locks_shim;
    bool should_have_counts; /* unlike a vfork child, which has the shim and makes no table */
    char *lost_file;         /* one whose code could not be read, or NULL */
    const struct module *overwritten; /* one whose file has changed since, or NULL */
    bool began_with_exec;             /* in place of `previous` */
    struct image *previous;           /* with the same pid, or NULL */
    void *data;                       /* the caller's */

    uint64_t start_ns;
    uint64_t seen_ns;
    unsigned absences; /* calls of images_retire() since it was last kept */
    uint64_t described_ns;
    uint64_t settings_read_ns;
    bool pid_was_reused;
    unsigned table_searches;
    struct file_view *view;
};

typedef void image_handler(void *data, struct image *image);

struct images;

struct images_options {
    unsigned cpu_count; /* to watch; with none, all news comes through images_tell() */
    bool ignore_tables;
    image_handler *changed; /* it has been given its id, table or Python. May be NULL */
    void (*mapped)(void *data, struct image *image, struct mapping *added); /* likewise */
    image_handler *ending; /* it is about to be freed */
    void *data;
};

struct images *images_open(const struct images_options *options, GError **error);
void images_free(struct images *images);

/* Readable when there is something for images_update(). Files vanish if it is kept waiting. */
int images_fd(const struct images *images);

/* For a CPU that has come online. */
bool images_watch_cpu(struct images *images, unsigned cpu, GError **error);
void images_update(struct images *images);
void images_tell(struct images *images, const struct process_event *event);

/* Call it before looking up samples' names, which could otherwise come from a file's successor. */
void images_check_files(struct images *images);

void images_visit(struct images *images, image_handler *visit, void *data);

/* What a process runs now, or NULL if it is not followed. */
struct image *images_followed(const struct images *images, pid_t pid);

/* Follows a process as image `id`, reading its mappings; or from its next exec if id is 0. */
struct image *images_attach(struct images *images, pid_t pid, uint32_t id);

void images_read_maps(struct images *images, const struct image *image);

/* NULL if it has ended. */
struct image *images_with_id(const struct images *images, uint32_t id);

/* Call images_update() between receiving an identity and looking it up. */
struct image *images_find(struct images *images, const struct thread_identity *identity);

/* Says that a thread is alive. */
void images_keep(struct images *images, const struct thread_identity *identity);

/* Ends the images that have not been kept for some time. */
void images_retire(struct images *images);
