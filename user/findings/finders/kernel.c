/* Work in kernel mode. The gain is that of not entering the kernel there at all. */
#include "arch_kernel.h"
#include "base/format.h"
#include "findings/culprits.h"
#include "findings/finders/finders.h"
#include "profile/place.h"

/* Unmapping a page costs at least this part of what faulting it in does. */
#define RELEASE_SHARE 0.03

static const char *const memory_words[] = {
    "page_fault", "mm_fault", "mmap", "munmap", "mremap", "madvise", "brk", NULL,
};
static const char *const release_words[] = {"munmap", "madvise", "brk", NULL};
/* These fault pages in too, but no change to the heap would make them go away. */
static const char *const transfer_words[] = {"sys_read", "sys_pread", "sys_write", "sys_pwrite",
                                             "execve",   "do_exit",   NULL};
/* The machine's business, which lands on whatever line is running. */
static const char *const interrupt_words[] = {ARCH_INTERRUPT_WORDS, NULL};

static uint64_t kernel_cost(const struct findings *findings, const struct total *total)
{
    const struct context *context = profile_context(findings->profile, total->context);

    if (!(context->flags & CONTEXT_IN_KERNEL) ||
        place_calls_any(findings->profile, context->stack, interrupt_words))
        return 0;
    return findings_with_preemption_ns(findings, findings_delay_ns(findings, total, STATE_WORK));
}

static uint64_t memory_cost(const struct findings *findings, const struct total *total)
{
    uint32_t stack = profile_context(findings->profile, total->context)->stack;
    uint64_t cost_ns = kernel_cost(findings, total);

    return cost_ns && place_calls_any(findings->profile, stack, memory_words) &&
                   !place_calls_any(findings->profile, stack, transfer_words)
               ? cost_ns
               : 0;
}

static uint64_t system_call_cost(const struct findings *findings, const struct total *total)
{
    return memory_cost(findings, total) ? 0 : kernel_cost(findings, total);
}

static void report_memory(struct findings *findings, const struct tally *places, bool released)
{
    struct share worst = tally_largest(places);

    findings_add(
        findings, "kernel", worst.id, tally_total(places),
        "The kernel is busy with page faults and mappings, %s of it at this line. %s",
        format_percent((double)worst.amount, (double)tally_total(places)).text,
        released ? "Memory is given back to the kernel, so reuse means faulting it in again. Keep "
                   "buffers, or stop glibc trimming the heap: MALLOC_TRIM_THRESHOLD_=2000000000 "
                   "MALLOC_MMAP_THRESHOLD_=2000000000."
                 : "These are first touches. Use less memory, or huge pages: "
                   "GLIBC_TUNABLES=glibc.malloc.hugetlb=1.");
}

/* One setting cures page faults wherever they land, so they are one finding. */
static void find_page_faults(struct findings *findings)
{
    const struct selection *selection = findings->summary->selection;
    g_autoptr(GArray) rows = g_array_new(FALSE, FALSE, sizeof(guint));
    g_autoptr(Tally) places = tally_new();
    uint64_t release_ns = 0;

    for (guint i = 0; i < selection->totals->len; i++) {
        const struct total *total = selection_total(selection, i);
        uint64_t cost_ns = findings_is_open(findings, i) ? memory_cost(findings, total) : 0;

        if (!cost_ns)
            continue;

        uint32_t stack = profile_context(findings->profile, total->context)->stack;
        g_array_append_val(rows, i);
        tally_add(places, place_of_stack(findings->profile, stack), cost_ns);
        if (place_calls_any(findings->profile, stack, release_words))
            release_ns += cost_ns;
    }
    if (tally_total(places) < findings_threshold_ns(findings))
        return;
    for (guint i = 0; i < rows->len; i++)
        findings->claimed[g_array_index(rows, guint, i)] = true;
    report_memory(findings, places,
                  (double)release_ns >= RELEASE_SHARE * (double)tally_total(places));
}

/* A system call's wrapper goes when the call does, and the way back is sampled in it. */
static uint64_t claim_wrapper_ns(struct findings *findings, const struct culprit *culprit)
{
    const struct selection *selection = findings->summary->selection;
    struct profile *profile = findings->profile;
    uint64_t wall_ns = 0;

    for (guint i = 0; culprit->callee && i < selection->totals->len; i++) {
        if (!findings_is_open(findings, i))
            continue;

        const struct total *total = selection_total(selection, i);
        uint32_t stack = profile_context(profile, total->context)->stack;
        const struct frame *leaf = profile_frame(profile, profile_stack(profile, stack)->frame);

        if (leaf->function != profile_frame(profile, culprit->callee)->function ||
            place_of_stack(profile, stack) != culprit->place)
            continue;

        uint64_t cost_ns = findings_delay_ns(findings, total, STATE_WORK);
        findings->claimed[i] = cost_ns > 0;
        wall_ns += cost_ns;
    }
    return findings_with_preemption_ns(findings, wall_ns);
}

static void find_system_calls(struct findings *findings)
{
    g_autoptr(GArray) culprits = culprits_claim(findings, system_call_cost, CULPRITS_BY_LINE);

    for (guint i = 0; i < culprits->len; i++) {
        const struct culprit *culprit = &g_array_index(culprits, struct culprit, i);

        findings_add(findings, "kernel", culprit->place,
                     culprit->wall_ns + claim_wrapper_ns(findings, culprit),
                     "The kernel is busy on behalf of %s. Make fewer system calls, with more data "
                     "in each, or move less data.",
                     culprit->callee ? place_function(findings->profile, culprit->callee)
                                     : "this line");
    }
}

void find_kernel(struct findings *findings)
{
    find_page_faults(findings);
    find_system_calls(findings);
}
