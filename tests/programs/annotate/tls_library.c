/* A shared library whose hot function does little but reach a thread-local variable. */
__thread long library_calls;

void count_call(void)
{
    library_calls++; /* the access */
}
