#pragma once

/* 2^64 over the golden ratio. A product with it has every bit of the key in its upper half. */
#define HASH_MULTIPLIER 0x9e3779b97f4a7c15ULL
