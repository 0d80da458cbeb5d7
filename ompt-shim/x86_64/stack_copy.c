#include "ompt-shim/locks/stack_copy.h"

#include "ompt-shim/publish.h"

/* The kernel maps nothing else this close below the first thread's stack. */
#define FIRST_STACK_REACH (64 << 20)

extern void *__libc_stack_end;

static __u64 end_of_page(__u64 address)
{
    return (address | (SHIM_PAGE_SIZE - 1)) + 1;
}

/*
 * glibc puts a thread's descriptor at the top of its stack, and notes that block's start and size
 * in it. Their place is private, and the call that returns them allocates, so look for the pair.
 */
static bool is_on_threads_stack(__u64 sp, const __u64 *descriptor)
{
    __u64 top = (__u64)descriptor;

    for (const __u64 *word = descriptor; (__u64)(word + 2) <= end_of_page(top); word++) {
        if (word[0] && word[0] <= sp && sp < top && word[1] <= top &&
            word[0] + word[1] - top < 2 * SHIM_PAGE_SIZE)
            return true;
    }
    return false;
}

/* Of a stack that the program made for itself, only the current page is sure to be there. */
static __u64 readable_end(__u64 sp)
{
    if ((__u64)__libc_stack_end - sp < FIRST_STACK_REACH)
        return end_of_page((__u64)__libc_stack_end);
    if (is_on_threads_stack(sp, __builtin_thread_pointer()))
        return (__u64)__builtin_thread_pointer();
    return end_of_page(sp);
}

OUT_OF_LINE void stack_copy(struct table_copy *copy)
{
    __u64 ip;
    __u64 sp;

    __asm__ volatile("mov %%rbp, %2\n\tmov %%rsp, %1\n\tlea 0(%%rip), %0"
                     : "=r"(ip), "=r"(sp), "=m"(copy->bp));
    __u64 size = readable_end(sp) - sp;
    copy->ip = ip;
    copy->sp = sp;
    copy->size = size = size < sizeof(copy->bytes) ? size : sizeof(copy->bytes);

    /* Not memcpy(), which a sanitizer may have replaced with one that objects. */
    void *to = copy->bytes;
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(sp), "+c"(size) : : "memory");
}
