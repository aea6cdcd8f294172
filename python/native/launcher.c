// The base class of tile_mlir.Kernel: Launcher(capsule, index) is that kernel of a TileJit or a TileModule.
#include "python/native/native.h"

#include <stdlib.h>

typedef struct Launcher {
  PyObject base;
  PyObject *owner; // The capsule. NULL until __init__ has succeeded.
  bool pinned;
  TileCallee callee;
} Launcher;

static bool get_info(const TileCallee *callee, TileKernelInfo *info) {
  info->size = sizeof *info;
  return !(callee->jit ? tile_jit_kernel_get_info(callee->jit, info) : tile_kernel_get_info(callee->compiled, info));
}

static TileArgumentInfo get_argument(const TileCallee *callee, int index) {
  TileArgumentInfo info = {.size = sizeof info};
  if (callee->jit)
    tile_jit_kernel_get_argument(callee->jit, (size_t)index, &info);
  else
    tile_kernel_get_argument(callee->compiled, (size_t)index, &info);
  return info;
}

static int initialize(PyObject *object, PyObject *args, PyObject *keywords) {
  (void)keywords;
  Launcher *self = (Launcher *)object;
  PyObject *owner = NULL;
  Py_ssize_t index = 0;
  if (!PyArg_ParseTuple(args, "On", &owner, &index))
    return -1;
  TileCallee callee = {0};
  if (PyCapsule_IsValid(owner, TILE_JIT_CAPSULE))
    callee.jit = tile_jit_kernel_at(PyCapsule_GetPointer(owner, TILE_JIT_CAPSULE), (size_t)index);
  else if (PyCapsule_IsValid(owner, TILE_MODULE_CAPSULE))
    callee.compiled = tile_module_kernel_at(PyCapsule_GetPointer(owner, TILE_MODULE_CAPSULE), (size_t)index);
  TileKernelInfo info;
  if (self->owner || !get_info(&callee, &info)) {
    PyErr_SetString(PyExc_TypeError, "a kernel comes from tile_mlir.load or tile_mlir.parse");
    return -1;
  }
  callee.name = info.name;
  callee.count = (int)info.argument_count;
  for (int i = 0; i < callee.count; i++) {
    TileArgumentInfo argument = get_argument(&callee, i);
    callee.arguments[i].name = argument.name;
    callee.arguments[i].access = argument.access;
    callee.arguments[i].dtype = argument.dtype;
  }
  self->callee = callee;
  self->owner = Py_NewRef(owner);
  return 0;
}

static void destroy(PyObject *object) {
  PyTypeObject *type = Py_TYPE(object);
  Py_XDECREF(((Launcher *)object)->owner);
  ((freefunc)PyType_GetSlot(type, Py_tp_free))(object);
  Py_DECREF(type);
}

typedef enum Verb { RUN, COMPILE, DESCRIBE } Verb;

enum { CHOICE_BYTES = 2048 };

// Runs without the GIL, as it may compile.
static TileStatus dispatch(const TilePythonCall *call, Verb verb, const char *arch, char *choice) {
  const TileCallee *callee = call->callee;
  if (callee->compiled) {
    TileLaunchOptions options = {sizeof options, call->call.stream};
    return verb == RUN ? tile_launch(callee->compiled, call->args, call->call.arg_count, &options) : TILE_OK;
  }
  if (verb == COMPILE)
    return tile_jit_compile(callee->jit, &call->call, arch);
  if (verb == DESCRIBE)
    return tile_jit_describe_choice(callee->jit, &call->call, choice, CHOICE_BYTES);
  return call->on_host ? tile_jit_run_ref(callee->jit, &call->call) : tile_jit_launch(callee->jit, &call->call);
}

static PyObject *perform(Launcher *self, Verb verb, PyObject *args, PyObject *keywords, const char *arch,
                         const TileKnown *known) {
  TilePythonCall call;
  char choice[CHOICE_BYTES];
  choice[0] = 0;
  bool done = tile_convert_call(&call, &self->callee, args, keywords, known);
  if (done) {
    // Queued work and captured graphs refer to the code for an unknown time, so once launched it is never unloaded.
    if (verb == RUN && !call.on_host && !self->pinned) {
      self->pinned = true;
      Py_XINCREF(self->owner);
    }
    PyThreadState *thread = PyEval_SaveThread();
    TileStatus status = dispatch(&call, verb, arch, choice);
    PyEval_RestoreThread(thread);
    // The interpreter may fail after it has written.
    if (verb == RUN && (status == TILE_OK || (call.on_host && status != TILE_ERROR_ARGUMENT)))
      done = (status || !call.borrowed || tile_keep_borrowed(&call)) && tile_torch_mark_written(&call);
    if (done && status)
      done = tile_raise(status, "%s", self->callee.compiled ? tile_last_error() : tile_jit_last_error());
  }
  Py_XDECREF(call.held);
  if (!done)
    return NULL;
  return verb == DESCRIBE ? PyUnicode_FromString(choice) : Py_NewRef(Py_None);
}

static PyObject *run(PyObject *self, PyObject *args, PyObject *keywords) {
  return perform((Launcher *)self, RUN, args, keywords, NULL, NULL);
}

PyObject *tile_run_launcher(PyObject *launcher, PyObject *args, const TileKnown *known) {
  if (PyType_GetSlot(Py_TYPE(launcher), Py_tp_call) != (void *)run)
    return PyErr_Format(PyExc_TypeError, "%R is no kernel", launcher);
  return perform((Launcher *)launcher, RUN, args, NULL, NULL, known);
}

static PyObject *compile(PyObject *self, PyObject *packed) {
  PyObject *args = NULL, *keywords = NULL;
  const char *arch = NULL;
  if (!PyArg_ParseTuple(packed, "O!O!z", &PyTuple_Type, &args, &PyDict_Type, &keywords, &arch))
    return NULL;
  return perform((Launcher *)self, COMPILE, args, keywords, arch, NULL);
}

static PyObject *describe_choice(PyObject *self, PyObject *packed) {
  PyObject *args = NULL, *keywords = NULL;
  if (!PyArg_ParseTuple(packed, "O!O!", &PyTuple_Type, &args, &PyDict_Type, &keywords))
    return NULL;
  return perform((Launcher *)self, DESCRIBE, args, keywords, NULL, NULL);
}

static PyObject *inspect(PyObject *self, PyObject *packed) {
  const TileCallee *callee = &((Launcher *)self)->callee;
  PyObject *args = NULL, *keywords = NULL;
  const char *arch = NULL, *what = NULL;
  if (!PyArg_ParseTuple(packed, "O!O!zs", &PyTuple_Type, &args, &PyDict_Type, &keywords, &arch, &what))
    return NULL;
  if (callee->compiled) {
    tile_raise(TILE_ERROR_ARGUMENT, "@%s: the kernel is already compiled; load its source to inspect it", callee->name);
    return NULL;
  }
  TilePythonCall call;
  char *text = NULL;
  if (tile_convert_call(&call, callee, args, keywords, NULL)) {
    PyThreadState *thread = PyEval_SaveThread();
    TileStatus status = tile_jit_inspect(callee->jit, &call.call, arch, what, &text);
    PyEval_RestoreThread(thread);
    if (status)
      tile_raise(status, "%s", tile_jit_last_error());
  }
  Py_XDECREF(call.held);
  PyObject *result = text ? PyUnicode_DecodeFSDefault(text) : NULL; // It holds file names.
  free(text);
  return result;
}

static PyObject *describe_argument(const TileCallee *callee, int index) {
  TileArgumentInfo info = get_argument(callee, index);
  PyObject *shape = PyTuple_New(info.rank);
  for (int axis = 0; shape && axis < info.rank; axis++) {
    const char *name = info.extent_names[axis];
    PyObject *extent = name ? PyUnicode_FromString(name) : PyLong_FromLongLong(info.extents[axis]);
    if (!extent || PyTuple_SetItem(shape, axis, extent) != 0)
      Py_CLEAR(shape);
  }
  return Py_BuildValue("siiiN", info.name, (int)info.access, info.dtype.code, info.dtype.bits, shape);
}

static PyObject *signature(PyObject *self, PyObject *unused) {
  (void)unused;
  const TileCallee *callee = &((Launcher *)self)->callee;
  TileKernelInfo info = {.name = NULL};
  get_info(callee, &info);
  PyObject *arguments = PyTuple_New(callee->count);
  for (int i = 0; arguments && i < callee->count; i++) {
    PyObject *argument = describe_argument(callee, i);
    if (!argument || PyTuple_SetItem(arguments, i, argument) != 0)
      Py_CLEAR(arguments);
  }
  return Py_BuildValue("sNN", info.name, PyBool_FromLong(info.is_unsafe), arguments);
}

PyObject *tile_make_launcher_type(void) {
  static PyMethodDef methods[] = {
      {"_compile", compile, METH_VARARGS, NULL},
      {"_describe_choice", describe_choice, METH_VARARGS, NULL},
      {"_inspect", inspect, METH_VARARGS, NULL},
      {"_signature", signature, METH_NOARGS, NULL},
      {0},
  };
  static PyType_Slot slots[] = {
      {Py_tp_init, (void *)initialize},
      {Py_tp_dealloc, (void *)destroy},
      {Py_tp_call, (void *)run},
      {Py_tp_methods, methods},
      {0},
  };
  static PyType_Spec spec = {"tile_mlir_native.Launcher", sizeof(Launcher), 0, Py_TPFLAGS_DEFAULT | Py_TPFLAGS_BASETYPE,
                             slots};
  return PyType_FromSpec(&spec);
}
