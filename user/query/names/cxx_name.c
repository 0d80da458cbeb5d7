#include "query/names/cxx_name.h"

#include <stdbool.h>
#include <string.h>

#define OPERATOR "operator"

static bool is_in_word(char character)
{
    return g_ascii_isalnum(character) || character == '_' || character & 0x80;
}

/* The length of "operator<<" and the like, whose brackets open nothing; or 0. */
static size_t operator_length(const char *name, const char *at)
{
    static const char *const signs[] = {
        "<=>", "<<=", ">>=", "->*", "<<", ">>", "<=", ">=", "->", "()", "[]", "<", ">"};

    if ((at > name && is_in_word(at[-1])) || !g_str_has_prefix(at, OPERATOR))
        return 0;
    for (size_t i = 0; i < G_N_ELEMENTS(signs); i++) {
        if (g_str_has_prefix(at + strlen(OPERATOR), signs[i]))
            return strlen(OPERATOR) + strlen(signs[i]);
    }
    return strlen(OPERATOR) + strspn(at + strlen(OPERATOR), "+-*/%^&|~!=,");
}

/* The length of the template arguments at `at`, which end a scope or the name; or 0. */
static size_t template_length(const char *name, const char *start)
{
    int depth = 0;
    int parentheses = 0;

    for (const char *at = start; *(at += operator_length(name, at)); at++) {
        parentheses += (*at == '(') - (*at == ')');
        if (!parentheses)
            depth += (*at == '<') - (*at == '>');
        if (!depth)
            return strchr(": ([", at[1]) ? at + 1 - start : 0;
    }
    return 0;
}

char *name_without_templates(const char *name)
{
    GString *bare = g_string_new(NULL);
    bool has_templates = true;

    for (const char *at = name; *at;) {
        size_t length = operator_length(name, at);
        /* Python's "<module>" and gcc's "<lambda()>" follow no word. */
        bool takes_arguments = length || is_in_word(*at);

        g_string_append_len(bare, at, (gssize)MAX(length, 1));
        at += MAX(length, 1);

        const char *arguments = at + (length && *at == ' ');
        if (!has_templates || !takes_arguments || *arguments != '<')
            continue;
        /* After a bracket that opens none, it is not a name of C++. */
        has_templates = (length = template_length(name, arguments));
        at = length ? arguments + length : at;
    }
    return g_string_free(bare, FALSE);
}

const char *name_after_scope(const char *name)
{
    int depth = 0;

    for (const char *at = name; *at; at++) {
        if (!depth && (*at == ' ' || *at == '[' || operator_length(name, at)))
            return NULL;
        depth += !!strchr("<({", *at) - !!strchr(">)}", *at);
        if (!depth && g_str_has_prefix(at, "::"))
            return at[2] ? at + 2 : NULL;
    }
    return NULL;
}

char **name_forms(const char *name)
{
    GPtrArray *forms = g_ptr_array_new();
    g_autofree char *bare = name_without_templates(name);

    if (!g_str_equal(bare, name))
        g_ptr_array_add(forms, g_strdup(name));
    for (const char *rest = bare; rest; rest = name_after_scope(rest))
        g_ptr_array_add(forms, g_strdup(rest));
    g_ptr_array_add(forms, NULL);
    return (char **)g_ptr_array_free(forms, FALSE);
}
