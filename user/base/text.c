#include "base/text.h"

#include <glib.h>
#include <stdbool.h>

static bool is_printable(gunichar character)
{
    if (!g_unichar_validate(character) || character == 0xfffe || character == 0xffff)
        return false;
    GUnicodeType type = g_unichar_type(character);
    return type != G_UNICODE_CONTROL && type != G_UNICODE_FORMAT &&
           type != G_UNICODE_LINE_SEPARATOR && type != G_UNICODE_PARAGRAPH_SEPARATOR;
}

char *text_printable(const char *text)
{
    GString *printable = g_string_new(NULL);

    while (*text) {
        if (is_printable(g_utf8_get_char_validated(text, -1))) {
            const char *next = g_utf8_next_char(text);

            g_string_append_len(printable, text, next - text);
            text = next;
        } else {
            g_string_append_printf(printable, "\\x%02x", (unsigned char)*text++);
        }
    }
    return g_string_free(printable, FALSE);
}
