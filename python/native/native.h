// The extension behind the tile_mlir package. It uses Python's limited API, so one build serves 3.11 and later.
// A launch stays in C from the call to the driver; whatever may be slow is left to the package, through `hooks`.
#ifndef TILE_PYTHON_NATIVE_H
#define TILE_PYTHON_NATIVE_H

#define Py_LIMITED_API 0x030b0000
#define PY_SSIZE_T_CLEAN
#include <Python.h>

#include "runtime/contract/contract.h"

#include <tile/jit.h>

// Set once, when the package is imported. tile_mlir/_native.py names the functions.
typedef struct TileHooks {
  PyObject *make_error, *blame, *current_stream, *export_tensor, *type_name, *keep, *find_torch;
  PyObject *exchange_attribute, *torch_name; // "__dlpack_c_exchange_api__" and "torch"
  PyObject *cuda_stream_name;                // "cuda_stream"
} TileHooks;

extern TileHooks tile_hooks;

// Raises the package's exception for a status, and returns false. The format is PyUnicode_FromFormat's.
bool tile_raise(TileStatus status, const char *format, ...);

// A kernel from source or from a .tile file, whichever is not NULL.
typedef struct TileCallee {
  const TileJitKernel *jit;
  const TileKernel *compiled;
  const char *name;
  int count;
  struct {
    const char *name;
    TileAccess access;
    DLDataType dtype;
  } arguments[TILE_MAX_ARGUMENTS];
} TileCallee;

enum { TILE_MAX_KEYWORD_VALUES = 256 };

// A tensor with its own copy of its shape and strides.
typedef struct TileHeldTensor {
  DLTensor tensor;
  int64_t shape[TILE_MAX_RANK], strides[TILE_MAX_RANK];
} TileHeldTensor;

// What the caller of a launch has found out already.
typedef struct TileKnown {
  const DLTensor *tensors[TILE_MAX_ARGUMENTS]; // Of each argument that is a tensor, from the C exchange API.
  bool has_stream;
  void *stream;
} TileKnown;

// One Python call, converted. Shapes and strides are copied, since another thread may run during the launch.
typedef struct TilePythonCall {
  const TileCallee *callee;
  const TileKnown *known; // May be NULL.
  TileJitCall call;
  bool stream_is_given, has_stream, on_host;
  // A bit for each argument: PyTorch's tensors, and GPU tensors whose owner does not follow the launch's stream.
  uint64_t of_torch, borrowed;
  int follower_count;
  void *followers[TILE_MAX_ARGUMENTS];   // The streams that the owners of borrowed tensors are known to use.
  PyObject *objects[TILE_MAX_ARGUMENTS]; // Not owned.
  PyObject *held;                        // A list of the objects that own what the rest points at, or NULL.
  TileArg args[TILE_MAX_ARGUMENTS];
  TileHeldTensor tensors[TILE_MAX_ARGUMENTS];
  TileJitParam params[TILE_MAX_KEYWORD_VALUES];
} TilePythonCall;

// These return false with an exception set. The caller releases `held` either way.
bool tile_convert_call(TilePythonCall *call, const TileCallee *callee, PyObject *args, PyObject *keywords,
                       const TileKnown *known);

// Converts the tensors among the call's objects, and settles the stream.
bool tile_convert_tensors(TilePythonCall *call);

// False, with no exception, unless DLPack's C exchange API describes the object.
bool tile_describe_by_exchange(PyObject *object, TileHeldTensor *held);

// Turns the current exception into an ArgumentError that names an argument, as "%x", or a keyword. Returns false.
bool tile_blame(const TilePythonCall *call, const char *sigil, const char *name);

// What DLPack does not say of a PyTorch tensor. The first comes before the tensor is read, and may replace its object.
// The second comes after, and both do nothing for other objects. The last tells autograd of the outputs.
bool tile_torch_admit(TilePythonCall *call, int index);
bool tile_torch_check_storage(const TilePythonCall *call, int index);
bool tile_torch_mark_written(const TilePythonCall *call);

// After a launch, keeps the borrowed tensors until the kernel is done, and makes their owners' streams wait for it.
bool tile_keep_borrowed(const TilePythonCall *call);

// tile_mlir_native.is_reached, compute_capability, gpu_at, time_on_gpu and launch_again.
PyObject *tile_is_reached(PyObject *module, PyObject *mark);
PyObject *tile_compute_capability(PyObject *module, PyObject *args);
PyObject *tile_gpu_at(PyObject *module, PyObject *address);
PyObject *tile_time_on_gpu(PyObject *module, PyObject *args);
PyObject *tile_launch_again(PyObject *module, PyObject *const *given, Py_ssize_t given_count);

// Keeps a new reference, which may be NULL after a failure, until the call is over.
bool tile_hold(TilePythonCall *call, PyObject *object);

// The type tile_mlir_native.Launcher.
PyObject *tile_make_launcher_type(void);
PyObject *tile_run_launcher(PyObject *launcher, PyObject *args, const TileKnown *known);

// The names of the capsules that own a TileJit and a TileModule.
#define TILE_JIT_CAPSULE "tile_mlir.jit"
#define TILE_MODULE_CAPSULE "tile_mlir.module"

#endif
