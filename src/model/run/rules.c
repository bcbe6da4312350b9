/* The rules are regular expressions that match a whole name, with spaces ignored. The first match wins. */
#include "model/run/rules.h"

#include <string.h>

#include "arch/list.h"

typedef struct {
    CodeClass class;
    const char *pattern;
} Rule;

/* clang-format off */
#define RUNTIME(category) {CODE_RUNTIME, CATEGORY_##category}
#define SERVICE(category) {CODE_SERVICE, CATEGORY_##category}

/* A library's file name: its stem, then perhaps a version, or a hash from each wheel that it went through
 * (libgomp-a34b3233.so.1). */
#define LIBRARY(stems) "(" stems ") (-r?\\d.* | (-[0-9a-f]{8})*) \\.so (\\..*)?"

#define MPI_INTERFACE "libmpi | libmpi_.* | libmpich.* | libmpi(fort|cxx|gf|gc4|trampoline) | libmvapich.*"

static const Rule MODULE_RULES[] = {
    {RUNTIME(MPI), LIBRARY(MPI_INTERFACE
        "| libopen-(pal|rte) | libprrte | mca_.* | libmca_.* | pmix_mca_.* | libompitrace | libpmix"
        "| libpmi2? | libpals | libuc[cmpst] | libuc[cmst]_.* | libfabric | lib.*-fi | libpsm2"
        "| libpsm_infinipath | libinfinipath | libibverbs | librdmacm | libmlx[45] | libefa | libcxi"
        "| libxpmem | libhcoll | libugni | libucc(_.*)? | libsharp.* | libdmapp | libgasnet.* | libcaf_mpi"
        "| lib[nr]ccl(-net.*)? | lib(o|nv|roc|open|pgas-)?shmem(_.*)? | nvshmem_.* | libsma")},
    {RUNTIME(GPU), LIBRARY(
        "  libcuda(rt)? | libnvidia-.* | libacc(host|cuda|device|devaux) | libamdhip64 | libhsa-runtime64"
        "| libhsakmt | libze_(loader|intel_gpu) | libomptarget\\.rtl\\.(cuda|amdgpu) | libgomp-plugin-.*")},
    {RUNTIME(OMP), LIBRARY("libgomp | libomp5? | libiomp5 | libomptarget | libnvomp | libcraymp")},
    {RUNTIME(TBB), LIBRARY("libtbb(_debug)? | libtbbbind.*")},
    {RUNTIME(MATH), LIBRARY(
        "  libm | libmvec | libquadmath | lib(c|f77|gslc)?blas(64|_i?lp64)? | lib(scipy_)?openblas.*"
        "| libflexiblas.* | lib[st]?atlas | liblapacke?(64|_i?lp64)? | libscalapack.* | libmkl_.* | libblis.*"
        "| libflame | libfftw.* | libsvml | libimf | libamdlibm.* | libalm | libaocl.* | libsci_.*"
        "| libsleef.* | libpgmath | libnvcpumath(-.*)? | libcraymath | libarmpl.* | libamath | libnvpl_.*"
        "| libessl.* | libblastrampoline | libopenlibm"
        "| lib(cu|roc|hip)(blas|sparse)(Lt|lt)? | lib(cu|roc|hip)(fftw?|solver|rand)")},
    {RUNTIME(IO), LIBRARY("libhdf5.* | libnetcdf.* | libpnetcdf | libadios.* | libcgns | libsion.*")},
    {SERVICE(MEMORY), LIBRARY("libjemalloc | libtcmalloc.* | libmimalloc.* | libtbbmalloc.* | libhoard")},
    {SERVICE(PTHREAD), LIBRARY("libpthread")},
    {SERVICE(SYSTEM), LIBRARY(
        "  libc | ld | ld-linux.* | ld-musl.* | libdl | librt | libutil | libnss_.* | libgcc_s | libatomic"
        "| libstdc\\+\\+ | libc\\+\\+(abi)? | libgfortran | libifcore(mt)? | libifport | libintlc | libirc"
        "| libflang(rti|_rt\\.\\w+)? | libFortran(Runtime|Decimal) | libnv[cf] | libnvhpcatm | libfi"
        "| libcsup | libcray-c\\+\\+-rts | libastring")},
};

/* These meet the program's own names, so they are narrow: stream_triad is no string function, a Fortran
 * mpi_exchange is not MPI's, and a template that the program instantiates is the program's. */
static const Rule SYMBOL_RULES[] = {
    {RUNTIME(MPI),
        "  P?MPIX?_[A-Z][a-z0-9_]+ | pmpi_\\w+ | MPI(R|C|DI?|DU|DIG|U)_\\w+ | (ompi|opal|orte)_\\w+"
        "| mca_(pml|btl|mtl|coll|osc|base)_\\w+ | PMIx?_\\w+ | uc[pst]_\\w+ | pshmem_\\w+ | pnccl[A-Z]\\w+"},
    {RUNTIME(OMP), "GOMP_\\w+ | gomp_\\w+ | __kmpc?_\\w+ | _Z.*__kmp_.* | omp_(get|set|unset|test)_\\w+"},
    {RUNTIME(TBB), "_ZNK?3tbb6detail2r1.*"},
    {RUNTIME(MATH),
        "  (a?(sin|cos|tan)h? | atan2 | sincos | exp(2|10|m1)? | log(2|10|1p)? | pow | sqrt | cbrt | hypot"
        "     | erfc? | [lt]gamma | fmod) [fl]?"
        "| __(ieee754|svml|libm)_\\w+ | __(sin|cos|tan|atan|exp|log|pow)\\w*_" LIBM_VARIANTS
        "| _ZGV[b-e]N\\d+v+_(sin|cos|exp|log|pow)f?"
        "| [sdcz](ge|sy|he|tr|gb|po)(mm|mv|r2?k|sm|sv|svd|trf|trs|tri|qrf|ev[dxr]?)_ | [sd]ger_"
        "| [sdcz](axpy|scal|copy|swap|dot[cu]?|nrm2|asum|laswp)_ | i[sdcz]amax_"
        "| [sdcz](gemm|gemv|trsm|trmm|axpy|dot|scal)_(kernel|beta|[io][nt]copy|[nt]{1,2}|k)(_\\w+)?"
        "| cblas_\\w+ | LAPACKE_\\w+ | mkl_(blas|lapack|dft|vml|serv|spblas|sparse)_\\w+ | bli_\\w+"
        "| fftw[flq]?_\\w+"},
    {RUNTIME(IO), "H5[A-Z]{1,2}(_\\w+|open\\w*|create\\w*|read|write|close) | nc(mpi)?_(put|get)_var\\w*"},
    {SERVICE(MEMORY),
        "  malloc | calloc | realloc | free | _int_(malloc|free|realloc) | _Z(n[wa]m|d[la]Pvm?)"
        "| (je|tc|mi)_(malloc|calloc|realloc|free)\\w* | _+intel_\\w*mem(cpy|move|set)\\w*"},
    {SERVICE(SYSTEM),
        "  mem(cpy|move|set|cmp|chr) | str(len|cmp|cpy|chr) | __libc_\\w+ | _IO_\\w+ | _gfortrani?_\\w+"
        "| __(mem|str)[a-z]+_" LIBC_VARIANTS "\\w* | for_(write|read)_(seq|int|dir)\\w*"
        "| _FortranA\\w+ | _ZNK?7Fortran7(runtime|decimal).* | (__)?sched_yield"},
};

/* glibc's debug symbols dress a public name up: __GI___libc_read, __memmove_VARIANT_unaligned. */
#define LIBC(names) \
    "(__GI_)? _* (libc_|isoc\\d\\d_|IO_(new_)?)? (" names ") (64)?" \
    "(_(unlocked|chk|nocancel|internal|[rl2]|" LIBC_VARIANTS "\\w*))*"

static const Rule SERVICE_RULES[] = {
    {SERVICE(MEMORY),
        LIBC("  [mcv]alloc | realloc(array)? | c?free | (posix_)?memalign | aligned_alloc | malloc_\\w+"
             "| int_(malloc|free|realloc) | m(un|re)?map | madvise | mprotect | s?brk"
             "| w?mem(p?cpy|move|set) | bzero | bcopy")
        "| _Z(n[wa]m|d[la]Pv).* | _gfortran_internal_(un)?pack | for_(de)?alloc\\w*"
        "| _FortranA(Allocatable|Pointer)(Allocate|Deallocate)\\w*"
        "| _+intel_\\w*mem(cpy|move|set)\\w*"},
    {SERVICE(STRING),
        LIBC("  (str|wcs)(n?len | n?(case)?cmp | [nl]?cpy | [nl]?cat | r?chr(nul)? | (case)?str | c?spn"
             "     | pbrk | tok | sep | n?dup | coll | xfrm | to[a-z]+ | [fp]time | error | verscmp)"
             "| stpn?cpy | (raw|w)?mem(cmp(eq)?|r?chr|mem) | bcmp | r?index | v?(a?s|sn)printf | v?sscanf"
             "| ato(f|i|ll?)")
        "| _ZNK?St7__cxx1112basic_string.* | _ZNK?Ss.*"
        "| _gfortran_(string_|compare_string|concat_string|adjust).*"
        "| _FortranA(Character|Adjust|Trim|LenTrim|Index|Scan|Verify).*"},
    {SERVICE(MATH), "_gfortran_matmul_\\w+ | _FortranA(Matmul|DotProduct)\\w*"},
    {SERVICE(PTHREAD),
        LIBC("pthread_\\w+ | sem_\\w+ | (thrd|mtx|cnd)_\\w+ | lll_lock_\\w+ | sched_yield")
        "| _ZNSt(6thread|18condition_variable).*"},
    {SERVICE(IO),
        LIBC("  v?[fd]?w?printf | v?f?w?scanf | f?(put|get)w?[cs] | (put|get)char | ungetc | get(line|delim)"
             "| perror | f(d|re)?open | f(close|read|write|flush|seeko?|tello?|[gs]etpos) | rewind"
             "| setv?buf | (over|under|u)flow | p?(read|write)(v2?)? | open(at)? | creat | close | lseek"
             "| f?sync | fdatasync | msync | f?truncate | (posix_)?fallocate | [fl]?x?stat(at|x)? | access"
             "| fcntl | flock | unlink(at)? | rename(at)? | remove | (mk|rm|open|read|close)dir | sendfile"
             "| copy_file_range | aio_\\w+ | send(to|msg)? | recv(from|msg)?")
        "| (__GI_)?_IO_.* | _ZNK?S[oid].* | _ZSt(16__ostream_insert|4endl|5flush|7getline|ls|rs).*"
        "| _ZNK?St\\d+_*basic_(file|[io]?fstream|[io]stream|streambuf|ios).*"
        "| _gfortran_(st_|transfer_|flush).* | for_(write|read|open|close)\\w* | _FortranAio.*"},
    /* The rest of what blocks or starts a thread, by which a static executable's C library is known. */
    {SERVICE(SYSTEM),
        LIBC("  u?sleep | (clock_)?nanosleep | pause | sig(suspend|wait|timedwait) | p?poll | p?select"
             "| epoll_p?wait | wait(pid|id|4)? | accept4? | connect | ioctl | syscall(_cancel\\w*)?"
             "| futex_\\w+ | clone3? | start_thread | new_do_write | sysmalloc")},
};

static const char DAEMONS[] =
    "  (mpirun|mpiexec|orterun|prterun)(\\..*)? | orted | prted? | pmi_proxy | mpispawn"
    "| hydra_(pmi_proxy|bstrap_proxy|nameserver|persist) | mpirun_rsh | srun | slurmstepd | aprun | ssh | rsh";
/* clang-format on */

struct Rules {
    GRegex *modules[G_N_ELEMENTS(MODULE_RULES)];
    GRegex *symbols[G_N_ELEMENTS(SYMBOL_RULES)];
    GRegex *services[G_N_ELEMENTS(SERVICE_RULES)];
    GRegex *mpi_interface, *daemons;
    GPtrArray *all; /* owns them */
};

/* What a compiler or a linker appends to a symbol: .part.0, .cold, @GLIBC_2.14. But a stub, name@plt, is not
 * the function that it leads to. */
static const char SYMBOL_SUFFIX[] = "(\\.(part|isra|constprop|cold|lto_priv).* | @(?!plt).*)?";

static GRegex *compile(Rules *rules, const char *pattern, const char *suffix)
{
    g_autofree char *whole = g_strdup_printf("^(?:%s)%s$", pattern, suffix);
    GRegex *regex = g_regex_new(whole, G_REGEX_EXTENDED | G_REGEX_RAW | G_REGEX_NO_AUTO_CAPTURE, 0, NULL);

    g_assert(regex);
    g_ptr_array_add(rules->all, regex);
    return regex;
}

Rules *rules_new(void)
{
    Rules *rules = g_new0(Rules, 1);

    rules->all = g_ptr_array_new_with_free_func((GDestroyNotify)g_regex_unref);
    for (size_t i = 0; i < G_N_ELEMENTS(MODULE_RULES); i++)
        rules->modules[i] = compile(rules, MODULE_RULES[i].pattern, "");
    for (size_t i = 0; i < G_N_ELEMENTS(SYMBOL_RULES); i++)
        rules->symbols[i] = compile(rules, SYMBOL_RULES[i].pattern, SYMBOL_SUFFIX);
    for (size_t i = 0; i < G_N_ELEMENTS(SERVICE_RULES); i++)
        rules->services[i] = compile(rules, SERVICE_RULES[i].pattern, SYMBOL_SUFFIX);
    rules->mpi_interface = compile(rules, LIBRARY(MPI_INTERFACE), "");
    rules->daemons = compile(rules, DAEMONS, "");
    return rules;
}

void rules_free(Rules *rules)
{
    if (!rules)
        return;
    g_ptr_array_unref(rules->all);
    g_free(rules);
}

static bool matches(const GRegex *regex, const char *name)
{
    return name && g_regex_match(regex, name, 0, NULL);
}

static bool matches_module(const GRegex *regex, const Module *module)
{
    return module->kind == MODULE_LIBRARY && (matches(regex, module->name) || matches(regex, module->soname));
}

CodeClass rules_classify_module(const Rules *rules, const Module *module)
{
    if (module->kind == MODULE_VDSO)
        return (CodeClass)SERVICE(SYSTEM);
    for (size_t i = 0; i < G_N_ELEMENTS(MODULE_RULES); i++)
        if (matches_module(rules->modules[i], module))
            return MODULE_RULES[i].class;
    return (CodeClass){CODE_PROGRAM, module->kind == MODULE_EXECUTABLE ? CATEGORY_BINARY : CATEGORY_LIBRARY};
}

CodeClass rules_classify_symbol(const Rules *rules, const char *symbol)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SYMBOL_RULES); i++)
        if (matches(rules->symbols[i], symbol))
            return SYMBOL_RULES[i].class;
    return (CodeClass){CODE_PROGRAM, CATEGORY_BINARY};
}

Category rules_service_category(const Rules *rules, const char *symbol, Category fallback)
{
    for (size_t i = 0; i < G_N_ELEMENTS(SERVICE_RULES); i++)
        if (matches(rules->services[i], symbol))
            return SERVICE_RULES[i].class.category;
    return fallback;
}

bool rules_is_mpi_interface(const Rules *rules, const Module *module)
{
    return matches_module(rules->mpi_interface, module);
}

bool rules_is_daemon(const Rules *rules, const char *executable)
{
    const char *slash = executable ? strrchr(executable, '/') : NULL;

    return matches(rules->daemons, slash ? slash + 1 : executable);
}
