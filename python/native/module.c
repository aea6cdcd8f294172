// The extension's module-level functions. tile_mlir/_native.pyi gives their signatures.
#include "python/native/native.h"

TileHooks tile_hooks;

bool tile_raise(TileStatus status, const char *format, ...) {
  va_list values;
  va_start(values, format);
  PyObject *message = PyUnicode_FromFormatV(format, values);
  va_end(values);
  PyObject *error = PyObject_CallFunction(tile_hooks.make_error, "iN", (int)status, message);
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  return false;
}

bool tile_blame(const TilePythonCall *call, const char *sigil, const char *name) {
  if (!PyErr_ExceptionMatches(PyExc_Exception))
    return false;
  PyObject *type = NULL, *cause = NULL, *traceback = NULL;
  PyErr_Fetch(&type, &cause, &traceback);
  PyErr_NormalizeException(&type, &cause, &traceback);
  if (traceback)
    PyException_SetTraceback(cause, traceback);
  PyObject *error = PyObject_CallFunction(tile_hooks.blame, "NO",
                                          PyUnicode_FromFormat("@%s: %s%s", call->callee->name, sigil, name), cause);
  if (error)
    PyErr_SetObject((PyObject *)Py_TYPE(error), error);
  Py_XDECREF(error);
  Py_XDECREF(type);
  Py_XDECREF(cause);
  Py_XDECREF(traceback);
  return false;
}

static PyObject *set_hooks(PyObject *module, PyObject *args) {
  (void)module;
  TileHooks hooks = {.exchange_attribute = PyUnicode_InternFromString("__dlpack_c_exchange_api__"),
                     .torch_name = PyUnicode_InternFromString("torch"),
                     .cuda_stream_name = PyUnicode_InternFromString("cuda_stream")};
  if (!hooks.exchange_attribute || !hooks.torch_name || !hooks.cuda_stream_name ||
      !PyArg_ParseTuple(args, "OOOOOOO", &hooks.make_error, &hooks.blame, &hooks.current_stream, &hooks.export_tensor,
                        &hooks.type_name, &hooks.keep, &hooks.find_torch))
    return NULL;
  Py_INCREF(args);
  tile_hooks = hooks;
  return Py_NewRef(Py_None);
}

static void free_jit(PyObject *capsule) { tile_jit_free(PyCapsule_GetPointer(capsule, TILE_JIT_CAPSULE)); }
static void free_module(PyObject *capsule) { tile_module_free(PyCapsule_GetPointer(capsule, TILE_MODULE_CAPSULE)); }

static PyObject *open_source(PyObject *module, PyObject *args) {
  (void)module;
  const char *name = NULL, *source = NULL;
  Py_ssize_t size = 0, folder_size = 0, count = 0;
  TileJitOptions options = {.size = sizeof options};
  if (!PyArg_ParseTuple(args, "yy#z#KK", &name, &source, &size, &options.cache_dir, &folder_size, &options.cache_bytes,
                        &options.flags))
    return NULL;
  TileJit *jit = NULL;
  PyThreadState *thread = PyEval_SaveThread();
  TileStatus status = tile_jit_create(name, source, (size_t)size, &options, &jit);
  PyEval_RestoreThread(thread);
  if (status) {
    tile_raise(status, "%s", tile_jit_last_error());
    return NULL;
  }
  while (tile_jit_kernel_at(jit, (size_t)count))
    count++;
  return Py_BuildValue("Nn", PyCapsule_New(jit, TILE_JIT_CAPSULE, free_jit), count);
}

static PyObject *open_compiled(PyObject *module, PyObject *args) {
  (void)module;
  const char *name = NULL, *image = NULL;
  Py_ssize_t size = 0, count = 0;
  if (!PyArg_ParseTuple(args, "yy#", &name, &image, &size))
    return NULL;
  TileModule *loaded = NULL;
  TileStatus status = tile_module_load(image, (size_t)size, &loaded);
  if (status) {
    tile_raise(status, "%s: %s", name, tile_last_error());
    return NULL;
  }
  while (tile_module_kernel_at(loaded, (size_t)count))
    count++;
  return Py_BuildValue("Nn", PyCapsule_New(loaded, TILE_MODULE_CAPSULE, free_module), count);
}

static PyObject *get_stats(PyObject *module, PyObject *capsule) {
  (void)module;
  TileJitStats stats = {.size = sizeof stats};
  if (PyCapsule_IsValid(capsule, TILE_JIT_CAPSULE))
    tile_jit_get_stats(PyCapsule_GetPointer(capsule, TILE_JIT_CAPSULE), &stats);
  return Py_BuildValue("KKK", stats.compilations, stats.disk_hits, stats.tunings);
}

PyMODINIT_FUNC PyInit_tile_mlir_native(void) {
  static PyMethodDef functions[] = {
      {"set_hooks", set_hooks, METH_VARARGS, NULL},
      {"open_source", open_source, METH_VARARGS, NULL},
      {"open_compiled", open_compiled, METH_VARARGS, NULL},
      {"get_stats", get_stats, METH_O, NULL},
      {"compute_capability", tile_compute_capability, METH_VARARGS, NULL},
      {"gpu_at", tile_gpu_at, METH_O, NULL},
      {"time_on_gpu", tile_time_on_gpu, METH_VARARGS, NULL},
      {"launch_again", (PyCFunction)(void (*)(void))tile_launch_again, METH_FASTCALL, NULL},
      {"is_reached", tile_is_reached, METH_O, NULL},
      {0},
  };
  static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "tile_mlir_native", .m_size = -1,
                                   .m_methods = functions};
  PyObject *module = PyModule_Create(&definition);
  PyObject *type = module ? tile_make_launcher_type() : NULL;
  if (!type || PyModule_AddObjectRef(module, "Launcher", type) != 0 ||
      PyModule_AddStringConstant(module, "version", tile_runtime_version()) != 0)
    Py_CLEAR(module);
  Py_XDECREF(type);
  return module;
}
