// Opens the CUDA driver at first use, and keeps what is known of each GPU for the life of the process.
#ifndef TILE_RUNTIME_LAUNCH_DRIVER_H
#define TILE_RUNTIME_LAUNCH_DRIVER_H

#include "runtime/contract/error.h"
#include "runtime/launch/cuda_api.h"

#include <tile/runtime.h>

enum { TILE_MAX_DEVICES = 64 };

typedef struct TileDevice {
  const TileCuda *cuda;
  int ordinal, handle;
  char name[128];
  int sm, sm_count, shared_bytes, l2_bytes;
  _Atomic(void *) context; // The primary context, retained at the first tile_device_enter and never released.
} TileDevice;

TileStatus tile_driver_device_count(int *count, TileError *error);
TileStatus tile_driver_device(int ordinal, TileDevice **device, TileError *error);

TileStatus tile_driver_failure(const TileDevice *device, int result, const char *call, TileError *error)
    __attribute__((cold));

// Turns the result of the named driver call into a status and a message.
static inline TileStatus tile_driver_status(const TileDevice *device, int result, const char *call, TileError *error) {
  return result ? tile_driver_failure(device, result, call, error) : TILE_OK;
}
#define TILE_CUDA(device, error, call, ...) tile_driver_status(device, (device)->cuda->call(__VA_ARGS__), #call, error)

// A stretch of code in which a context of the device is current.
typedef struct TileDeviceScope {
  TileDevice *device;
  bool pushed;
  bool primary; // False if the caller's own context on this device was current, and was kept.
} TileDeviceScope;

// After a failure there is nothing to leave.
TileStatus tile_device_enter(TileDevice *device, TileDeviceScope *scope, TileError *error);
void tile_device_leave(const TileDeviceScope *scope);

// Guards first-use set-up. It is held across a fork, so a child never finds it taken.
void tile_driver_lock(void);
void tile_driver_unlock(void);

// Whether this process is a fork of one that had started the driver, and so must not call it.
bool tile_driver_is_inherited(void);

#endif
