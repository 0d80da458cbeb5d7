#include "ompt-shim/locks/post.h"

#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "abi/mailbox.h"

static struct sockaddr_un mailbox;

void post_find_mailbox(char **environment)
{
    static const char prefix[] = TABLE_MAILBOX_VARIABLE "=";

    for (; environment && *environment; environment++) {
        if (strncmp(*environment, prefix, strlen(prefix)) == 0)
            mailbox = mailbox_address(*environment + strlen(prefix));
    }
}

/* Once the recorder is gone anyone can take its name, and the table holds bytes of the stack. */
static bool leads_to_root(int connection)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);

    return getsockopt(connection, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 && peer.uid == 0;
}

static void send_descriptor(int connection, int fd)
{
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof(fd))] = {0};
    struct msghdr message = {.msg_control = control, .msg_controllen = sizeof(control)};
    struct cmsghdr *rights = (struct cmsghdr *)control;

    rights->cmsg_level = SOL_SOCKET;
    rights->cmsg_type = SCM_RIGHTS;
    rights->cmsg_len = CMSG_LEN(sizeof(fd));
    memcpy(CMSG_DATA(rights), &fd, sizeof(fd));
    sendmsg(connection, &message, MSG_NOSIGNAL);
}

void post_table(int fd)
{
    int connection = mailbox.sun_family ? socket(AF_UNIX, MAILBOX_SOCKET_TYPE, 0) : -1;

    if (connection < 0)
        return;
    if (connect(connection, (struct sockaddr *)&mailbox, sizeof(mailbox)) == 0 &&
        leads_to_root(connection))
        send_descriptor(connection, fd);
    close(connection);
}
