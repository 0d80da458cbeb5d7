#include "scratch.h"

#include <ftw.h>
#include <glib.h>
#include <stdio.h>
#include <unistd.h>

#define OPEN_FOLDERS 16

static char *home;
static char *folder;

int scratch_enter(void **state G_GNUC_UNUSED)
{
    /* Under sudo, files would be created as a user who cannot enter the folder. */
    g_unsetenv("SUDO_UID");
    home = g_get_current_dir();
    folder = g_dir_make_tmp("ompbpf-test-XXXXXX", NULL);
    return folder ? chdir(folder) : -1;
}

static int remove_entry(const char *path, const struct stat *status G_GNUC_UNUSED,
                        int type G_GNUC_UNUSED, struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

int scratch_leave(void **state G_GNUC_UNUSED)
{
    int result = chdir(home) || nftw(folder, remove_entry, OPEN_FOLDERS, FTW_DEPTH | FTW_PHYS);

    g_free(home);
    g_free(folder);
    return result;
}
