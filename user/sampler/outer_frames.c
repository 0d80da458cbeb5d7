/*
 * The thread has run on since its sample. So the callers in its memory are believed only if they
 * lead to the function at which the copy ended, and on to the root. If it has left that function,
 * the callers that were last found for it, at the same depth of the same stack, stand in. Where
 * two readings differ, a sample takes the callers of the one that is nearer in time.
 */
#include "sampler/outer_frames.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/clock.h"

#define KNOWN_CHAINS 1024

struct chain {
    uint32_t depth;
    __u64 *frames;
};

struct known_chain {
    uint64_t key;
    struct chain latest;
    struct chain earlier;
    uint64_t changed_ns; /* half way between their readings */
    uint64_t read_ns;
    bool is_proven; /* each call in the latest can lead to the next frame */
};

struct outer_frames {
    struct known_chain known[KNOWN_CHAINS];
    uint32_t image; /* whose memory is open */
    int memory_fd;
    uint64_t last_needed_ns;
};

struct outer_frames *outer_frames_new(void)
{
    struct outer_frames *outer = g_new0(struct outer_frames, 1);

    outer->memory_fd = -1;
    return outer;
}

void outer_frames_free(struct outer_frames *outer)
{
    for (size_t i = 0; i < KNOWN_CHAINS; i++) {
        g_free(outer->known[i].latest.frames);
        g_free(outer->known[i].earlier.frames);
    }
    if (outer->memory_fd >= 0)
        close(outer->memory_fd);
    g_free(outer);
}

int outer_frames_memory(struct outer_frames *outer, uint32_t image, pid_t tid)
{
    if (outer->image == image && outer->memory_fd >= 0)
        return outer->memory_fd;
    if (outer->memory_fd >= 0)
        close(outer->memory_fd);

    g_autofree char *path = g_strdup_printf("/proc/%d/mem", tid);
    outer->image = image;
    return outer->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
}

static uint64_t key_of(const struct walk_request *rest, uint32_t image)
{
    uint64_t address = unwind_code_address(&rest->registers);
    const struct mapping *mapping = address_space_find(rest->space, address, rest->time_ns);
    uint64_t start = address;
    uint64_t end;

    if (mapping && mapping->module &&
        module_function(mapping->module, address - mapping->bias, &start, &end))
        start += mapping->bias;
    return stack_hash_add(stack_hash_add(image, start), unwind_stack_pointer(&rest->registers));
}

/* Frames that have returned fail this at some link. */
static bool are_one_chain(const struct walk_request *request, const __u64 *frames, uint32_t depth)
{
    for (uint32_t i = 1; i < depth; i++) {
        if (!call_can_lead_to(request, frames[i], (frames[i - 1] & ~FRAME_INTERRUPTED) - 1))
            return false;
    }
    return true;
}

/* The thread may have overwritten the middle of a chain, so a doubtful one displaces no proven. */
static void remember(struct known_chain *known, uint64_t key, const struct walk_request *request,
                     const __u64 *frames, uint32_t depth)
{
    size_t bytes = depth * sizeof(*frames);
    uint64_t now_ns = monotonic_ns();
    bool is_same_place = known->key == key;

    if (is_same_place && known->latest.depth == depth &&
        memcmp(known->latest.frames, frames, bytes) == 0) {
        known->read_ns = now_ns;
        return;
    }

    bool is_proven = are_one_chain(request, frames, depth);
    if (!is_proven && is_same_place && known->is_proven)
        return;
    g_free(known->earlier.frames);
    *known = (struct known_chain){
        .key = key,
        .latest = {depth, g_memdup2(frames, bytes)},
        .earlier = known->latest,
        .changed_ns = is_same_place && known->is_proven ? (known->read_ns + now_ns) / 2 : 0,
        .read_ns = now_ns,
        .is_proven = is_proven,
    };
}

/* A word that has been overwritten can pass for generated code, whose caller is searched for. */
static bool are_in_code(const struct walk_request *request, const __u64 *frames, uint32_t depth)
{
    for (uint32_t i = 0; i < depth; i++) {
        if (!address_space_find(request->space, frames[i] & ~FRAME_INTERRUPTED, request->time_ns))
            return false;
    }
    return true;
}

enum walk_outcome walk_beyond_copy(struct outer_frames *outer, const struct walk_request *request,
                                   uint32_t image, pid_t tid, __u64 *frames, uint32_t *depth,
                                   uint64_t *cut)
{
    struct walk_request rest = *request;
    struct walk_request copied = *request;

    copied.last_registers = &rest.registers;

    enum walk_outcome outcome = finish_walk(&copied, frames, depth);
    uint32_t in_copy = *depth;
    if (outcome != WALK_FAILED)
        return outcome;

    uint64_t key = key_of(&rest, image);
    struct known_chain *known = &outer->known[key % KNOWN_CHAINS];

    rest.memory_fd = outer_frames_memory(outer, image, tid);
    rest.reads_beyond_copy = true;
    outer->last_needed_ns = request->time_ns;
    --*depth;
    if (finish_walk(&rest, frames, depth) == WALK_COMPLETE && *depth > in_copy &&
        call_can_lead_to(&rest, frames[in_copy], unwind_code_address(&rest.registers)) &&
        are_in_code(&rest, frames + in_copy, *depth - in_copy))
        remember(known, key, &rest, frames + in_copy, *depth - in_copy);
    *depth = in_copy;
    *cut = key;
    return outer_frames_recall(outer, key, request->time_ns, frames, depth) ? WALK_COMPLETE
                                                                            : WALK_FAILED;
}

bool outer_frames_recall(const struct outer_frames *outer, uint64_t cut, uint64_t time_ns,
                         __u64 *frames, uint32_t *depth)
{
    const struct known_chain *known = &outer->known[cut % KNOWN_CHAINS];
    const struct chain *chain = time_ns < known->changed_ns ? &known->earlier : &known->latest;

    if (known->key != cut || !chain->depth || *depth + chain->depth > MAX_FRAMES)
        return false;
    memcpy(frames + *depth, chain->frames, chain->depth * sizeof(*frames));
    *depth += chain->depth;
    return true;
}

uint64_t outer_frames_last_needed_ns(const struct outer_frames *outer)
{
    return outer->last_needed_ns;
}
