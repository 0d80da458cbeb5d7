#include "experiment/variables.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/cpu_mask.h"
#include "target/conditions/cpu_quota.h"
#include "target/launch/caller.h"

unsigned usable_cpus(void)
{
    struct cpu_mask allowed = {0};
    struct quota_watch *watch = quota_watch_new(getpid());
    uint32_t millicpus = watch ? quota_watch_read(watch).millicpus : 0;

    quota_watch_free(watch);
    cpu_mask_of_thread(&allowed, 0);
    return MAX(MIN(cpu_mask_count(&allowed), millicpus ? millicpus / MILLICPUS_PER_CPU : G_MAXUINT),
               1);
}

unsigned threads_under(char **settings)
{
    const char *value = g_environ_getenv(settings, "OMP_NUM_THREADS")
                            ?: g_environ_getenv(caller_environment(), "OMP_NUM_THREADS");
    long count = strtol(value ?: "", NULL, 10);

    return count > 0 && count <= G_MAXINT ? count : usable_cpus();
}

char **command_with_threads(char **command, char **settings)
{
    g_autofree char *count = g_strdup_printf("%u", threads_under(settings));
    char **words = g_new0(char *, g_strv_length(command) + 1);

    for (size_t i = 0; command[i]; i++) {
        GString *word = g_string_new(command[i]);

        g_string_replace(word, THREADS_PLACEHOLDER, count, 0);
        words[i] = g_string_free(word, FALSE);
    }
    return words;
}

static void append_word(GString *text, const char *word)
{
    g_autofree char *quoted = g_shell_quote(word);

    g_string_append_printf(
        text, "%s%s", text->len ? " " : "",
        g_regex_match_simple("^[\\w@%+=:,./-]+\\z", word, G_REGEX_RAW, 0) ? word : quoted);
}

char *settings_text(char **settings)
{
    GString *text = g_string_new(NULL);

    for (char **word = settings; word && *word; word++) {
        if (!strchr(*word, '='))
            g_string_append_printf(text, "%s -u %s", text->len ? "" : "env", *word);
    }
    for (char **word = settings; word && *word; word++) {
        if (strchr(*word, '='))
            append_word(text, *word);
    }
    return g_string_free(text, FALSE);
}

char *command_text(char **command, char **settings)
{
    g_autofree char *start = settings_text(settings);
    g_auto(GStrv) words = command_with_threads(command, settings);
    GString *text = g_string_new(start);

    for (char **word = words; *word; word++)
        append_word(text, *word);
    return g_string_free(text, FALSE);
}

bool settings_overlap(char **left, char **right)
{
    for (; *left; left++) {
        size_t length = strcspn(*left, "=");

        for (char **other = right; *other; other++) {
            if (strcspn(*other, "=") == length && !strncmp(*left, *other, length))
                return true;
        }
    }
    return false;
}
