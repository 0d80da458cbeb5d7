/* Opening files for another user, and inside another root. */
#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cmocka.h>

#include "base/rights.h"
#include "tests/unit/support/requirements.h"
#include "tests/unit/support/scratch.h"

#define NOBODY 65534
#define EXTRA_GROUP 54321

static void make_file(const char *path, mode_t mode, gid_t group)
{
    assert_true(g_file_set_contents(path, path, -1, NULL));
    assert_int_equal(chown(path, geteuid(), group), 0);
    assert_int_equal(chmod(path, mode), 0);
}

/* The view of a process that has the current folder as its root, taken before it exits. */
static struct file_view *view_of_jailed_nobody(void)
{
    gid_t group = EXTRA_GROUP;
    int line[2];
    char byte;

    assert_int_equal(chmod(".", 0755), 0);
    assert_int_equal(socketpair(AF_UNIX, SOCK_STREAM, 0, line), 0);
    pid_t child = fork();
    if (child == 0) {
        close(line[0]);
        _exit(chroot(".") || setgroups(1, &group) || setgid(NOBODY) || setuid(NOBODY) ||
              write(line[1], "", 1) != 1 || read(line[1], &byte, 1));
    }
    close(line[1]);
    assert_int_equal(read(line[0], &byte, 1), 1);
    struct file_view *view = file_view_of_process(child);
    close(line[0]);
    waitpid(child, NULL, 0);
    assert_non_null(view);
    assert_null(file_view_of_process(child));
    return view;
}

static bool opens(int fd)
{
    return fd >= 0 && close(fd) == 0;
}

static void a_view_has_its_users_rights(void **state G_GNUC_UNUSED)
{
    require_root();
    make_file("public", 0644, 0);
    make_file("for_roots_group", 0640, 0);
    make_file("for_extra_group", 0640, EXTRA_GROUP);
    struct file_view *view = view_of_jailed_nobody();

    assert_true(opens(file_view_open(view, "/public")));
    assert_true(opens(file_view_open(view, "/for_extra_group")));
    assert_false(opens(file_view_open(view, "/for_roots_group")));
    assert_true(opens(open_regular_file("for_roots_group")));
    file_view_unref(view);
}

static void paths_and_links_stay_inside_the_root(void **state G_GNUC_UNUSED)
{
    require_root();
    make_file("inside", 0644, 0);
    assert_int_equal(symlink("/inside", "absolute"), 0);
    g_autofree char *outer_name = g_canonicalize_filename("inside", NULL);
    struct file_view *view = view_of_jailed_nobody();

    assert_true(opens(file_view_open(view, "/absolute")));
    assert_true(opens(file_view_open(view, "/../../inside")));
    assert_false(opens(file_view_open(view, outer_name)));
    file_view_unref(view);
}

static void only_stored_files_are_opened(void **state G_GNUC_UNUSED)
{
    static const char *const others[] = {"fifo", "/dev/null", ".", "/proc/self/status", "missing"};
    struct file_view *view = file_view_of_process(getpid());

    assert_int_equal(mkfifo("fifo", 0666), 0);
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++) {
        g_autofree char *path = g_canonicalize_filename(others[i], NULL);

        assert_false(opens(open_regular_file(path)));
        assert_false(opens(file_view_open(view, path)));
    }
    file_view_unref(view);
}

static void *open_private_file(void *go)
{
    g_async_queue_pop(go);
    return GINT_TO_POINTER(opens(open_regular_file("private")));
}

static void an_identity_is_borrowed_by_one_thread_and_given_back(void **state G_GNUC_UNUSED)
{
    g_autoptr(GAsyncQueue) go = g_async_queue_new();
    struct stat made;

    require_root();
    g_setenv("SUDO_UID", G_STRINGIFY(NOBODY), TRUE);
    g_setenv("SUDO_GID", G_STRINGIFY(NOBODY), TRUE);
    assert_int_equal(chown(".", NOBODY, NOBODY), 0);
    make_file("private", 0600, 0);
    GThread *other = g_thread_new("other", open_private_file, go);

    identity_enter(identity_of_invoker());
    g_async_queue_push(go, go);
    bool other_could_open = g_thread_join(other);
    bool could_create = opens(open("made", O_CREAT | O_WRONLY, 0600));
    bool could_open = opens(open("private", O_RDONLY));
    identity_leave();

    assert_int_equal(errno, EACCES);
    assert_true(other_could_open && could_create && !could_open);
    assert_int_equal(stat("made", &made), 0);
    assert_true(made.st_uid == NOBODY && made.st_gid == NOBODY);
    assert_true(opens(open("private", O_RDONLY)) && opens(open("made", O_RDONLY)));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        SCRATCH_TEST(a_view_has_its_users_rights),
        SCRATCH_TEST(paths_and_links_stay_inside_the_root),
        SCRATCH_TEST(only_stored_files_are_opened),
        SCRATCH_TEST(an_identity_is_borrowed_by_one_thread_and_given_back),
    };

    return cmocka_run_group_tests(tests, NULL, NULL);
}
