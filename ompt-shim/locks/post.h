/* Gives the recorder that started the program a table of its own to keep, without waiting for it.
 */
#pragma once

void post_find_mailbox(char **environment);

/* Does nothing without a mailbox, or if that is full or gone. */
void post_table(int fd);
