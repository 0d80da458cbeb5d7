/* One line of progress on standard error, if that is a terminal with ompbpf in its foreground. */
#pragma once

#include "profile/profile.h"

struct status_line {
    bool shared; /* the target writes to this terminal too, so keep to the right margin */
    int column;  /* where the line was last drawn, from 1; 0 if it is not shown */
};

void status_line_draw(struct status_line *line, const struct profile *profile);
void status_line_erase(struct status_line *line);
