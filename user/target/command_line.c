#include "target/command_line.h"

#include <glib.h>
#include <stdbool.h>
#include <string.h>

#include "base/procfs.h"

#define MAX_COMMAND_BYTES 4096
#define MASK "***"
#define NAME_CHARACTERS G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_."

/*
 * It is matched against a name's words, in lower case and between spaces. Words that have other
 * meanings count only at the end. --token-file and --no-password have no secret as their value.
 */
#define SECRET_NAME                                                                               \
    "^(?! +(no|ask) )(?!.* (file|path|dir|stdin|prompt|count|size|length|limit) $).*"             \
    "((passwords?|passwd|passphrase|secrets?|token|(api|access|secret|private)key|credentials?) " \
    "| ((db|ssh|key|store|user|admin|root)?(pass|pw|pwd)|key|auth|authorization|bearer|cookie|"   \
    "creds|jwt|sig|signature) +$)"

bool is_secret_name(const char *name, size_t length)
{
    static GRegex *pattern;
    g_autoptr(GString) words = g_string_new(" ");

    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern, g_regex_new(SECRET_NAME, 0, 0, NULL));
    for (size_t i = 0; i < length; i++) {
        if (i && g_ascii_isupper(name[i]) && g_ascii_islower(name[i - 1]))
            g_string_append_c(words, ' ');
        g_string_append_c(words, g_ascii_isalpha(name[i]) ? g_ascii_tolower(name[i]) : ' ');
    }
    return g_regex_match(pattern, g_string_append_c(words, ' ')->str, 0, NULL);
}

/* Of a value inside a script, a URL or JSON, with the shell's quoting. */
static const char *end_of_value(const char *at)
{
    char quote = 0;

    for (; *at && (quote || !strchr(" \t\n&;", *at)); at++) {
        if (*at == '\\' && at[1])
            at++;
        else if (*at == quote)
            quote = 0;
        else if (!quote && strchr("'\"", *at))
            quote = *at;
    }
    return at;
}

/* After NAME=, NAME:, "NAME": or -NAME. NULL if the name has no value. */
static const char *start_of_value(const char *name, const char *end)
{
    const char *at = end + strspn(end, "'\" \t");

    if (*at == '=' || *at == ':') {
        at += 1 + strspn(at + 1, " \t");
        if (g_regex_match_simple("^(bearer|basic|token) ", at, G_REGEX_CASELESS | G_REGEX_RAW, 0))
            return strchr(at, ' ') + 1;
        return at;
    }
    at = end + strspn(end, " \t");
    return *name == '-' && at > end && !g_str_has_prefix(at, "--") ? at : NULL;
}

/* `at` follows ://. A lone name before the @ may be a token. Returns where to go on. */
static const char *append_credentials(GString *text, const char *at)
{
    const char *host = memrchr(at, '@', strcspn(at, " \t\n"));
    size_t user = strcspn(at, ":/@");

    if (!host || at[user] == '/')
        return at;
    if (at[user] == ':')
        g_string_append_len(text, at, (gssize)user + 1);
    g_string_append(text, MASK);
    return host;
}

static void append_masked(GString *text, const char *at)
{
    while (*at) {
        size_t length = strspn(at, NAME_CHARACTERS);
        const char *end = at + MAX(length, 1);
        const char *value = length ? start_of_value(at, end) : NULL;

        if (g_str_has_prefix(end, "://")) {
            g_string_append_len(text, at, end + strlen("://") - at);
            at = append_credentials(text, end + strlen("://"));
        } else if (value && *value && is_secret_name(at, length)) {
            g_string_append(g_string_append_len(text, at, value - at), MASK);
            at = end_of_value(value);
        } else {
            g_string_append_len(text, at, end - at);
            at = end;
        }
    }
}

static void append_argument(GString *text, const char *argument, const char *previous)
{
    size_t name = strspn(argument, NAME_CHARACTERS);
    size_t option = strspn(previous, NAME_CHARACTERS);
    bool is_script = g_str_equal(previous, "-c");

    if (*previous == '-' && !previous[option] && is_secret_name(previous, option) &&
        !g_str_has_prefix(argument, "--"))
        g_string_append(text, MASK);
    else if (!is_script && argument[name] == '=' && is_secret_name(argument, name))
        g_string_append(g_string_append_len(text, argument, (gssize)name + 1), MASK);
    else
        append_masked(text, argument);
}

char *command_without_secrets(const char *arguments, size_t size)
{
    GString *text = g_string_new(NULL);
    const char *previous = "";

    for (const char *at = arguments; at < arguments + size; at += strlen(at) + 1) {
        append_argument(text, at, previous);
        g_string_append_c(text, ' ');
        previous = at;
    }
    return g_strchomp(g_string_free(text, FALSE));
}

char *command_line_of(pid_t pid)
{
    size_t size = 0;
    g_autofree char *arguments = procfs_read(pid, "cmdline", &size);

    if (!size)
        return NULL;
    size = MIN(size, MAX_COMMAND_BYTES);
    arguments[size] = '\0';
    return command_without_secrets(arguments, size);
}
