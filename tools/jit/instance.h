// An instance is a kernel with its settings fixed. It has one contract, and a compiled variant for each architecture
// and set of facts that it has met. Both come from memory, else the disk cache, else the compiler, and threads that
// want the same one wait for the first.
#ifndef TILE_TOOLS_JIT_INSTANCE_H
#define TILE_TOOLS_JIT_INSTANCE_H

#include "runtime/launch/driver.h"
#include "tools/jit/request.h"

typedef struct TileInstance TileInstance;

// Finds the instance for one of a request's combinations, and binds the request's arguments to its contract.
TileStatus tile_instance_bind(const TileRequest *request, int combination, TileInstance **instance, TileCall *call);

// The variant for exactly these facts, never a weaker one that happens to exist: a call's code, and so its bits, must
// not depend on the calls before it.
TileStatus tile_instance_variant(TileInstance *instance, TileArch arch, const TileFacts *facts,
                                 const TileKernel **variant);

// Launches the variant for the facts of `call`, which is bound to the instance and has a grid that is not empty.
TileStatus tile_instance_launch(TileInstance *instance, TileDevice *device, TileArch arch, TileCall *call,
                                void *stream);

TileStatus tile_instance_interpret(TileInstance *instance, const TileCall *call);

// For tile_table_free.
void tile_instance_release(void *record);

#endif
