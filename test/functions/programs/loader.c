// Loads, calls and unloads each library that it is given.

#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

int main(int count, char** paths) {
  for (int i = 1; i < count; i++) {
    void* library = dlopen(paths[i], RTLD_NOW);
    if (!library || chdir("/") != 0) return 1;
    int (*entry)(int) = (int (*)(int))dlsym(library, "entry");
    printf("entry at %p\n", (void*)entry);
    entry(0);
    dlclose(library);
  }
}
