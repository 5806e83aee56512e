// Tells a program's looks at a clock from those that its tools take for themselves.
// This is compiled together with python_line.c.
#include <dlfcn.h>
#include <execinfo.h>
#include <link.h>
#include <string.h>

extern int PyThread_acquire_lock_timed() __attribute__((weak));

static int is_in_compiler(struct dl_phdr_info *library, size_t size, void *address) {
    if (!strstr(library->dlpi_name, "/libnv")) return 0;  // NVRTC, nvJitLink or NVVM
    for (int index = 0; index < library->dlpi_phnum; index++) {
        const ElfW(Phdr) *part = &library->dlpi_phdr[index];
        if ((size_t)address - library->dlpi_addr - part->p_vaddr < part->p_memsz) return 1;
    }
    return 0;
}

// Python reads a clock whenever it takes a lock.
static int is_taking_a_python_lock(void) {
    static const ElfW(Sym) *function;
    void *callers[6];
    Dl_info unused;
    if (!PyThread_acquire_lock_timed) return 0;
    if (!function)
        dladdr1(PyThread_acquire_lock_timed, &unused, (void **)&function, RTLD_DL_SYMENT);
    for (int index = function ? backtrace(callers, 6) : 0; index--;)
        if ((size_t)callers[index] - (size_t)PyThread_acquire_lock_timed < function->st_size)
            return 1;
    return 0;
}

static int is_programs_look(void *caller) {
    return !dl_iterate_phdr(is_in_compiler, caller) && !is_taking_a_python_lock() &&
           !is_in_python_library();
}
