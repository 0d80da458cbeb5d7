#include "base/format.h"

#include <glib.h>

struct formatted format_duration(uint64_t ns)
{
    static const char *const units[] = {"ns", "us", "ms", "s"};
    struct formatted result = {"0"};
    double value = (double)ns;
    size_t unit = 0;

    if (ns == 0)
        return result;
    for (; value >= 999.5 && unit + 1 < G_N_ELEMENTS(units); unit++)
        value /= 1000;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    g_snprintf(result.text, sizeof(result.text), "%.*f %s", decimals, value, units[unit]);
    return result;
}

struct formatted format_percent(double part, double whole)
{
    struct formatted result = {"-"};

    if (whole > 0)
        g_snprintf(result.text, sizeof(result.text), "%.1f%%", 100 * part / whole);
    return result;
}

struct formatted format_count(uint64_t count)
{
    struct formatted result = {""};
    char digits[24];
    int length = g_snprintf(digits, sizeof(digits), "%" G_GUINT64_FORMAT, count);
    char *next = result.text;

    for (int i = 0; i < length; i++) {
        if (i > 0 && (length - i) % 3 == 0)
            *next++ = ',';
        *next++ = digits[i];
    }
    return result;
}
