# Three functions of one byte, each with megabytes of call frame instructions that do nothing.
    .globl _start
    .type _start, @function
_start:
    ret
    ret
    ret

    .section .debug_frame
    .long 12, -1         # the CIE's length and id
    .byte 1, 0, 1, 0x78  # version, no augmentation, alignments of 1 and -8
    .byte 16             # the return address's register
    .byte 0x0c, 7, 8     # the CFA is rsp + 8

    .irp function, 0, 1, 2
    .long 1f - 0f
0:  .long 0
    .quad _start + \function, 1
    .byte 0x90, 1        # the return address is at CFA - 8
    .zero 3 << 20
1:
    .endr
