#pragma once

/* Has the kernel supply the memory that the first look-ups will take, before the target can feel
 * it. */
void warm_heap(void);
