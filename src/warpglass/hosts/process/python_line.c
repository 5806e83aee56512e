// In a Python process, finds the line of the script from which a call is made. It uses the
// interpreter's own functions, which other processes lack.
#include <limits.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define PYTHON extern __attribute__((weak))
PYTHON int Py_IsInitialized(void), PyGILState_Ensure(void), PyFrame_GetLineNumber(void *);
PYTHON int PyGC_Disable(void), PyGC_Enable(void);  // from 3.10 on
PYTHON void *PyThreadState_GetUnchecked(void), *_PyThreadState_UncheckedGet(void);  // before 3.13
PYTHON void PyGILState_Release(int), Py_IncRef(void *), Py_DecRef(void *);
PYTHON void PyErr_Fetch(void **, void **, void **), PyErr_Restore(void *, void *, void *);
PYTHON void *PyGILState_GetThisThreadState(void), *PyInterpreterState_Main(void);
PYTHON void *PyInterpreterState_ThreadHead(void *), *PyThreadState_Next(void *);
PYTHON void *PyEval_GetFrame(void), *PyFrame_GetBack(void *), *PyFrame_GetCode(void *);
PYTHON void *PyObject_GetAttrString(void *, const char *);
PYTHON const char *PyUnicode_AsUTF8(void *);

struct python_line {
    const char *file;
    uint64_t number;
};

// A copy that lasts, since Warpglass may read it after the call has returned.
static const char *lasting(const char *text) {
    static struct copy { struct copy *next; char *text; } *copies;
    for (struct copy *each = copies; each; each = each->next)
        if (!strcmp(each->text, text)) return each->text;
    struct copy *added = malloc(sizeof *added);
    *added = (struct copy){copies, strdup(text)};
    return (copies = added)->text;
}

// Python may read a clock while it answers, as tracemalloc does for each allocation.
static __thread int is_asking_python;

static int is_python_thread(void) {
    return PyFrame_GetBack && Py_IsInitialized() && PyGILState_GetThisThreadState();
}

// PyGILState_Check says so of every thread, once there has been a second interpreter.
static int holds_the_interpreter(void) {
    void *(*running)(void) = PyThreadState_GetUnchecked ?: _PyThreadState_UncheckedGet;
    return running && running() == PyGILState_GetThisThreadState();
}

// To wait for another thread's hold on the interpreter could deadlock the program.
static int can_ask_python(void) {
    if (!is_python_thread()) return 0;
    void *own = PyGILState_GetThisThreadState();
    void *newest = PyInterpreterState_ThreadHead(PyInterpreterState_Main());
    return holds_the_interpreter() || (newest == own && !PyThreadState_Next(own));
}

static int is_library(const char *file) {
    return strstr(file, "-packages/") || strstr(file, "/lib/python") || !strncmp(file, "<frozen", 7);
}

static int is_script(const char *file) {
    return *file != '<' && !is_library(file);
}

// Of the innermost frame whose file is wanted, among the first `depth`.
static struct python_line find_line(int (*is_wanted)(const char *file), int depth) {
    struct python_line found = {0};
    is_asking_python = 1;
    // Making a frame's object could start a collection, and so run the program's finalizers here.
    int hold = PyGILState_Ensure(), was_collecting = PyGC_Disable && PyGC_Disable();
    void *error[3];
    PyErr_Fetch(error, error + 1, error + 2);
    void *frame = PyEval_GetFrame();
    Py_IncRef(frame);
    while (frame) {
        void *code = PyFrame_GetCode(frame), *name = PyObject_GetAttrString(code, "co_filename");
        const char *file = name ? PyUnicode_AsUTF8(name) : 0;
        if (file && is_wanted(file))
            found = (struct python_line){lasting(file), PyFrame_GetLineNumber(frame)};
        void *caller = found.file || !--depth ? 0 : PyFrame_GetBack(frame);
        Py_DecRef(name), Py_DecRef(code), Py_DecRef(frame);
        frame = caller;
    }
    PyErr_Restore(error[0], error[1], error[2]);
    if (was_collecting) PyGC_Enable();
    PyGILState_Release(hold);
    is_asking_python = 0;
    return found;
}

static struct python_line python_line(void) {
    return can_ask_python() ? find_line(is_script, INT_MAX) : (struct python_line){0};
}

static int is_in_python_library(void) {
    return is_python_thread() && holds_the_interpreter() && find_line(is_library, 1).file;
}
