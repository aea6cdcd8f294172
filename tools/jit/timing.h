#ifndef TILE_TOOLS_JIT_TIMING_H
#define TILE_TOOLS_JIT_TIMING_H

#include "runtime/contract/contract.h"
#include "runtime/launch/driver.h"
#include "tools/jit/request.h"

// Times the `usable` combinations, of which there is one at least, on the call's stream with a cold L2. The others,
// and those that fail to launch, get infinity. The kernels write to copies of the outputs, so the caller's data is
// only ever read. A context of the device must be current.
TileStatus tile_time_combinations(const TileRequest *request, TileDevice *device, TileArch arch, const bool *usable,
                                  float *milliseconds);

#endif
