#include "target/conditions/settings.h"

#include "base/text.h"
#include "target/command_line.h"

#define MAX_SETTINGS 128
#define MAX_VALUE_BYTES 4096

/* Unrelated tools use OMP_ too, some for passwords, so the standard's names are spelled out. */
#define OPENMP_NAMES                                                                             \
    "OMP_(AFFINITY_FORMAT|ALLOCATOR|AVAILABLE_DEVICES|CANCELLATION|DEBUG|DEFAULT_DEVICE|"        \
    "DISPLAY_AFFINITY|DISPLAY_ENV|DYNAMIC|MAX_ACTIVE_LEVELS|MAX_TASK_PRIORITY|NESTED|NUM_TEAMS|" \
    "NUM_THREADS|PLACES|PROC_BIND|SCHEDULE|STACKSIZE|TARGET_OFFLOAD|TEAMS_THREAD_LIMIT|"         \
    "THREAD_LIMIT|THREADS_RESERVE|TOOL|TOOL_LIBRARIES|TOOL_VERBOSE_INIT|WAIT_POLICY)"            \
    "(_ALL|_DEV|_DEV_[0-9]{1,4})?|(GOMP|KMP)_[A-Z0-9_]{1,48}|"                                   \
    "LIBOMP_(USE_HIDDEN_HELPER_TASK|NUM_HIDDEN_HELPER_THREADS)"
#define MALLOC_NAMES "(TC|MI)?MALLOC_[A-Z0-9_]{1,48}|GLIBC_TUNABLES"
#define POOL_NAMES                                                                                \
    "(OPENBLAS|OPENBLAS_DEFAULT|GOTO|MKL|MKL_DOMAIN|BLIS|NUMEXPR|NUMBA|JULIA|RAYON)_NUM_THREADS|" \
    "(OPENBLAS|GOTO)_(MAIN_FREE|THREAD_TIMEOUT)|OPENBLAS_CORETYPE|"                               \
    "MKL_(CBWR|DYNAMIC|ENABLE_INSTRUCTIONS|NUM_STRIPES|THREADING_LAYER)|"                         \
    "BLIS_(JC_NT|PC_NT|IC_NT|JR_NT|IR_NT|THREAD_IMPL)|FLEXIBLAS|VECLIB_MAXIMUM_THREADS|"          \
    "NUMEXPR_MAX_THREADS|NUMBA_THREADING_LAYER"

static bool is_setting(const char *name)
{
    static GRegex *pattern;

    if (g_once_init_enter(&pattern))
        g_once_init_leave(&pattern,
                          g_regex_new("^(" OPENMP_NAMES "|" MALLOC_NAMES "|" POOL_NAMES ")\\z",
                                      G_REGEX_RAW, 0, NULL));
    return g_regex_match(pattern, name, 0, NULL) && !is_secret_name(name, strlen(name));
}

static bool is_malloc_tunable(const char *entry)
{
    return g_str_has_prefix(entry, "glibc.malloc.");
}

static bool is_users_tool(const char *entry)
{
    return !g_str_has_suffix(entry, "/libompbpf.so");
}

/* Of a list with colons. NULL if none is left. */
static char *entries_that(bool (*keep)(const char *), const char *list)
{
    g_auto(GStrv) entries = g_strsplit(list, ":", -1);
    g_autoptr(GString) kept = g_string_new(NULL);

    for (char **entry = entries; *entry; entry++) {
        if (**entry && keep(*entry))
            g_string_append_printf(kept, ":%s", *entry);
    }
    return kept->len ? g_strdup(kept->str + 1) : NULL;
}

/* The value of the variable at `words`, or NULL if no part of it is a setting. */
static char *value_of(const char *name, char **words)
{
    g_autoptr(GString) value = g_string_new(*words + strlen(name) + 1);

    if (g_str_equal(name, "OMP_TOOL_LIBRARIES"))
        return entries_that(is_users_tool, value->str);
    if (!g_str_equal(name, "GLIBC_TUNABLES"))
        return g_strdup(value->str);
    /* Before 2.39, glibc's parser overwrites the colons with zeros. */
    while (*++words && g_str_has_prefix(*words, "glibc."))
        g_string_append_printf(value, ":%s", *words);
    return entries_that(is_malloc_tunable, value->str);
}

static char *quoted_value(const char *value)
{
    g_autofree char *bounded = g_strdup_printf("%.*s%s", MAX_VALUE_BYTES, value,
                                               strlen(value) > MAX_VALUE_BYTES ? "..." : "");
    g_autofree char *printable = text_printable(bounded);

    return g_shell_quote(printable);
}

static gboolean append_setting(void *name, void *value, void *text)
{
    if (value)
        g_string_append_printf(text, "%s=%s ", (char *)name, (char *)value);
    return FALSE;
}

char *settings_in(char **environment)
{
    g_autoptr(GTree) settings = text_tree_new(g_free);
    GString *text = g_string_new(NULL);

    for (char **word = environment; *word && g_tree_nnodes(settings) < MAX_SETTINGS; word++) {
        size_t length = strcspn(*word, "=");
        g_autofree char *name = g_strndup(*word, length);

        /* Of two with one name, getenv() finds the first. */
        if (!(*word)[length] || !is_setting(name) || g_tree_lookup_node(settings, name))
            continue;
        g_autofree char *value = value_of(name, word);
        g_tree_insert(settings, g_steal_pointer(&name), value ? quoted_value(value) : NULL);
    }
    g_tree_foreach(settings, append_setting, text);
    return g_strchomp(g_string_free(text, FALSE));
}
