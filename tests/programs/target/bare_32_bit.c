/* Computes for a while. Needs no 32-bit libc: build with -m32 -nostdlib -static -Wl,-e,start. */
void start(void)
{
    for (unsigned left = 400000000; left > 0; left--)
        __asm__ volatile("");
    __asm__ volatile("int $0x80" : : "a"(1), "b"(0)); /* exit(0) */
}
