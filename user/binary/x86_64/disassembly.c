#include "binary/code/disassembly.h"

#include <glib.h>
#include <string.h>

#include "binary/x86_64/zydis.h"

#define SMALLEST_VECTOR_BITS 128

static bool is_gather_or_scatter(const struct decoded *decoded)
{
    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
            operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB)
            return true;
    }
    return false;
}

/* Where Zydis's spelling is one that GNU as or llvm-mc refuses. */
static void respell(const struct decoded *decoded, GString *text)
{
    if (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_NOP)
        g_string_assign(text, "nop");
    if (is_gather_or_scatter(decoded)) {
        g_string_replace(text, "dword ptr ", "", 0);
        g_string_replace(text, "qword ptr ", "", 0);
    }
    g_string_replace(text, " {r", ", {r", 0);
    g_string_replace(text, " {sae", ", {sae", 0);
    for (char number = '0'; *text->str == 'f' && number < '8'; number++)
        g_string_replace(text, (char[]){' ', 's', 't', number, 0},
                         (char[]){' ', 's', 't', '(', number, ')', 0}, 0);
}

static void format(const struct decoded *decoded, char *buffer, size_t size)
{
    static const struct {
        ZydisFormatterProperty property;
        ZyanUPointer value;
    } style[] = {
        {ZYDIS_FORMATTER_PROP_FORCE_SIZE, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_FORCE_RELATIVE_RIPREL, ZYAN_TRUE},
        {ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE},
        {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_DISP_PADDING, ZYDIS_PADDING_DISABLED},
        {ZYDIS_FORMATTER_PROP_IMM_PADDING, ZYDIS_PADDING_DISABLED},
    };
    ZydisFormatter formatter;

    ZydisFormatterInit(&formatter, ZYDIS_FORMATTER_STYLE_INTEL);
    for (size_t i = 0; i < G_N_ELEMENTS(style); i++)
        ZydisFormatterSetProperty(&formatter, style[i].property, style[i].value);
    ZydisFormatterFormatInstruction(&formatter, &decoded->instruction, decoded->operands,
                                    decoded->instruction.operand_count_visible, buffer, size,
                                    decoded->address, NULL);
    g_autoptr(GString) text = g_string_new(buffer);
    respell(decoded, text);
    g_strlcpy(buffer, text->str, size);
}

static unsigned widest_vector(const struct decoded *decoded)
{
    unsigned bits = 0;

    for (size_t i = 0; i < decoded->instruction.operand_count_visible; i++) {
        const ZydisDecodedOperand *operand = &decoded->operands[i];

        if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER)
            bits = MAX(bits, ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, operand->reg.value));
    }
    return bits >= SMALLEST_VECTOR_BITS ? bits : 0;
}

static bool contains_any(const char *mnemonic, const char *const *parts)
{
    while (*parts && !strstr(mnemonic, *parts))
        parts++;
    return *parts;
}

/* Scalar code too moves, clears, masks and shuffles whole registers, so those prove nothing. */
static enum arithmetic arithmetic_of(const struct decoded *decoded, unsigned memory_bits)
{
    static const char *const neutral[] = {"xor",  "andp",  "andnp",     "orp", "unpck", "shuf",
                                          "perm", "blend", "broadcast", "ins", "extr",  NULL};
    static const char *const scalar_conversions[] = {"ss2", "sd2", NULL};
    const char *mnemonic = ZydisMnemonicGetString(decoded->instruction.mnemonic);
    const char *plain = mnemonic + (*mnemonic == 'v');

    if (decoded->instruction.meta.category == ZYDIS_CATEGORY_X87_ALU)
        return ARITHMETIC_SCALAR;
    if (!widest_vector(decoded) || contains_any(plain, neutral))
        return ARITHMETIC_OTHER;
    if (g_str_has_prefix(plain, "mov"))
        return memory_bits >= SMALLEST_VECTOR_BITS ? ARITHMETIC_VECTOR_MOVE : ARITHMETIC_OTHER;
    if (*plain != 'p' && (g_str_has_suffix(plain, "ss") || g_str_has_suffix(plain, "sd") ||
                          contains_any(plain, scalar_conversions)))
        return ARITHMETIC_SCALAR;
    return ARITHMETIC_VECTOR;
}

struct disassembly disassemble(const uint8_t *bytes, size_t size, uint64_t address)
{
    struct disassembly result = {.text = "(bad)"};
    struct decoded decoded;

    if (!zydis_decode(bytes, size, address, &decoded))
        return result;
    const ZydisDecodedOperand *memory = zydis_memory_operand(&decoded);
    format(&decoded, result.text, sizeof(result.text));
    result.arithmetic = arithmetic_of(&decoded, memory ? memory->size : 0);
    if (result.arithmetic >= ARITHMETIC_VECTOR)
        result.vector_bits = widest_vector(&decoded);
    result.repeats = decoded.instruction.attributes &
                     (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE);
    result.uses_data =
        memory && memory->mem.base != ZYDIS_REGISTER_RSP &&
        memory->mem.base != ZYDIS_REGISTER_RIP &&
        (memory->mem.base != ZYDIS_REGISTER_RBP || memory->mem.index != ZYDIS_REGISTER_NONE);
    result.does_nothing = decoded.instruction.mnemonic == ZYDIS_MNEMONIC_NOP ||
                          decoded.instruction.mnemonic == ZYDIS_MNEMONIC_ENDBR64;
    return result;
}
