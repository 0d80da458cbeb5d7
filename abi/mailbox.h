/* The socket to which libompbpf-locks.so posts its table: one message, with the memfd. */
#pragma once

#include <sys/socket.h>
#include <sys/un.h>

/* Set by `ompbpf record --locks`, to the socket's abstract name. */
#define TABLE_MAILBOX_VARIABLE "OMPBPF_MAILBOX"
#define MAILBOX_SOCKET_TYPE (SOCK_SEQPACKET | SOCK_NONBLOCK | SOCK_CLOEXEC)

static inline struct sockaddr_un mailbox_address(const char *name)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};

    for (size_t i = 0; name[i] && i + 1 < sizeof(address.sun_path); i++)
        address.sun_path[i + 1] = name[i];
    return address;
}
