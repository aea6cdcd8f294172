// The half of a launch that needs the GPU. Once a variant is loaded, it takes no lock, and allocates only
// to search a graph that is being captured.
#ifndef TILE_RUNTIME_LAUNCH_QUEUE_H
#define TILE_RUNTIME_LAUNCH_QUEUE_H

#include "runtime/contract/bind.h"
#include "runtime/launch/module.h"

// Checks that the tensors are in the device's memory, picks a variant and queues it. The call is bound to the
// kernel's contract, and has at least one instance.
TileStatus tile_queue_call(const TileKernel *kernel, const TileCall *call, TileDevice *device, void *stream,
                           TileError *error);

#endif
