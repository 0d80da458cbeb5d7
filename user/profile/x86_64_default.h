#pragma once

/* The first release recorded no other, and its profiles do not name it. */
#define DEFAULT_ARCHITECTURE "x86_64"
