// Tells a program's looks at a clock from those that its tools take for themselves.
// This is compiled together with python_line.c.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

extern int PyThread_acquire_lock_timed() __attribute__((weak));

struct place {
    void *address;
    const char *file;
};

static int find_file(struct dl_phdr_info *library, size_t size, void *wanted) {
    struct place *place = wanted;
    for (int index = 0; index < library->dlpi_phnum; index++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[index];
        if ((size_t)place->address - library->dlpi_addr - part->p_vaddr < part->p_memsz)
            return place->file = library->dlpi_name, 1;
    }
    return 0;
}

// Of the library that holds the code. That of the executable is empty.
static const char *file_of(void *code) {
    struct place place = {code, ""};
    dl_iterate_phdr(find_file, &place);
    return place.file;
}

// Python reads a clock whenever it takes a lock.
static int is_taking_a_python_lock(void) {
    static const ElfW(Sym) *function;
    void *callers[6];
    Dl_info unused;
    if (!function)
        dladdr1(PyThread_acquire_lock_timed, &unused, (void **)&function, RTLD_DL_SYMENT);
    for (int index = function ? backtrace(callers, 6) : 0; index--;)
        if ((size_t)callers[index] - (size_t)PyThread_acquire_lock_timed < function->st_size)
            return 1;
    return 0;
}

// Python is asked only about its own looks. Other code may be in the middle of anything, as an
// allocator or a signal's handler is.
static int is_programs_look(void *caller) {
    const char *file = file_of(caller);
    if (strstr(file, "/libnv")) return 0;  // NVRTC, nvJitLink or NVVM
    if (!PyThread_acquire_lock_timed) return 1;
    if (file != file_of(PyThread_acquire_lock_timed)) return !is_library(file);
    return !is_taking_a_python_lock() && !is_in_python_library();
}
