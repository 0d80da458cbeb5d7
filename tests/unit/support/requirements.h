/* What a test needs of the machine. */
#pragma once

/* Skips the test, or fails it in CI, unless it runs as root. */
void require_root(void);
