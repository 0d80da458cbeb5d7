#include "binary/spin/machine.h"

#include "binary/code/callee.h"
#include "binary/elf/imports.h"
#include "binary/module_private.h"
#include "binary/x86_64/operands.h"

#define WORD_SIZE 8
#define DECODED_CACHE_SIZE 256
#define SYSTEM_CALL_YIELD 24
#define SYSTEM_CALL_FUTEX 202

#define REGISTER(name) machine->registers[MACHINE_REGISTER(name)]
#define FLAGS machine->registers[MACHINE_FLAGS]

void machine_start(struct machine *machine, struct module *module, uint64_t address)
{
    *machine = (struct machine){.module = module, .next = address};
    for (size_t i = 0; i < ARCH_MACHINE_REGISTERS; i++)
        machine->registers[i] = datum_mix(datum_exact(i), datum_exact(UINT32_MAX));
    machine->stacks[0] = REGISTER(RSP).number;
    machine->stacks[1] = REGISTER(RBP).number;
}

void machine_load(struct machine *machine, const struct unwind_registers *registers)
{
    for (size_t i = 0; i < UNWIND_REGISTER_COUNT; i++) {
        if (registers->known >> i & 1)
            machine->registers[operand_register(zydis_dwarf_registers[i])] =
                datum_exact(registers->value[i]);
    }
    /* One bit of the real register is always set. */
    FLAGS = registers->flags ? datum_exact(registers->flags) : FLAGS;
    machine->stacks[0] = machine->stacks[1] = REGISTER(RSP).number;
    machine->is_sampled = true;
}

/* The low four bits of the opcode say what jcc and setcc test. */
static struct datum condition_of(const struct machine *machine, const struct decoded *decoded)
{
    unsigned code = decoded->instruction.opcode & 15;
    bool carry = FLAGS.number & ZYDIS_CPUFLAG_CF;
    bool zero = FLAGS.number & ZYDIS_CPUFLAG_ZF;
    bool sign = FLAGS.number & ZYDIS_CPUFLAG_SF;
    bool overflow = FLAGS.number & ZYDIS_CPUFLAG_OF;
    bool parity = FLAGS.number & ZYDIS_CPUFLAG_PF;
    bool less = sign != overflow;
    const bool tests[] = {overflow, carry, zero, carry || zero, sign, parity, less, less || zero};

    return FLAGS.is_exact ? datum_exact(tests[code / 2] ^ code % 2)
                          : datum_mix(FLAGS, datum_exact(code));
}

/* Of left - right. */
static struct datum flags_of(struct datum left, struct datum right, unsigned bits)
{
    uint64_t first = left.number << (64 - bits);
    uint64_t second = right.number << (64 - bits);
    int64_t result;
    bool overflows = __builtin_sub_overflow((int64_t)first, (int64_t)second, &result);

    if (!left.is_exact || !right.is_exact)
        return datum_mix(left, right);
    return datum_exact((first < second ? ZYDIS_CPUFLAG_CF : 0) | (result ? 0 : ZYDIS_CPUFLAG_ZF) |
                       (result < 0 ? ZYDIS_CPUFLAG_SF : 0) | (overflows ? ZYDIS_CPUFLAG_OF : 0));
}

static bool has_twin_operands(const struct decoded *decoded)
{
    const ZydisDecodedOperand *last =
        &decoded->operands[decoded->instruction.operand_count_visible - 1];

    return last[0].type == ZYDIS_OPERAND_TYPE_REGISTER && last[-1].type == last[0].type &&
           last[-1].reg.value == last[0].reg.value;
}

static bool add(struct machine *machine, const struct decoded *decoded, struct datum amount,
                uint64_t factor)
{
    struct datum old = operand_read(machine, decoded, 0);

    FLAGS = flags_of(old, datum_sum(datum_exact(0), amount, -factor), decoded->operands[0].size);
    return decoded->instruction.mnemonic == ZYDIS_MNEMONIC_CMP ||
           operand_write(machine, decoded, 0, datum_sum(old, amount, factor));
}

static bool combine_bits(struct machine *machine, const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    struct datum left = operand_read(machine, decoded, 0);
    struct datum right = operand_read(machine, decoded, 1);
    struct datum result = datum_mix(left, right);

    if (mnemonic == ZYDIS_MNEMONIC_XOR && has_twin_operands(decoded))
        result = datum_exact(0);
    else if (!left.is_exact || !right.is_exact)
        result.labour += mnemonic == ZYDIS_MNEMONIC_XOR;
    else if (mnemonic == ZYDIS_MNEMONIC_XOR)
        result = datum_exact(left.number ^ right.number);
    else if (mnemonic == ZYDIS_MNEMONIC_OR)
        result = datum_exact(left.number | right.number);
    else
        result = datum_exact(left.number & right.number);
    FLAGS = flags_of(result, datum_exact(0), decoded->operands[0].size);
    return mnemonic == ZYDIS_MNEMONIC_TEST || operand_write(machine, decoded, 0, result);
}

static struct datum with_sign(struct datum datum, unsigned bits)
{
    if (datum.is_exact)
        datum.number = (int64_t)(datum.number << (64 - bits)) >> (64 - bits);
    return datum;
}

/* What a try for the lock at an address finds, as a source of its own. */
static struct datum attempt(struct machine *machine, struct datum address)
{
    struct datum outcome = memory_read(machine, ~address.number);

    machine->conduct.attempts |= outcome.sources;
    if (address.is_exact)
        machine->conduct.variable = address.number;
    return outcome;
}

/* The word stays as it is, as it would if the lock were taken. */
static bool run_atomic(struct machine *machine, const struct decoded *decoded)
{
    ZydisMnemonic mnemonic = decoded->instruction.mnemonic;
    struct datum given = operand_read(machine, decoded, 1);

    if (mnemonic == ZYDIS_MNEMONIC_OR || mnemonic == ZYDIS_MNEMONIC_ADD)
        return given.is_exact && !given.number; /* a fence */

    struct datum address = operand_address(machine, decoded, 0);
    struct datum found = attempt(machine, address);
    if (mnemonic == ZYDIS_MNEMONIC_XCHG)
        return operand_write(machine, decoded, 1, found);
    FLAGS = found;
    if (mnemonic != ZYDIS_MNEMONIC_CMPXCHG)
        return mnemonic == ZYDIS_MNEMONIC_BTS;
    machine->conduct.updates |= ((given.sources | REGISTER(RAX).sources) &
                                 (found.sources | memory_source(machine, address.number))) != 0;
    REGISTER(RAX) = found;
    return true;
}

static bool is_flags(const ZydisDecodedOperand *operand)
{
    return operand->type == ZYDIS_OPERAND_TYPE_REGISTER &&
           ZydisRegisterGetClass(operand->reg.value) == ZYDIS_REGCLASS_FLAGS;
}

/* Every result is made up from every input. A back-off doubles and limits its count. */
static bool run_unknown(struct machine *machine, const struct decoded *decoded)
{
    const ZydisDecodedInstruction *instruction = &decoded->instruction;
    struct datum result = instruction->cpu_flags->tested ? FLAGS : datum_exact(0);
    bool is_known = true;

    machine->conduct.computations++;
    result = datum_mix(result, datum_exact(instruction->mnemonic));
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (!is_flags(&decoded->operands[i]) &&
            decoded->operands[i].actions &
                (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
            result = datum_mix(result, operand_read(machine, decoded, i));
    }
    result.labour += instruction->meta.category != ZYDIS_CATEGORY_CMOV &&
                     instruction->meta.category != ZYDIS_CATEGORY_DATAXFER &&
                     instruction->mnemonic != ZYDIS_MNEMONIC_SHL;
    for (size_t i = 0; i < instruction->operand_count; i++) {
        if (!(decoded->operands[i].actions & ZYDIS_OPERAND_ACTION_MASK_WRITE))
            continue;
        if (is_flags(&decoded->operands[i]))
            FLAGS = result;
        else
            is_known &= operand_write(machine, decoded, i, result);
    }
    return is_known;
}

/* No two readings are equal. */
static struct datum read_clock(struct machine *machine)
{
    machine->conduct.reads_clock = true;
    return machine->time = datum_mix(machine->time, machine->time);
}

static struct datum pop(struct machine *machine)
{
    REGISTER(RSP).number += WORD_SIZE;
    return memory_read(machine, REGISTER(RSP).number - WORD_SIZE);
}

static bool run_plain(struct machine *machine, const struct decoded *decoded)
{
    switch (decoded->instruction.mnemonic) {
    case ZYDIS_MNEMONIC_NOP:
    case ZYDIS_MNEMONIC_ENDBR64:
        return true;
    case ZYDIS_MNEMONIC_PAUSE:
    case ZYDIS_MNEMONIC_TPAUSE:
    case ZYDIS_MNEMONIC_UMWAIT:
        return machine->conduct.relaxes = true;
    case ZYDIS_MNEMONIC_RDTSC:
    case ZYDIS_MNEMONIC_RDTSCP:
        REGISTER(RAX) = REGISTER(RDX) = read_clock(machine);
        return true;
    case ZYDIS_MNEMONIC_MOV:
    case ZYDIS_MNEMONIC_MOVZX:
    case ZYDIS_MNEMONIC_LEA:
        return operand_write(machine, decoded, 0, operand_read(machine, decoded, 1));
    case ZYDIS_MNEMONIC_MOVSX:
    case ZYDIS_MNEMONIC_MOVSXD:
    case ZYDIS_MNEMONIC_CDQE:
        return operand_write(
            machine, decoded, 0,
            with_sign(operand_read(machine, decoded, 1), decoded->operands[1].size));
    case ZYDIS_MNEMONIC_ADD:
        return add(machine, decoded, operand_read(machine, decoded, 1), 1);
    case ZYDIS_MNEMONIC_SUB:
    case ZYDIS_MNEMONIC_CMP:
        return add(machine, decoded, operand_read(machine, decoded, 1), -1);
    case ZYDIS_MNEMONIC_INC:
        return add(machine, decoded, datum_exact(1), 1);
    case ZYDIS_MNEMONIC_DEC:
        return add(machine, decoded, datum_exact(1), -1);
    case ZYDIS_MNEMONIC_AND:
    case ZYDIS_MNEMONIC_OR:
    case ZYDIS_MNEMONIC_XOR:
    case ZYDIS_MNEMONIC_TEST:
        return combine_bits(machine, decoded);
    case ZYDIS_MNEMONIC_PXOR:
    case ZYDIS_MNEMONIC_XORPS:
    case ZYDIS_MNEMONIC_VXORPS:
        return has_twin_operands(decoded) && operand_write(machine, decoded, 0, datum_exact(0));
    case ZYDIS_MNEMONIC_XCHG:
        return has_twin_operands(decoded);
    case ZYDIS_MNEMONIC_PUSH:
        return memory_write(machine, REGISTER(RSP).number -= WORD_SIZE,
                            operand_read(machine, decoded, 0));
    case ZYDIS_MNEMONIC_POP:
        return operand_write(machine, decoded, 0, pop(machine));
    case ZYDIS_MNEMONIC_LEAVE:
        REGISTER(RSP) = REGISTER(RBP);
        REGISTER(RBP) = pop(machine);
        return true;
    default:
        if (decoded->instruction.meta.category == ZYDIS_CATEGORY_CMOV && FLAGS.is_exact)
            return !condition_of(machine, decoded).number ||
                   operand_write(machine, decoded, 0, operand_read(machine, decoded, 1));
        return decoded->instruction.meta.category == ZYDIS_CATEGORY_SETCC
                   ? operand_write(machine, decoded, 0, condition_of(machine, decoded))
                   : run_unknown(machine, decoded);
    }
}

static struct machine_step system_call(struct machine *machine)
{
    uint64_t number = REGISTER(RAX).is_exact ? REGISTER(RAX).number : 0;

    if (number == SYSTEM_CALL_FUTEX)
        return (struct machine_step){
            .kind = STEP_FUTEX, .futex_operation = REGISTER(RSI), .futex_value = REGISTER(RDX)};
    machine->conduct.relaxes = true;
    REGISTER(RAX) = datum_exact(0);
    return (struct machine_step){.kind = number == SYSTEM_CALL_YIELD ? STEP_ON : STEP_STUCK};
}

static struct machine_step call_or_jump(struct machine *machine, const struct decoded *decoded)
{
    const ZydisDecodedOperand *operand = &decoded->operands[0];
    struct machine_step step = {
        .kind = STEP_CALL, .is_tail_call = decoded->instruction.mnemonic == ZYDIS_MNEMONIC_JMP};
    uint64_t fixed = 0;
    bool is_fixed = zydis_fixed_address(decoded, operand, &fixed);
    bool is_direct = operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE;
    const struct import *import = !is_fixed   ? NULL
                                  : is_direct ? import_of_stub(machine->module, fixed)
                                              : import_in_slot(machine->module, fixed);

    if (import) {
        step.callee = import->name;
        step.target = import->definition;
    } else if (step.is_tail_call) {
        struct datum target = is_direct ? datum_exact(fixed) : operand_read(machine, decoded, 0);

        machine->next = target.number;
        step.kind = target.is_exact ? STEP_ON : STEP_DISPATCH;
    } else if (is_direct) {
        step.callee = callee_at(machine->module, fixed).name;
        step.target = fixed;
    }
    return step;
}

static bool return_to_caller(struct machine *machine)
{
    REGISTER(RSP).number += WORD_SIZE;
    if (!machine->depth) {
        machine->stacks[1] = REGISTER(RBP).number;
        return false;
    }
    machine->next = machine->returns[--machine->depth];
    return true;
}

static void *new_decoded_cache(struct module *module G_GNUC_UNUSED)
{
    return g_new0(struct decoded, DECODED_CACHE_SIZE);
}

/* The ways through a stretch of code overlap, and decoding is most of the cost. NULL if it fails.
 */
static const struct decoded *decode_once(struct module *module, uint64_t address)
{
    struct decoded *cache = module_cache(module, CACHE_DECODED, new_decoded_cache, g_free);
    struct decoded *decoded = &cache[address / 2 % DECODED_CACHE_SIZE];
    struct instruction bounds = {.range = {address, address + ZYDIS_MAX_INSTRUCTION_LENGTH}};

    if (decoded->address != address && !zydis_decode_in(module, &bounds, decoded))
        decoded->address = 0;
    return decoded->address ? decoded : NULL;
}

struct machine_step machine_step(struct machine *machine)
{
    const struct decoded *decoded = decode_once(machine->module, machine->next);
    struct machine_step branch = {.kind = STEP_BRANCH};

    if (!decoded)
        return (struct machine_step){.kind = STEP_STUCK};
    machine->next += decoded->instruction.length;
    switch (decoded->instruction.meta.category) {
    case ZYDIS_CATEGORY_COND_BR:
        branch.condition = condition_of(machine, decoded);
        return decoded->instruction.cpu_flags->tested &&
                       zydis_fixed_address(decoded, &decoded->operands[0], &branch.target)
                   ? branch
                   : (struct machine_step){.kind = STEP_STUCK};
    case ZYDIS_CATEGORY_CALL:
    case ZYDIS_CATEGORY_UNCOND_BR:
        return call_or_jump(machine, decoded);
    case ZYDIS_CATEGORY_RET:
        return (struct machine_step){.kind = return_to_caller(machine) ? STEP_ON : STEP_RETURN};
    case ZYDIS_CATEGORY_SYSCALL:
        return system_call(machine);
    case ZYDIS_CATEGORY_INTERRUPT:
    case ZYDIS_CATEGORY_STRINGOP:
    case ZYDIS_CATEGORY_RDRAND:
    case ZYDIS_CATEGORY_RDSEED:
        return (struct machine_step){.kind = STEP_STUCK};
    default:
        break;
    }

    bool is_atomic = decoded->instruction.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
                     (decoded->instruction.mnemonic == ZYDIS_MNEMONIC_XCHG &&
                      decoded->operands[0].type == ZYDIS_OPERAND_TYPE_MEMORY);
    bool has_run = is_atomic ? run_atomic(machine, decoded) : run_plain(machine, decoded);
    return (struct machine_step){.kind = has_run ? STEP_ON : STEP_STUCK};
}

bool machine_enter(struct machine *machine, const struct machine_step *call)
{
    if (!call->is_tail_call) {
        if (machine->depth == MACHINE_MAX_CALLS)
            return false;
        machine->returns[machine->depth++] = machine->next;
        REGISTER(RSP).number -= WORD_SIZE;
    }
    machine->next = call->target;
    return true;
}

bool machine_skip_call(struct machine *machine, const struct machine_step *call,
                       enum quiet_call effect)
{
    struct datum result = {.number = effect};

    machine->conduct.relaxes |= effect == QUIET_YIELD;
    if (effect == QUIET_TRY_LOCK)
        result = attempt(machine, REGISTER(RDI));
    if (effect == QUIET_CLOCK || effect == QUIET_CLOCK_BY_POINTER)
        result = read_clock(machine);
    if (effect == QUIET_CLOCK_BY_POINTER) {
        /* Either of the first two arguments may point to two words for the time. */
        machine->stack_may_hold_time |= !memory_is_stack(machine, REGISTER(RDI).number) &&
                                        !memory_is_stack(machine, REGISTER(RSI).number);
        for (uint64_t offset = 0; offset <= WORD_SIZE; offset += WORD_SIZE) {
            memory_write(machine, REGISTER(RDI).number + offset, result);
            memory_write(machine, REGISTER(RSI).number + offset, result);
        }
    }
    REGISTER(RAX) = FLAGS = machine->registers[MACHINE_FIRST_VECTOR] = result;
    return !call->is_tail_call || return_to_caller(machine);
}
