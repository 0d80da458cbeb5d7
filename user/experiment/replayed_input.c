#include "experiment/replayed_input.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"

#define MOST_KEPT_MIB 1024
#define READ_BYTES 65536

struct replayed_input {
    off_t start;      /* of a file, or -1 */
    GByteArray *kept; /* NULL unless it is a pipe or a socket */
    bool has_ended;
    int to_run; /* or -1 */
    guint sent;
};

struct replayed_input *replayed_input_new(void)
{
    struct replayed_input *input = g_new(struct replayed_input, 1);
    struct stat file = {0};

    fstat(STDIN_FILENO, &file);
    *input = (struct replayed_input){
        .start = lseek(STDIN_FILENO, 0, SEEK_CUR),
        .kept = S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode) ? g_byte_array_new() : NULL,
        .to_run = -1,
    };
    return input;
}

void replayed_input_free(struct replayed_input *input)
{
    g_clear_pointer(&input->kept, g_byte_array_unref);
    g_free(input);
}

void replayed_input_end(struct replayed_input *input)
{
    if (input->to_run >= 0)
        close(input->to_run);
    input->to_run = -1;
}

static void end_if_all_was_sent(struct replayed_input *input)
{
    if (input->has_ended && input->sent == input->kept->len)
        replayed_input_end(input);
}

int replayed_input_begin(struct replayed_input *input, GError **error)
{
    int ends[2] = {-1, -1};

    if (input->kept && pipe2(ends, O_CLOEXEC) == 0) {
        fcntl(ends[1], F_SETFL, O_NONBLOCK);
        input->to_run = ends[1];
        input->sent = 0;
        end_if_all_was_sent(input);
    } else if (input->start >= 0 && lseek(STDIN_FILENO, input->start, SEEK_SET) >= 0) {
        ends[0] = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    } else if (!input->kept) {
        ends[0] = open("/dev/null", O_RDONLY | O_CLOEXEC);
    }
    if (ends[0] < 0)
        fail(error, "cannot give the command its input: %s", g_strerror(errno));
    return ends[0];
}

struct pollfd replayed_input_awaited(const struct replayed_input *input)
{
    if (input->to_run >= 0 && input->sent == input->kept->len)
        return (struct pollfd){.fd = STDIN_FILENO, .events = POLLIN};
    return (struct pollfd){.fd = input->to_run, .events = POLLOUT};
}

bool replayed_input_feed(struct replayed_input *input, GError **error)
{
    GByteArray *kept = input->kept;

    if (input->sent < kept->len) {
        ssize_t size = write(input->to_run, kept->data + input->sent, kept->len - input->sent);

        input->sent += MAX(size, 0);
        if (size < 0 && errno != EAGAIN)
            replayed_input_end(input);
    } else {
        guint8 bytes[READ_BYTES];
        ssize_t size = read(STDIN_FILENO, bytes, sizeof(bytes));

        g_byte_array_append(kept, bytes, MAX(size, 0));
        input->has_ended = !size || (size < 0 && errno != EAGAIN);
    }
    end_if_all_was_sent(input);
    return kept->len <= (guint)MOST_KEPT_MIB << 20 ||
           fail(error,
                "over %d MiB came through the pipe, which is too much to keep for every run\n"
                "save the input to a file, and redirect it with <",
                MOST_KEPT_MIB);
}
