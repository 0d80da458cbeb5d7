/* Loads each team_plugin.c that it is given, prints its result, and unloads it again. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i < argc; i++) {
        void *plugin = dlopen(argv[i], RTLD_NOW);

        if (!plugin)
            return 1;
        printf("%d\n", ((int (*)(void))dlsym(plugin, "add_thread_numbers"))());
        dlclose(plugin);
    }
    return 0;
}
