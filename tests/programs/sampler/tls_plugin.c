/* A library whose first use in each thread makes __tls_get_addr allocate under the loader's lock.
 */
static __thread char scratch[4096];

int touch_tls(int index)
{
    return ++scratch[index % sizeof(scratch)];
}
