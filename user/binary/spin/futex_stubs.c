#include "binary/spin/futex_stubs.h"

#include <linux/futex.h>

#include "binary/spin/machine.h"

#define MAX_STUB_BYTES 128
#define MAX_STUB_STEPS 16
#define LOCK_HAS_WAITERS 2

static bool equals(struct datum datum, uint64_t number)
{
    return datum.is_exact && datum.number == number;
}

static bool reaches_futex(struct machine machine, unsigned steps)
{
    while (steps-- > 0) {
        struct machine_step step = machine_step(&machine);

        if (step.kind == STEP_FUTEX)
            return (equals(step.futex_operation, FUTEX_WAIT_PRIVATE) &&
                    equals(step.futex_value, LOCK_HAS_WAITERS)) ||
                   (equals(step.futex_operation, FUTEX_WAKE_PRIVATE) &&
                    equals(step.futex_value, 1));
        if (step.kind == STEP_BRANCH) {
            if (reaches_futex(machine, steps))
                return true;
            machine.next = step.target;
        } else if (step.kind != STEP_ON) {
            break;
        }
    }
    return false;
}

bool is_futex_stub(struct module *module, uint64_t address)
{
    struct machine machine;
    uint64_t start;
    uint64_t end;

    if (!module_function(module, address, &start, &end) || end - start > MAX_STUB_BYTES)
        return false;
    machine_start(&machine, module, start);
    return reaches_futex(machine, MAX_STUB_STEPS);
}
