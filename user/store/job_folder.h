/*
 * The profiles of a job whose ranks were all given one name: NAME/rank-0.data and so on. The ranks
 * may be on different hosts, and share nothing but the file system.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

/*
 * Where a rank of a job with `size` ranks records: in the folder `name`, which is made if another
 * rank has that name too; or else in the file `name`. It can take two seconds to learn that.
 */
char *job_folder_place(const char *name, int32_t rank, uint32_t size, bool *is_in_folder,
                       GError **error);

/* Renames the profiles that a larger job has left, so that they are not read with this one's. */
void job_folder_retire(const char *folder, uint32_t size);

/* The same paths, with each folder replaced by the profiles in it. Free with g_strfreev. */
char **job_folder_expand(const char *const *paths, GError **error);

/* As profile_later_run(), also for a folder. */
char *job_folder_later_run(const char *path);
