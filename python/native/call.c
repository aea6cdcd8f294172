// Sorts a Python call's arguments and keywords into the kernel's arguments, its parameters and the stream.
#include "python/native/native.h"

#include <string.h>

bool tile_hold(TilePythonCall *call, PyObject *object) {
  bool held = object && (call->held || (call->held = PyList_New(0))) && PyList_Append(call->held, object) == 0;
  Py_XDECREF(object);
  return held;
}

static bool convert_integer(TilePythonCall *call, int index, PyObject *object) {
  int overflow = 0;
  call->args[index] = tile_arg_int(PyLong_AsLongLongAndOverflow(object, &overflow));
  if (!overflow)
    return !PyErr_Occurred();
  // An unsigned 64-bit seed is a common case.
  DLDataType dtype = call->callee->arguments[index].dtype;
  PyObject *number = PyNumber_Index(object);
  if (number && (dtype.code == kDLInt || dtype.code == kDLUInt))
    call->args[index] = tile_arg_uint(PyLong_AsUnsignedLongLong(number));
  else if (number && dtype.code != TILE_DL_BOOL)
    call->args[index] = tile_arg_float(PyLong_AsDouble(number));
  Py_XDECREF(number);
  if (!PyErr_Occurred() && call->args[index].kind != TILE_ARG_INT)
    return true;
  PyErr_Clear();
  return tile_raise(TILE_ERROR_ARGUMENT, "@%s: %%%s is %R, which does not fit its type", call->callee->name,
                    call->callee->arguments[index].name, object);
}

static bool convert_scalar(TilePythonCall *call, int index, PyObject *object) {
  if (PyLong_Check(object))
    return convert_integer(call, index, object);
  if (PyFloat_Check(object)) {
    call->args[index] = tile_arg_float(PyFloat_AsDouble(object));
    return true;
  }
  // NumPy's scalars have `item`. So do tensors, but reading one would wait for the GPU.
  if (PyObject_HasAttrString(object, "item") && !PyObject_HasAttrString(object, "__dlpack__")) {
    PyObject *item = PyObject_CallMethod(object, "item", NULL);
    if (!tile_hold(call, item))
      return false;
    if (PyLong_Check(item) || PyFloat_Check(item))
      return convert_scalar(call, index, item);
  }
  return tile_raise(TILE_ERROR_ARGUMENT, "@%s: %%%s must be a number, but is of %R", call->callee->name,
                    call->callee->arguments[index].name, Py_TYPE(object));
}

static bool add_param(TilePythonCall *call, const char *name, PyObject *value) {
  if (call->call.param_count == TILE_MAX_KEYWORD_VALUES)
    return tile_raise(TILE_ERROR_ARGUMENT, "@%s: the parameters have more than %d values", call->callee->name,
                      TILE_MAX_KEYWORD_VALUES);
  TileJitParam *param = &call->params[call->call.param_count++];
  *param = (TileJitParam){.name = name};
  if (PyIndex_Check(value)) {
    int overflow = 0;
    param->number = PyLong_AsLongLongAndOverflow(value, &overflow);
    return overflow ? tile_raise(TILE_ERROR_ARGUMENT, "@%s: %s is %R, past 64 bits", call->callee->name, name, value)
                    : !PyErr_Occurred();
  }
  PyObject *type = PyObject_CallFunctionObjArgs(tile_hooks.type_name, value, NULL);
  return tile_hold(call, type) && (param->type = PyUnicode_AsUTF8AndSize(type, NULL));
}

static bool add_params(TilePythonCall *call, const char *name, PyObject *values) {
  if (call->callee->compiled)
    return tile_raise(TILE_ERROR_ARGUMENT, "@%s: there is no argument %s, and a compiled kernel has no parameters",
                      call->callee->name, name);
  if (!PyList_Check(values) && !PyTuple_Check(values))
    return add_param(call, name, values);
  PyObject *candidates = PySequence_Tuple(values);
  if (!tile_hold(call, candidates))
    return false;
  for (Py_ssize_t i = 0; i < PyTuple_Size(candidates); i++)
    if (!add_param(call, name, PyTuple_GetItem(candidates, i)))
      return false;
  return PyTuple_Size(candidates) ||
         tile_raise(TILE_ERROR_ARGUMENT, "@%s: %s has no candidates", call->callee->name, name);
}

static bool add_keyword(TilePythonCall *call, const char *name, PyObject *value) {
  PyObject **objects = call->objects;
  for (int i = 0; i < call->callee->count; i++) {
    if (strcmp(call->callee->arguments[i].name, name) != 0)
      continue;
    if (objects[i])
      return tile_raise(TILE_ERROR_ARGUMENT, "@%s: %%%s is given twice", call->callee->name, name);
    objects[i] = value;
    return true;
  }
  if (strcmp(name, "stream") != 0)
    return add_params(call, name, value);
  if (value == Py_None)
    return true;
  if (!PyLong_Check(value))
    return tile_raise(TILE_ERROR_ARGUMENT, "@%s: stream must be a handle, as an int, but is of %R", call->callee->name,
                      Py_TYPE(value));
  call->stream_is_given = call->has_stream = true;
  call->call.stream = PyLong_AsVoidPtr(value);
  return !PyErr_Occurred();
}

bool tile_convert_call(TilePythonCall *call, const TileCallee *callee, PyObject *args, PyObject *keywords,
                       const TileKnown *known) {
  call->callee = callee;
  call->call = (TileJitCall){sizeof call->call, call->args, (size_t)callee->count, call->params, 0, NULL};
  call->known = known;
  call->stream_is_given = call->has_stream = known && known->has_stream;
  call->call.stream = call->has_stream ? known->stream : NULL;
  call->held = NULL;
  Py_ssize_t positional = PyTuple_Size(args);
  if (positional > callee->count)
    return tile_raise(TILE_ERROR_ARGUMENT, "@%s: the kernel takes %d arguments, but got %zd", callee->name,
                      callee->count, positional);
  PyObject **objects = call->objects, *key = NULL, *value = NULL;
  for (int i = 0; i < callee->count; i++)
    objects[i] = i < positional ? PyTuple_GetItem(args, i) : NULL;
  for (Py_ssize_t position = 0; keywords && PyDict_Next(keywords, &position, &key, &value);) {
    const char *name = PyUnicode_AsUTF8AndSize(key, NULL);
    if (!name || !add_keyword(call, name, value))
      return tile_blame(call, "", name ? name : "a keyword");
  }
  for (int i = 0; i < callee->count; i++) {
    if (!objects[i])
      return tile_raise(TILE_ERROR_ARGUMENT, "@%s: the kernel takes %d arguments, but %%%s is missing", callee->name,
                        callee->count, callee->arguments[i].name);
    if (callee->arguments[i].access == TILE_ACCESS_SCALAR && !convert_scalar(call, i, objects[i]))
      return tile_blame(call, "%", callee->arguments[i].name);
  }
  return tile_convert_tensors(call);
}
