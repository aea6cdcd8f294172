// The warm path of tile_mlir.lang.launch. It sums a launch up in a key of bytes, and runs the kernel that an earlier
// launch with that key ran. The key must tell apart all that lang/_signature.py does, for the arguments that it takes:
// plain numbers, None, and tensors with DLPack's C exchange API.
#include "python/native/native.h"

#include <string.h>

enum { GRID_RANK = 3, MAX_VALUES = TILE_MAX_ARGUMENTS };

typedef enum Kind { KIND_NONE, KIND_BOOL, KIND_INT, KIND_FLOAT, KIND_TENSOR } Kind;

// It has no padding, since its bytes are compared.
typedef struct Entry {
  uint8_t kind, code, bits, rank;
  int16_t twin, device; // `twin` is 1 more than the position of the first tensor that is the same view.
  int64_t constant;
} Entry;

typedef struct Reading {
  struct {
    int64_t unit_axes;
    Entry entries[MAX_VALUES];
  } key;
  TileHeldTensor tensors[MAX_VALUES];                // By position among the arguments.
  PyObject *leaves[MAX_VALUES + GRID_RANK];          // Not owned.
  const DLTensor *described[MAX_VALUES + GRID_RANK]; // Of each leaf, or NULL.
  int leaf_count;
  long long longest_extent; // Of the grid.
} Reading;

static void add_leaf(Reading *reading, PyObject *object, const DLTensor *tensor) {
  reading->described[reading->leaf_count] = tensor;
  reading->leaves[reading->leaf_count++] = object;
}

static char *address_of(const DLTensor *tensor) {
  return tensor->data ? (char *)tensor->data + tensor->byte_offset : NULL;
}

static bool is_same_view(const DLTensor *a, const DLTensor *b) {
  size_t bytes = (size_t)a->ndim * sizeof(int64_t);
  return address_of(a) && address_of(a) == address_of(b) && a->ndim == b->ndim && a->dtype.code == b->dtype.code &&
         a->dtype.bits == b->dtype.bits &&
         (!bytes || (memcmp(a->shape, b->shape, bytes) == 0 && memcmp(a->strides, b->strides, bytes) == 0));
}

static bool read_tensor(Reading *reading, int position, PyObject *object) {
  const DLTensor *tensor = &reading->tensors[position].tensor;
  if (!tile_describe_by_exchange(object, &reading->tensors[position]) || tensor->ndim > TILE_MAX_RANK ||
      tensor->dtype.lanes != 1 || (tensor->ndim && !tensor->strides))
    return false;
  Entry *entries = reading->key.entries;
  entries[position] = (Entry){KIND_TENSOR, tensor->dtype.code, tensor->dtype.bits, (uint8_t)tensor->ndim, 0, -1, 0};
  if (tensor->device.device_type != kDLCPU)
    entries[position].device = (int16_t)tensor->device.device_id;
  for (int i = position - 1; i >= 0; i--)
    if (entries[i].kind == KIND_TENSOR && is_same_view(tensor, &reading->tensors[i].tensor))
      entries[position].twin = (int16_t)(i + 1);
  add_leaf(reading, object, tensor);
  return true;
}

static bool read_value(Reading *reading, int position, PyObject *object, bool is_constant) {
  Entry entry = {.kind = KIND_NONE};
  if (PyBool_Check(object)) {
    entry = (Entry){.kind = KIND_BOOL, .constant = object == Py_True};
  } else if (PyLong_CheckExact(object)) {
    int overflow = 0;
    entry = (Entry){.kind = KIND_INT, .constant = PyLong_AsLongLongAndOverflow(object, &overflow)};
    entry.bits = entry.constant < INT32_MIN || entry.constant > INT32_MAX ? 64 : 32;
    if (overflow)
      return false;
  } else if (PyFloat_CheckExact(object)) {
    double value = PyFloat_AsDouble(object);
    entry.kind = KIND_FLOAT;
    memcpy(&entry.constant, &value, sizeof value);
  } else if (object != Py_None) {
    return read_tensor(reading, position, object);
  }
  if (!is_constant && object != Py_None) {
    entry.constant = 0;
    add_leaf(reading, object, NULL);
  }
  reading->key.entries[position] = entry;
  return true;
}

static bool read_grid(Reading *reading, PyObject *grid, PyObject *one) {
  Py_ssize_t rank = PyTuple_Check(grid) ? PyTuple_Size(grid) : 0;
  reading->key.unit_axes = reading->longest_extent = 0;
  for (int axis = 0; axis < GRID_RANK; axis++) {
    PyObject *extent = axis < rank ? PyTuple_GetItem(grid, axis) : one;
    int overflow = 0;
    long long value = PyLong_CheckExact(extent) ? PyLong_AsLongLongAndOverflow(extent, &overflow) : -1;
    if (value < 0 || value > INT32_MAX)
      return false;
    reading->key.unit_axes |= (value == 1) << axis;
    reading->longest_extent = value > reading->longest_extent ? value : reading->longest_extent;
    add_leaf(reading, extent, NULL);
  }
  return rank >= 1 && rank <= GRID_RANK;
}

// It takes PyTorch's streams and plain handles, and leaves any other kind to `handle_of`.
static bool read_stream(TileKnown *known, PyObject *stream, PyObject *handle_of) {
  if (!(known->has_stream = stream != Py_None))
    return true;
  PyObject *handle =
      PyLong_CheckExact(stream) ? Py_NewRef(stream) : PyObject_GetAttr(stream, tile_hooks.cuda_stream_name);
  if (!handle || !PyLong_CheckExact(handle)) {
    Py_XDECREF(handle);
    PyErr_Clear();
    handle = PyObject_CallFunctionObjArgs(handle_of, stream, NULL);
  }
  known->stream = handle ? PyLong_AsVoidPtr(handle) : NULL;
  Py_XDECREF(handle);
  return !PyErr_Occurred();
}

// `entry` is a kernel, the positions of its operands among the leaves, and the longest extent of its grids.
static PyObject *run_entry(const Reading *reading, PyObject *entry, PyObject *stream, PyObject *handle_of) {
  TileKnown known;
  char *at = NULL;
  Py_ssize_t count = 0;
  if (!read_stream(&known, stream, handle_of) || PyBytes_AsStringAndSize(PyTuple_GetItem(entry, 1), &at, &count) != 0)
    return NULL;
  PyObject *operands = PyTuple_New(count);
  for (Py_ssize_t i = 0; operands && i < count; i++) {
    bool exists = (uint8_t)at[i] < reading->leaf_count;
    PyTuple_SetItem(operands, i, Py_NewRef(exists ? reading->leaves[(uint8_t)at[i]] : Py_None));
    if (i < TILE_MAX_ARGUMENTS)
      known.tensors[i] = exists ? reading->described[(uint8_t)at[i]] : NULL;
  }
  PyObject *result = operands ? tile_run_launcher(PyTuple_GetItem(entry, 0), operands, &known) : NULL;
  Py_XDECREF(operands);
  Py_XDECREF(result);
  return result ? Py_NewRef(Py_True) : NULL;
}

static bool takes_grid(const Reading *reading, PyObject *entry) {
  return entry && PyTuple_Check(entry) && PyTuple_Size(entry) == 3 &&
         reading->longest_extent <= PyLong_AsLongLong(PyTuple_GetItem(entry, 2));
}

PyObject *tile_launch_again(PyObject *module, PyObject *const *given, Py_ssize_t given_count) {
  enum { TABLE, CONSTANTS, GRID, ARGS, STREAM, HANDLE_OF, PARAMETERS };
  (void)module;
  if (given_count != PARAMETERS || !PyDict_Check(given[TABLE]) || !PyBytes_Check(given[CONSTANTS]))
    return PyErr_Format(PyExc_TypeError, "launch_again takes a dict, bytes and four more arguments");
  Reading reading;
  reading.leaf_count = 0;
  PyObject *args = given[ARGS], *one = PyLong_FromLong(1), *result = NULL;
  Py_ssize_t count = PyBytes_Size(given[CONSTANTS]);
  const char *is_constant = PyBytes_AsString(given[CONSTANTS]);
  bool is_plain = one && PyTuple_Check(args) && PyTuple_Size(args) == count && count <= MAX_VALUES;
  for (int i = 0; is_plain && i < count; i++)
    is_plain = read_value(&reading, i, PyTuple_GetItem(args, i), is_constant[i]);
  if (!is_plain || !read_grid(&reading, given[GRID], one)) {
    result = one ? Py_NewRef(Py_None) : NULL;
  } else if ((result = PyBytes_FromStringAndSize((char *)&reading.key,
                                                 (char *)&reading.key.entries[count] - (char *)&reading.key))) {
    PyObject *entry = Py_XNewRef(PyDict_GetItem(given[TABLE], result));
    if (takes_grid(&reading, entry)) {
      Py_DECREF(result);
      result = run_entry(&reading, entry, given[STREAM], given[HANDLE_OF]);
    }
    Py_XDECREF(entry);
  }
  Py_XDECREF(one);
  return result;
}
