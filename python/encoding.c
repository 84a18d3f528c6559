/* The two steps of a Tokenizer that cffi makes slow: passing one text, and making lists. Through
 * cffi they take longer than encoding a prompt does. An encoder is passed as its address. */
#include <Python.h>

#include <fallway.h>
#include <stddef.h>

/* An array of fwy_encoding that has something for each id. */
typedef struct column {
    const char *name;
    size_t member;
    PyObject *(*item)(const void *values, uint64_t index);
} column;

static PyObject *id_at(const void *values, uint64_t index)
{
    return PyLong_FromLong(((const uint32_t *)values)[index]);
}

static PyObject *byte_at(const void *values, uint64_t index)
{
    return PyLong_FromLong(((const uint8_t *)values)[index]);
}

static PyObject *span_at(const void *values, uint64_t index)
{
    const uint32_t *const span = (const uint32_t *)values + 2 * index;
    return Py_BuildValue("II", span[0], span[1]);
}

static const column columns[] = {
    {"ids", offsetof(fwy_encoding, ids), id_at},
    {"type_ids", offsetof(fwy_encoding, type_ids), byte_at},
    {"attention_mask", offsetof(fwy_encoding, attention_mask), byte_at},
    {"special_mask", offsetof(fwy_encoding, special_mask), byte_at},
    {"offsets", offsetof(fwy_encoding, offsets), span_at},
    {NULL}};

/* Gives `item` to `list`, and returns the list. If `item` is NULL, it frees the list instead. */
static PyObject *set_item(PyObject *list, uint64_t index, PyObject *item)
{
    if (item && PyList_SetItem(list, (Py_ssize_t)index, item) == 0)
        return list;
    Py_DECREF(list);
    return NULL;
}

static inline PyObject *list_row(const fwy_encoding *result, const column *chosen, size_t row)
{
    const void *values;
    memcpy(&values, (const char *)result + chosen->member, sizeof values);
    const uint64_t start = result->row_starts[row];
    const uint64_t count = values ? result->row_starts[row + 1] - start : 0;
    PyObject *list = PyList_New((Py_ssize_t)count);
    for (uint64_t i = 0; list && i < count; i++)
        list = set_item(list, i, chosen->item(values, start + i));
    return list;
}

/* Returns NULL, with an exception set, unless there are two arguments. */
static fwy_encoder *encoder_of(PyObject *const *arguments, Py_ssize_t count)
{
    fwy_encoder *const encoder = count == 2 ? PyLong_AsVoidPtr(arguments[0]) : NULL;
    if (!encoder)
        PyErr_SetString(PyExc_TypeError, "expected an encoder's address and one more argument");
    return encoder;
}

static PyObject *list_rows(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    const fwy_encoder *const encoder = encoder_of(arguments, count);
    const char *const name = encoder ? PyUnicode_AsUTF8AndSize(arguments[1], NULL) : NULL;
    if (!name)
        return NULL;
    const column *chosen = columns;
    while (chosen->name && strcmp(chosen->name, name) != 0)
        chosen++;
    if (!chosen->name)
        return PyErr_Format(PyExc_KeyError, "%s", name);
    const fwy_encoding *const result = fwy_encoder_result(encoder);
    PyObject *rows = PyList_New((Py_ssize_t)result->row_count);
    for (size_t row = 0; rows && row < result->row_count; row++)
        rows = set_item(rows, row, list_row(result, chosen, row));
    return rows;
}

static PyObject *bytes_of(PyObject *text)
{
    if (PyUnicode_Check(text))
        return PyUnicode_AsUTF8String(text);
    if (PyBytes_Check(text))
        return Py_NewRef(text);
    return PyErr_Format(PyExc_TypeError, "a text is a str or bytes, not %R", Py_TYPE(text));
}

static PyObject *encode_to_list(PyObject *module, PyObject *const *arguments, Py_ssize_t count)
{
    (void)module;
    fwy_encoder *const encoder = encoder_of(arguments, count);
    PyObject *const data = encoder ? bytes_of(arguments[1]) : NULL;
    if (!data)
        return NULL;
    char *text;
    Py_ssize_t size;
    PyBytes_AsStringAndSize(data, &text, &size);
    PyThreadState *const thread = PyEval_SaveThread();
    const fwy_status status = fwy_encode(encoder, text, (size_t)size);
    PyEval_RestoreThread(thread);
    Py_DECREF(data);
    return status == FWY_OK ? list_row(fwy_encoder_result(encoder), columns, 0)
                            : PyLong_FromLong(status);
}

PyMODINIT_FUNC PyInit_encoding(void);

PyMODINIT_FUNC PyInit_encoding(void)
{
    static PyMethodDef methods[] = {
        {"encode_to_list", (PyCFunction)(void (*)(void))encode_to_list, METH_FASTCALL},
        {"list_rows", (PyCFunction)(void (*)(void))list_rows, METH_FASTCALL},
        {NULL}};
    static PyModuleDef module = {PyModuleDef_HEAD_INIT, "_fallway.encoding", .m_methods = methods};
    return PyModuleDef_Init(&module);
}
