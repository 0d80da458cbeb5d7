#pragma once

/* The architecture whose code this build can read, as `uname -m` spells it. */
extern const char native_architecture[];
