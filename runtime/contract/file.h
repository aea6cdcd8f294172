// The .tile file: cubins, each kernel's launch contract and, optionally, the source. docs/runtime.md gives the bytes.
#ifndef TILE_RUNTIME_CONTRACT_FILE_H
#define TILE_RUNTIME_CONTRACT_FILE_H

#include "runtime/contract/contract.h"

// The newest. Version 2 adds the unsigned element types, and version 3 definitions and owner programs. A file is
// written in the oldest version that can hold it.
enum { TILE_FILE_VERSION = 3 };

// The flags of a variant. Versions 1 and 2 have only the first.
enum {
  TILE_VARIANT_SMALL = 1,
  TILE_VARIANT_EARLY = 2,
  TILE_VARIANT_SCALARS = 4,
  TILE_VARIANT_GAPS = 8,
  TILE_VARIANT_ALL = 15
};

typedef struct TileBytes {
  const void *data;
  size_t size;
} TileBytes;

typedef struct TileImage {
  TileArch arch;
  TileBytes cubin;
} TileImage;

typedef struct TileFile {
  const TileContract *kernels;
  int kernel_count;
  const TileImage *images;
  int image_count;
  TileBytes source;           // The specialized module as MLIR bytecode, for the CPU devices. May be empty.
  const TileBytes *functions; // Each is a program for these kernels, as program.h has it.
  int function_count;
} TileFile;

// Whether the bytes begin as a .tile file does, even a damaged one.
bool tile_file_has_magic(const void *data, size_t size);

// Validates and encodes a file. The caller frees *data with free().
bool tile_file_encode(const TileFile *file, void **data, size_t *size, TileError *error);

// Decodes any bytes safely, or returns NULL. The result has its own copy of everything.
TileFile *tile_file_decode(const void *data, size_t size, TileError *error);

// Frees the result of tile_file_decode. NULL is allowed.
void tile_file_free(TileFile *file);

// The kernel of that name, or the only kernel if `name` is NULL. A failure lists the kernels that there are.
const TileContract *tile_file_find_kernel(const TileFile *file, const char *name, TileError *error);

#endif
