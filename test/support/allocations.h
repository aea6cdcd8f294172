// Counts a test program's calls to the allocator. Include it in one file of the program.
#ifndef TILE_TEST_SUPPORT_ALLOCATIONS_H
#define TILE_TEST_SUPPORT_ALLOCATIONS_H

#include <stdlib.h>

static _Atomic long allocations;

// The sanitizers replace the allocator themselves, and offer a hook in its place.
#ifdef TILE_SANITIZE
__attribute__((visibility("default"))) void __sanitizer_malloc_hook(const volatile void *memory, size_t size) {
  (void)memory, (void)size;
  allocations++;
}
#else
void *__libc_malloc(size_t size), *__libc_calloc(size_t count, size_t size), *__libc_realloc(void *old, size_t size);
#pragma GCC visibility push(default)
void *malloc(size_t size) {
  allocations++;
  return __libc_malloc(size);
}
void *calloc(size_t nmemb, size_t size) {
  allocations++;
  return __libc_calloc(nmemb, size);
}
void *realloc(void *ptr, size_t size) {
  allocations++;
  return __libc_realloc(ptr, size);
}
#pragma GCC visibility pop
#endif

#endif
