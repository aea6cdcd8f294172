// Reads tensors from Python objects, by the fastest protocol that each has: DLPack's C exchange API (PyTorch), or
// else the buffer (NumPy), the description (Numba) or the DLPack capsule (CuPy and the rest) that the package's hook
// gives.
#include "python/native/native.h"

#include "runtime/launch/arguments.h"

#include <string.h>

// These two structs are from version 1 of DLPack, which is newer than many systems' dlpack.h.
typedef struct ExchangeApi {
  uint32_t major, minor;
  const struct ExchangeApi *older;
  void (*unused[3])(void);
  int (*describe)(void *object, DLTensor *tensor); // May be NULL.
  int (*current_stream)(DLDeviceType type, int32_t device, void **stream);
} ExchangeApi;

typedef struct VersionedTensor {
  uint32_t major, minor;
  void *manager;
  void (*deleter)(struct VersionedTensor *self);
  uint64_t flags;
  DLTensor tensor;
} VersionedTensor;

enum { FLAG_READ_ONLY = 1, FLAG_COPIED = 2 };

static bool refuse(const TilePythonCall *call, int index, const char *problem) {
  return tile_raise(TILE_ERROR_ARGUMENT, "@%s: %%%s %s", call->callee->name, call->callee->arguments[index].name,
                    problem);
}

static bool check_writable(const TilePythonCall *call, int index, bool read_only) {
  return !read_only || call->callee->arguments[index].access == TILE_ACCESS_IN ||
         refuse(call, index, "is an output, but the tensor is read-only");
}

// A rank past the limit is kept, for the binder to refuse before it reads the shape.
static void hold_tensor(TileHeldTensor *held, const DLTensor *tensor) {
  DLTensor *copy = &held->tensor;
  *copy = *tensor;
  copy->shape = held->shape;
  copy->strides = tensor->strides ? held->strides : NULL;
  for (int axis = 0; axis < tensor->ndim && axis < TILE_MAX_RANK; axis++) {
    copy->shape[axis] = tensor->shape[axis];
    if (tensor->strides)
      copy->strides[axis] = tensor->strides[axis];
  }
}

static void set_tensor(TilePythonCall *call, int index, const DLTensor *tensor) {
  hold_tensor(&call->tensors[index], tensor);
  call->args[index] = tile_arg_tensor(&call->tensors[index].tensor);
}

// The last type that has one is remembered, as DLPack allows.
static const ExchangeApi *find_exchange_api(PyObject *object) {
  static PyObject *last_type;
  static const ExchangeApi *last_api;
  if ((PyObject *)Py_TYPE(object) == last_type)
    return last_api;
  PyObject *capsule = PyObject_GetAttr((PyObject *)Py_TYPE(object), tile_hooks.exchange_attribute);
  const ExchangeApi *api = capsule ? PyCapsule_GetPointer(capsule, "dlpack_exchange_api") : NULL;
  Py_XDECREF(capsule);
  if (!api)
    PyErr_Clear();
  while (api && api->major != 1)
    api = api->older;
  if (!api || !api->describe)
    return NULL;
  PyObject *earlier = last_type;
  last_type = Py_NewRef((PyObject *)Py_TYPE(object));
  last_api = api;
  Py_XDECREF(earlier);
  return api;
}

bool tile_describe_by_exchange(PyObject *object, TileHeldTensor *held) {
  const ExchangeApi *api = find_exchange_api(object);
  DLTensor tensor;
  if (!api || api->describe(object, &tensor) != 0) {
    PyErr_Clear();
    return false;
  }
  hold_tensor(held, &tensor);
  return true;
}

static bool dtype_of_format(const char *format, Py_ssize_t bytes, DLDataType *dtype) {
  format += strspn(format, "@=<");
  *dtype = (DLDataType){.bits = (uint8_t)(8 * bytes), .lanes = 1};
  dtype->code = *format == '?'              ? TILE_DL_BOOL
                : strchr("efd", *format)    ? kDLFloat
                : strchr("BHILQN", *format) ? kDLUInt
                                            : kDLInt;
  return strlen(format) == 1 && strchr("?efdbhilqnBHILQN", *format);
}

static bool read_view(TilePythonCall *call, int index, const Py_buffer *view) {
  int64_t shape[TILE_MAX_RANK], strides[TILE_MAX_RANK];
  DLTensor tensor = {view->buf, {kDLCPU, 0}, view->ndim, {0}, shape, strides, 0};
  if (!dtype_of_format(view->format, view->itemsize, &tensor.dtype))
    return tile_raise(TILE_ERROR_ARGUMENT, "@%s: %%%s has the buffer format '%s', whose type or byte order tile lacks",
                      call->callee->name, call->callee->arguments[index].name, view->format);
  for (int axis = 0; axis < view->ndim && axis < TILE_MAX_RANK; axis++) {
    shape[axis] = view->shape[axis];
    strides[axis] = view->strides[axis] / view->itemsize;
    if (shape[axis] > 1 && view->strides[axis] % view->itemsize != 0)
      return refuse(call, index, "has a stride that is not a whole number of elements");
  }
  set_tensor(call, index, &tensor);
  return check_writable(call, index, view->readonly);
}

static bool read_buffer(TilePythonCall *call, int index, PyObject *memory) {
  Py_buffer view;
  if (PyObject_GetBuffer(memory, &view, PyBUF_RECORDS_RO) != 0)
    return false;
  bool read = read_view(call, index, &view);
  PyBuffer_Release(&view);
  return read;
}

// CuPy 14 divides a negative stride in bytes as an unsigned number. Multiplying it out again gives the same addresses.
static void restore_negative_strides(DLTensor *tensor) {
  int bytes = tensor->dtype.bits / 8;
  for (int axis = 0; tensor->strides && axis < tensor->ndim && axis < TILE_MAX_RANK; axis++) {
    uint64_t distance = 0;
    if (!__builtin_mul_overflow(tensor->strides[axis], bytes, &distance) && distance > INT64_MAX)
      tensor->strides[axis] = (int64_t)distance / bytes;
  }
}

// The capsule is not marked as used, so dropping it hands the tensor back.
static bool read_capsule(TilePythonCall *call, int index, PyObject *capsule) {
  uint64_t flags = 0;
  if (PyCapsule_IsValid(capsule, "dltensor_versioned")) {
    const VersionedTensor *versioned = PyCapsule_GetPointer(capsule, "dltensor_versioned");
    if (versioned->major != 1)
      return refuse(call, index, "is of a DLPack version other than 1");
    set_tensor(call, index, &versioned->tensor);
    flags = versioned->flags;
  } else if (PyCapsule_IsValid(capsule, "dltensor")) {
    set_tensor(call, index, &((const DLManagedTensor *)PyCapsule_GetPointer(capsule, "dltensor"))->dl_tensor);
  } else {
    return refuse(call, index, "gave no unused DLPack capsule from its __dlpack__");
  }
  restore_negative_strides(&call->tensors[index].tensor);
  return check_writable(call, index, flags & (FLAG_READ_ONLY | FLAG_COPIED));
}

// The interface offers no event to wait for, so the host waits for the owner's stream.
static bool await_owner(const TilePythonCall *call, const DLTensor *tensor, PyObject *handle) {
  void *stream = handle == Py_None ? call->call.stream : PyLong_AsVoidPtr(handle);
  if (stream == call->call.stream || PyErr_Occurred())
    return !PyErr_Occurred();
  PyThreadState *thread = PyEval_SaveThread();
  TileStatus status = tile_device_synchronize(tile_managed_ordinal(tensor), stream);
  PyEval_RestoreThread(thread);
  return !status || tile_raise(status, "%s", tile_last_error());
}

// A Description of _interface.py. It names no GPU, so it passes for managed memory, about which the driver is asked.
static bool read_description(TilePythonCall *call, int index, PyObject *description) {
  int64_t shape[TILE_MAX_RANK], strides[TILE_MAX_RANK];
  DLTensor tensor = {NULL, {kDLCUDAManaged, 0}, 0, {.lanes = 1}, shape, strides, 0};
  PyObject *address = NULL, *extents = NULL, *steps = NULL, *stream = NULL, *owner = NULL;
  int read_only = 0;
  if (!PyArg_ParseTuple(description, "OOObbpOO", &address, &extents, &steps, &tensor.dtype.code, &tensor.dtype.bits,
                        &read_only, &stream, &owner))
    return false;
  tensor.data = PyLong_AsVoidPtr(address);
  tensor.ndim = (int)PyTuple_Size(extents);
  for (int axis = 0; axis < tensor.ndim && axis < TILE_MAX_RANK && !PyErr_Occurred(); axis++) {
    shape[axis] = PyLong_AsLongLong(PyTuple_GetItem(extents, axis));
    strides[axis] = PyErr_Occurred() ? 0 : PyLong_AsLongLong(PyTuple_GetItem(steps, axis));
  }
  if (PyErr_Occurred())
    return false;
  set_tensor(call, index, &tensor);
  call->borrowed |= UINT64_C(1) << index; // Its owner need not free it in the order of the stream that it names.
  return check_writable(call, index, read_only) && await_owner(call, &tensor, stream);
}

static bool is_on_host(const TilePythonCall *call, int index) {
  DLDeviceType type = call->tensors[index].tensor.device.device_type;
  return type == kDLCPU || type == kDLCUDAHost;
}

static bool read_by_hook(TilePythonCall *call, int index) {
  PyObject *export = PyObject_CallFunction(tile_hooks.export_tensor, "OKi", call->objects[index],
                                           (unsigned long long)(uintptr_t)call->call.stream,
                                           call->callee->arguments[index].access != TILE_ACCESS_IN);
  PyObject *carrier = NULL;
  int code = 0;
  if (!tile_hold(call, export) || !PyArg_ParseTuple(export, "Oi", &carrier, &code) ||
      !(PyMemoryView_Check(carrier) ? read_buffer(call, index, carrier)
        : PyTuple_Check(carrier)    ? read_description(call, index, carrier)
                                    : read_capsule(call, index, carrier)))
    return false;
  if (code)
    call->tensors[index].tensor.dtype.code = (uint8_t)code;
  if (is_on_host(call, index))
    call->borrowed &= ~(UINT64_C(1) << index);
  return true;
}

// The first stream is the launch's. An owner that uses the same one will not reuse memory before the kernel is done.
static void meet_stream(TilePythonCall *call, int index, void *stream) {
  if (!call->has_stream)
    call->call.stream = stream;
  call->has_stream = true;
  if (stream == call->call.stream)
    call->borrowed &= ~(UINT64_C(1) << index);
  else if (!call->stream_is_given)
    call->followers[call->follower_count++] = stream;
}

static bool ask_for_stream(TilePythonCall *call, int index) {
  PyObject *stream = PyObject_CallFunctionObjArgs(tile_hooks.current_stream, call->objects[index], NULL);
  if (stream && stream != Py_None)
    meet_stream(call, index, PyLong_AsVoidPtr(stream));
  Py_XDECREF(stream);
  return !PyErr_Occurred();
}

// The exchange API cannot order a tensor's work before another stream's. So only the first framework that has it is
// read that way, and names the stream. Other tensors are left as borrowed.
static bool try_exchange(TilePythonCall *call, int index, const PyObject *given, const ExchangeApi **first) {
  const ExchangeApi *api = find_exchange_api(call->objects[index]);
  if (!api || (*first && api != *first)) {
    call->borrowed |= UINT64_C(1) << index;
    return true;
  }
  *first = api;
  DLTensor tensor;
  if (call->known && call->known->tensors[index] && call->objects[index] == given)
    tensor = *call->known->tensors[index];
  else if (api->describe(call->objects[index], &tensor) != 0)
    return false;
  set_tensor(call, index, &tensor);
  if (call->has_stream || (tensor.device.device_type != kDLCUDA && tensor.device.device_type != kDLCUDAManaged))
    return true;
  call->has_stream = true;
  return api->current_stream(kDLCUDA, tensor.device.device_id, &call->call.stream) == 0;
}

static bool blame(const TilePythonCall *call, int index) {
  return tile_blame(call, "%", call->callee->arguments[index].name);
}

bool tile_convert_tensors(TilePythonCall *call) {
  const TileCallee *callee = call->callee;
  const ExchangeApi *api = NULL;
  call->of_torch = call->borrowed = 0;
  call->follower_count = 0;
  for (int i = 0; i < callee->count; i++) {
    const PyObject *given = call->objects[i];
    if (callee->arguments[i].access != TILE_ACCESS_SCALAR &&
        !(tile_torch_admit(call, i) && try_exchange(call, i, given, &api)))
      return blame(call, i);
  }
  // Each producer is told the launch's stream, so that is settled before any exports.
  uint64_t unread = call->borrowed;
  for (uint64_t rest = unread; rest; rest &= rest - 1)
    if (!ask_for_stream(call, __builtin_ctzll(rest)))
      return blame(call, __builtin_ctzll(rest));
  call->on_host = true;
  for (int i = 0; i < callee->count; i++) {
    if (callee->arguments[i].access == TILE_ACCESS_SCALAR)
      continue;
    if ((unread >> i & 1 && !read_by_hook(call, i)) || (is_on_host(call, i) && !tile_torch_check_storage(call, i)))
      return blame(call, i);
    call->on_host &= is_on_host(call, i);
  }
  return true;
}
