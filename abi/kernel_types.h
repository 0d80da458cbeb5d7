/* Fixed-width types for the headers that BPF, the shims and user space share. */
#pragma once

#ifdef __bpf__
#include "vmlinux/vmlinux.h"
#else
#include <linux/types.h>
#include <stdbool.h>
#endif
