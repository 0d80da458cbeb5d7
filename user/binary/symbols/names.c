#include "binary/symbols/names.h"

#include <glib.h>
#include <stdlib.h>
#include <string.h>

/* The demangler recurses, and its output can be far longer than its input. */
#define MAX_MANGLED_LENGTH 4096
#define ANONYMOUS "(anonymous namespace)"
#define OPERATOR "operator"
/* Its symbol does not keep its name. No name of the user's is left in capitals. */
#define FLANG_MAIN_PROGRAM "MAIN"
#define TARGET_REGION "__omp_offloading_"

/* From the C++ runtime, whose header C cannot read. */
char *demangle_itanium(const char *mangled, char *buffer, size_t *size,
                       int *status) __asm__("__cxa_demangle");

/* Functions that clang generates for clauses. They belong to no one source function. */
static const char *clause_helper(const char *symbol)
{
    static const char *const helpers[][2] = {
        {".omp.reduction", "(OpenMP reduction)"},
        {".omp_combiner", "(OpenMP reduction)"},
        {".omp_initializer", "(OpenMP reduction)"},
        {".red_comb.", "(OpenMP reduction)"},
        {".red_init.", "(OpenMP reduction)"},
        {".omp.copyprivate", "(OpenMP data copy)"},
        {".omp_task_privates_map", "(OpenMP data copy)"},
        {".omp_task_dup", "(OpenMP data copy)"},
        {".omp_task_destructor", "(OpenMP data copy)"},
    };

    for (size_t i = 0; i < G_N_ELEMENTS(helpers); i++) {
        if (strstr(symbol, helpers[i][0]))
            return helpers[i][1];
    }
    return NULL;
}

enum outlining name_outlining(const char *symbol)
{
    if (!symbol || !strchr(symbol, '.') || clause_helper(symbol))
        return OUTLINED_NOT;
    if (strstr(symbol, ".omp_task_entry."))
        return OUTLINED_TASK_ENTRY;
    const char *outlined = g_strrstr(symbol, ".omp_outlined");
    if (outlined)
        return strstr(outlined, "_debug__") ? OUTLINED_INNER : OUTLINED_BODY;
    return strstr(symbol, "._omp_fn.") || strstr(symbol, "..omp_par") ? OUTLINED_BODY
                                                                      : OUTLINED_NOT;
}

char *name_undecorated(const char *symbol)
{
    if (g_str_has_prefix(symbol, "__GI_"))
        symbol += strlen("__GI_");
    /* gfortran joins a submodule's name to its module's with a dot. */
    const char *last = strstr(symbol, "_MOD_") ?: symbol;
    return g_strndup(symbol, last - symbol + strcspn(last, *symbol == '.' ? "@" : ".@"));
}

bool name_is_decorated(const char *symbol)
{
    return strpbrk(symbol, ".@") || g_str_has_prefix(symbol, "__GI_");
}

bool name_matches(const char *name, const char *pattern)
{
    const char *after_star = NULL;
    const char *retry = NULL;

    while (*name) {
        if (*pattern == '*') {
            after_star = ++pattern;
            retry = name;
        } else if (*pattern == *name || *pattern == '?') {
            pattern++;
            name++;
        } else if (after_star) {
            pattern = after_star;
            name = ++retry;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

static bool is_identifier_character(char character)
{
    return g_ascii_isalnum(character) || character == '_';
}

static size_t punctuator_length(const char *text)
{
    static const char *const longest_first[] = {"<=>", "<<=", ">>=", "->*", "()", "[]", "<<",
                                                ">>",  "->",  "++",  "--",  "&&", "||"};

    for (size_t i = 0; i < G_N_ELEMENTS(longest_first); i++) {
        if (g_str_has_prefix(text, longest_first[i]))
            return strlen(longest_first[i]);
    }
    return *text ? 1 + (text[1] == '=') : 0;
}

/* The length of the operator's name at text, whose brackets pair with nothing; or 0. */
static size_t operator_length(const char *name, const char *text)
{
    if (!g_str_has_prefix(text, OPERATOR) || (text > name && is_identifier_character(text[-1])))
        return 0;
    const char *rest = text + strlen(OPERATOR);
    if (is_identifier_character(*rest))
        return 0;
    rest += *rest == ' ' || *rest == '"' ? strcspn(rest, "(") : punctuator_length(rest);
    return rest - text + (*rest == ' ');
}

/* The length of the bracketed group at text. Inside parentheses, < and > may be comparisons. */
static size_t group_length(const char *text)
{
    int parentheses = 0;
    int others = 0;
    size_t length = 0;

    do {
        char character = text[length++];

        parentheses += (character == '(') - (character == ')');
        if (!parentheses)
            others += !!strchr("<{[", character) - !!strchr(">}]", character);
    } while (text[length] && (parentheses > 0 || others > 0));
    return length;
}

static size_t qualifiers_length(const char *text)
{
    static const char *const qualifiers[] = {" const", " volatile", " &&", " &"};
    size_t length = 0;

    for (size_t i = 0; i < G_N_ELEMENTS(qualifiers); i++) {
        if (g_str_has_prefix(text + length, qualifiers[i]))
            length += strlen(qualifiers[i]);
    }
    return length;
}

/* "void ns::f<int>(int) const::{lambda()#1}::operator()()" keeps its scopes and templates. */
static char *without_signature(const char *demangled)
{
    GString *name = g_string_new(NULL);

    for (const char *text = demangled; *text;) {
        size_t kept = operator_length(demangled, text);

        if (!kept && (strchr("<{", *text) || g_str_has_prefix(text, ANONYMOUS)))
            kept = group_length(text);
        if (kept) {
            g_string_append_len(name, text, (gssize)kept);
            text += kept;
        } else if (*text == '(' || *text == '[') {
            text += group_length(text);
            text += qualifiers_length(text);
        } else if (*text == ' ') {
            g_string_truncate(name, 0); /* that was the return type */
            text++;
        } else {
            g_string_append_c(name, *text++);
        }
    }
    return g_string_free(name, false);
}

static char *demangle_cpp(const char *symbol)
{
    int status;
    char *demangled =
        strlen(symbol) > MAX_MANGLED_LENGTH ? NULL : demangle_itanium(symbol, NULL, NULL, &status);

    if (!demangled)
        return NULL;
    /* "vtable for X", "TLS init function for x" and the like are phrases. */
    bool is_phrase = symbol[2] == 'T' || symbol[2] == 'G';
    char *name = is_phrase ? g_strdup(demangled) : without_signature(demangled);
    free(demangled);
    return name;
}

/* gfortran's __MODULE_MOD_NAME. */
static char *demangle_gfortran(const char *symbol)
{
    const char *separator = strstr(symbol, "_MOD_");

    if (!separator || !g_str_has_prefix(symbol, "__") || !g_ascii_islower(symbol[2]))
        return NULL;
    return g_strdup_printf("%.*s::%s", (int)(separator - symbol - 2), symbol + 2,
                           separator + strlen("_MOD_"));
}

/*
 * After flang's _Q, each scope is a capital and a name in lower case: M for a module, F for a
 * procedure or, with no name, the main program; last comes P for a procedure or E for a variable.
 * Submodules (S) and blocks (B) are left out, as flang's DWARF leaves them out.
 */
static char *demangle_flang(const char *symbol)
{
    g_autoptr(GString) name = g_string_new(NULL);
    char kind = 0;

    if (g_str_equal(symbol, "_QQmain"))
        return g_strdup(FLANG_MAIN_PROGRAM);
    for (const char *scope = symbol + strlen("_Q"); *scope;) {
        size_t length = strspn(scope + 1, "abcdefghijklmnopqrstuvwxyz0123456789_$");

        kind = *scope++;
        if (!strchr("MSFBPE", kind) || (!length && kind != 'F'))
            return NULL;
        if (kind != 'S' && kind != 'B') {
            g_string_append(name, name->len ? "::" : "");
            g_string_append_len(name, length ? scope : FLANG_MAIN_PROGRAM, (gssize)length ?: -1);
        }
        scope += length;
    }
    return kind == 'P' || kind == 'E' ? g_strdup(name->str) : NULL;
}

/* A target region that runs on the host is __omp_offloading_DEVICE_FILE_FUNCTION_lLINE. */
static char *function_of_target_region(const char *symbol)
{
    g_auto(GStrv) parts = g_strsplit(symbol + strlen(TARGET_REGION), "_", 3);
    const char *line = g_strv_length(parts) == 3 ? g_strrstr(parts[2], "_l") : NULL;

    return line ? g_strndup(parts[2], line - parts[2]) : g_strdup(symbol);
}

char *name_in_source(const char *symbol)
{
    if (clause_helper(symbol))
        return g_strdup(clause_helper(symbol));
    g_autofree char *plain = g_str_has_prefix(symbol, TARGET_REGION)
                                 ? function_of_target_region(symbol)
                                 : name_undecorated(symbol);
    char *name = g_str_has_prefix(plain, "_Z")   ? demangle_cpp(plain)
                 : g_str_has_prefix(plain, "_Q") ? demangle_flang(plain)
                                                 : demangle_gfortran(plain);
    if (name && *name)
        return name;
    g_free(name);
    return g_strdup(*plain ? plain : symbol);
}

char *name_of_variable(const char *symbol)
{
    const char *dot = strchr(symbol, '.');
    bool is_clang_static = dot && (g_ascii_isalpha(dot[1]) || dot[1] == '_') &&
                           !g_str_has_prefix(dot, ".lto_priv") && !g_str_has_prefix(dot, ".llvm");

    return is_clang_static ? g_strdup(symbol) : name_in_source(symbol);
}
