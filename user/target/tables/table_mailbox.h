/*
 * A table can be opened through /proc only while its process lives. So that a program that is over
 * in a millisecond still has exact lock counts, the wrappers also post theirs to this socket.
 */
#pragma once

#include <stdint.h>

struct table_mailbox;

/* The value for TABLE_MAILBOX_VARIABLE. Ask before the mailbox is opened. */
const char *table_mailbox_name(void);

/* Never fails. If no one has its name, or there can be no socket, the mailbox stays empty. */
struct table_mailbox *table_mailbox_open(void);
void table_mailbox_free(struct table_mailbox *mailbox);

/* A descriptor of the memfd with this inode, for the caller to close; or -1. */
int table_mailbox_take(struct table_mailbox *mailbox, uint64_t inode);
