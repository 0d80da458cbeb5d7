#include "base/text.h"

#include <stdbool.h>
#include <string.h>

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
    const char *plain_end = text;

    while (g_ascii_isprint(*plain_end))
        plain_end++;

    GString *printable = g_string_new_len(text, plain_end - text);
    text = plain_end;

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

/* CPU 2 comes before CPU 10. */
static int compare_texts(const void *left, const void *right, void *unused G_GNUC_UNUSED)
{
    return strverscmp(left, right);
}

GTree *text_tree_new(GDestroyNotify free_value)
{
    return g_tree_new_full(compare_texts, NULL, g_free, free_value);
}
