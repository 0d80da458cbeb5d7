#include "target/tables/table_mailbox.h"

#include <fcntl.h>
#include <glib.h>
#include <stdbool.h>
#include <sys/stat.h>
#include <unistd.h>

#include "abi/mailbox.h"

/* Each keeps a table's memory alive. A sender that finds no room goes on without posting. */
#define MAX_WAITING 256
/* The kernel's limit for one message. */
#define MAX_DESCRIPTORS 253

struct letter {
    int connection; /* -1 once it has been read */
    int table;
    uint64_t inode;
};

struct table_mailbox {
    int listener;
    bool is_abused;
    GArray *letters;
};

static char *name;

const char *table_mailbox_name(void)
{
    if (!name) {
        g_autofree char *random = g_uuid_string_random();

        name = g_strconcat("ompbpf-", random, NULL);
    }
    return name;
}

/* An unread connection may hold anything, so it is left for the exit, where closing cannot block.
 */
static void clear_letter(void *data)
{
    const struct letter *letter = data;

    if (letter->table >= 0)
        close(letter->table);
}

struct table_mailbox *table_mailbox_open(void)
{
    struct table_mailbox *mailbox = g_new0(struct table_mailbox, 1);

    mailbox->letters = g_array_new(FALSE, FALSE, sizeof(struct letter));
    g_array_set_clear_func(mailbox->letters, clear_letter);
    mailbox->listener = -1;
    if (!name)
        return mailbox;

    struct sockaddr_un address = mailbox_address(name);
    mailbox->listener = socket(AF_UNIX, MAILBOX_SOCKET_TYPE, 0);
    if (bind(mailbox->listener, (struct sockaddr *)&address, sizeof(address)) == 0)
        listen(mailbox->listener, MAX_WAITING);
    return mailbox;
}

/* The listener is left open too, for the connections in its queue. */
void table_mailbox_free(struct table_mailbox *mailbox)
{
    if (mailbox->listener >= 0)
        shutdown(mailbox->listener, SHUT_RDWR);
    g_array_unref(mailbox->letters);
    g_free(mailbox);
}

/* Takes no more messages. With SO_PASSCRED even an empty one differs from the end of the stream. */
static bool has_further_message(int connection)
{
    struct msghdr message = {0};

    shutdown(connection, SHUT_RD);
    setsockopt(connection, SOL_SOCKET, SO_PASSCRED, &(int){1}, sizeof(int));
    return recvmsg(connection, &message, MSG_DONTWAIT | MSG_PEEK) != 0 ||
           (message.msg_flags & MSG_CTRUNC);
}

static bool take_table(struct letter *letter, const struct cmsghdr *rights)
{
    struct stat status;
    int table;

    memcpy(&table, CMSG_DATA(rights), sizeof(table));
    if (rights->cmsg_len != CMSG_LEN(sizeof(table)) || fcntl(table, F_GET_SEALS) < 0 ||
        fstat(table, &status) != 0)
        return false;
    letter->table = table;
    letter->inode = status.st_ino;
    return true;
}

/*
 * Anyone can connect, and closing a stranger's file or socket can block. So there is room for all
 * that a message can carry, and anything but one message with one memfd stays open and ends the
 * service.
 */
static void read_letter(struct table_mailbox *mailbox, struct letter *letter)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(MAX_DESCRIPTORS * sizeof(int))];
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};

    if (recvmsg(letter->connection, &message, MSG_DONTWAIT | MSG_CMSG_CLOEXEC) < 0)
        return;

    const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
    if ((rights && !take_table(letter, rights)) || has_further_message(letter->connection)) {
        mailbox->is_abused = true;
        shutdown(mailbox->listener, SHUT_RDWR);
        return;
    }
    close(letter->connection);
    letter->connection = -1;
}

static void drop_oldest_letter(struct table_mailbox *mailbox)
{
    struct letter *letter = &g_array_index(mailbox->letters, struct letter, 0);

    if (letter->connection >= 0) {
        shutdown(letter->connection, SHUT_RD);
        read_letter(mailbox, letter);
    }
    g_array_remove_index(mailbox->letters, 0);
}

static void accept_letters(struct table_mailbox *mailbox)
{
    for (int i = 0; i < MAX_WAITING && !mailbox->is_abused; i++) {
        struct letter letter = {accept4(mailbox->listener, NULL, NULL, SOCK_CLOEXEC), -1, 0};

        if (letter.connection < 0)
            return;
        if (mailbox->letters->len == MAX_WAITING)
            drop_oldest_letter(mailbox);
        g_array_append_val(mailbox->letters, letter);
    }
}

int table_mailbox_take(struct table_mailbox *mailbox, uint64_t inode)
{
    if (mailbox->listener >= 0)
        accept_letters(mailbox);
    for (guint i = 0; i < mailbox->letters->len && !mailbox->is_abused; i++) {
        struct letter *letter = &g_array_index(mailbox->letters, struct letter, i);

        if (letter->connection >= 0)
            read_letter(mailbox, letter);
        if (letter->table >= 0 && letter->inode == inode) {
            int table = letter->table;

            letter->table = -1;
            g_array_remove_index(mailbox->letters, i);
            return table;
        }
    }
    return -1;
}
