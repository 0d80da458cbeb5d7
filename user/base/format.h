/* Numbers as people read them. The results live until the end of the caller's full expression. */
#pragma once

#include <stdint.h>

/* Returned by value, so that printf("%s", format_duration(ns).text) needs no clean-up. */
struct formatted {
    char text[32];
};

/* Three significant digits and a unit: "850 ns", "12.5 us", "3.20 ms", "1.25 s", "3600 s". */
struct formatted format_duration(uint64_t ns);

/* "12.5%", or "-" if whole is 0. */
struct formatted format_percent(double part, double whole);

/* "1,234,567" */
struct formatted format_count(uint64_t count);
