#include "export/palette.h"

const struct swatch *state_swatch(enum state state)
{
    static const struct swatch swatches[STATE_COUNT] = {
        [STATE_WORK] = {"work", 0x009e73},       [STATE_RUNTIME] = {"runtime", 0x56b4e9},
        [STATE_BARRIER] = {"barrier", 0xe69f00}, [STATE_TASKWAIT] = {"taskwait", 0xf0e442},
        [STATE_LOCK] = {"lock", 0xd55e00},       [STATE_IDLE] = {"idle", 0xd6d6d6},
        [STATE_BLOCKED] = {"blocked", 0x5a6fe0}, [STATE_PREEMPTED] = {"preempted", 0xcc79a7},
        [STATE_MPI] = {"mpi", 0xa6761d},
    };

    return &swatches[state];
}

const struct swatch *frame_swatch(const struct frame *frame, enum state leaf_state)
{
    static const struct swatch other = {"other", 0xe9e9e9};
    static const struct swatch body = {"region or task", 0xb9a9ee};
    static const struct swatch origins[] = {
        [ORIGIN_PROGRAM] = {"program", 0x7fd3b4},
        [ORIGIN_SYSTEM] = {"system library", 0xcde8dc},
        [ORIGIN_RUNTIME] = {"OpenMP library", 0xc3e3f7},
        [ORIGIN_MPI] = {"MPI", 0xf4c6dd},
        [ORIGIN_KERNEL] = {"kernel", 0xecd5a8},
    };

    if (leaf_state != STATE_WORK)
        return state_swatch(leaf_state);
    if (!frame || frame->kind == FRAME_MARKER || frame->origin >= G_N_ELEMENTS(origins))
        return &other;
    return frame->kind == FRAME_FUNCTION ? &origins[frame->origin] : &body;
}

uint32_t phase_colour(guint index)
{
    static const uint32_t colours[] = {0xa6c8f0, 0xf7c59f, 0xc9b6e8, 0xb5dfa8,
                                       0xf2a9b8, 0xe8df94, 0x9fdcd8};

    return colours[index % G_N_ELEMENTS(colours)];
}
