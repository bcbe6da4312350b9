#include "program.h"

#include <math.h>

enum { SOLVER, PHYSICS, HYPRE, LIBC, LIBM, GOMP, MPI, PAL, HDF5 };
enum { LINES_PER_KERNEL = 16, INSTRUCTIONS_PER_LOOP = 16, HOT_EVERY = 6, INSTRUCTION_SIZE = 5 };

static const char *const LIBRARIES[] = {"libphysics.so.2",   "libHYPRE.so.2.26", "libc.so.6",
                                        "libm.so.6",         "libgomp.so.1",     "libmpi.so.40",
                                        "libopen-pal.so.40", "libhdf5.so.103"};

static const struct {
    const char *name;
    Id module;
} CLASSES[] = {{"Advection", SOLVER},
               {"Pressure", HYPRE},
               {"Chemistry", PHYSICS},
               {"Diffusion", SOLVER},
               {"Turbulence", PHYSICS}};
static const char *const VERBS[] = {"compute", "smooth", "limit", "restrict", "update"};
static const char *const NOUNS[] = {"fluxes", "residual", "gradients", "sources", "boundary"};

static const char *const SOURCE[LINES_PER_KERNEL] = {
    "void Stage::apply(const Mesh &mesh, Field &out) const",
    "{",
    "#pragma omp parallel",
    "    {",
    "#pragma omp for nowait",
    "        for (int j = 1; j < mesh.ny - 1; j++) {",
    "            const double *row = &in(0, j);",
    "            for (int i = 1; i < mesh.nx - 1; i++)",
    "                out(i, j) += dt * (row[i + 1] - 2 * row[i] + row[i - 1]) / (dx * dx);",
    "        }",
    "#pragma omp for",
    "        for (int face = 0; face < mesh.faces; face++)",
    "            rate[face] = scale * exp(-energy / out[mesh.owner[face]]);",
    "    }",
    "}",
    "",
};

/* A kernel's loops: a nest whose inner loop has a vector body and a remainder, and then a scalar loop. */
static const struct {
    int parent, source_loop, first_line, last_line, hot_line, vector_bits;
    LoopPart part;
    double weight;
} LOOPS[LOOPS_PER_KERNEL] = {
    {NONE, 0, 5, 9, 6, 0, PART_ONLY, 0.04},
    {0, 1, 7, 8, 8, 256, PART_VECTOR_BODY, 0.62},
    {0, 1, 7, 8, 8, 0, PART_REMAINDER, 0.08},
    {NONE, 3, 11, 12, 12, 0, PART_ONLY, 0.26},
};

typedef struct {
    Run *run;
    const char *suffix;
    GArray *spots;
    Id step, team; /* the stacks of the time loop, and of the runtime's threads */
    Id parallel, exp, barrier;
} Program;

/* The file of one class, and its method that calls the kernels. */
typedef struct {
    Id file, site, stack;
} Stage;

G_GNUC_PRINTF(2, 3) static const char *named(const Program *program, const char *format, ...)
{
    va_list arguments;

    va_start(arguments, format);
    g_autofree char *start = g_strdup_vprintf(format, arguments);
    g_autofree char *whole = g_strconcat(start, program->suffix, NULL);
    va_end(arguments);
    return facts_keep(&program->run->facts, whole);
}

static Id add_function(const Program *program, Id module, const char *name)
{
    const Function function =
        function_named(module, 0x1000 * ((int64_t)rows_in(program->run->functions) + 1), name, name);

    return run_add_function(program->run, &function);
}

static Id location_in(const Program *program, Id function, Id site)
{
    const int64_t address = run_function(program->run, function)->address;

    return run_add_location(program->run, &(Location){function, address, NULL, NONE, site});
}

static Id add_leaf(const Program *program, Id module, const char *name)
{
    return location_in(program, add_function(program, module, name), NONE);
}

static Id push(const Program *program, Id stack, Id location)
{
    return stack == NONE ? NONE : run_add_stack(program->run, &(Stack){stack, location, STACK_COMPLETE});
}

static Id add_root(const Program *program, Id module, const char *name)
{
    return run_add_stack(program->run, &(Stack){NONE, add_leaf(program, module, name), STACK_COMPLETE});
}

static Id call(const Program *program, Id stack, Id module, const char *name)
{
    return push(program, stack, add_leaf(program, module, name));
}

static Spot add_spot(const Program *program, Spot caller, Id location, SpotKind kind, double weight)
{
    const Spot spot = {kind, weight, push(program, caller.main_stack, location),
                       push(program, caller.team_stack, location)};

    g_array_append_val(program->spots, spot);
    return spot;
}

static const char *instruction(const Program *program, int index, bool packed)
{
    static const char *const operations[] = {"vmovu", "vadd", "vfmadd231", "vmul", "vsub"};
    const char kind = packed ? 'y' : 'x';

    if (index % 5 == 0)
        return named(program, "vmov%s %cmm%d, [rsi+rax*8+0x%x]", packed ? "upd" : "sd", kind, index,
                     index * 8);
    return named(program, "%s%cd %cmm%d, %cmm%d, %cmm%d", operations[index % 5], packed ? 'p' : 's', kind,
                 index % 8, kind, index - 1, kind, index);
}

static Id add_site(const Program *program, const Function *function, int line)
{
    return run_add_site(program->run,
                        &(Site){NONE, function->file, function->first_line + line, function->name});
}

/* A replay that finds the core busy. */
static void add_capture(Run *run, Id loop)
{
    const Loop *code = run_loop(run, loop);
    const Location header = {code->function, code->address, NULL, loop, code->site};

    run_add_capture(run, &(Capture){.location = run_add_location(run, &header),
                                    .trips = NAN,
                                    .instructions = INSTRUCTIONS_PER_LOOP,
                                    .own_instructions = INSTRUCTIONS_PER_LOOP,
                                    .chain = NONE,
                                    .branch = NONE,
                                    .ghz = 3,
                                    .core_cycles = 5,
                                    .unchained_cycles = NAN,
                                    .undivided_cycles = NAN,
                                    .flushed_cycles = NAN});
}

static void add_loop(const Program *program, Id owner, int index, Spot caller)
{
    Run *run = program->run;
    const Function *function = run_function(run, owner);
    const Id first = rows_in(run->loops) - index, site = add_site(program, function, LOOPS[index].hot_line);
    const bool packed = LOOPS[index].vector_bits > 0;
    const int64_t address = function->address + (int64_t)index * INSTRUCTIONS_PER_LOOP * INSTRUCTION_SIZE;
    const Id loop = run_add_loop(
        run, &(Loop){owner, LOOPS[index].parent == NONE ? NONE : first + LOOPS[index].parent, address,
                     .site = add_site(program, function, LOOPS[index].first_line),
                     .first_line = function->first_line + LOOPS[index].first_line,
                     .last_line = function->first_line + LOOPS[index].last_line, .part = LOOPS[index].part,
                     .source_loop = first + LOOPS[index].source_loop, .instructions = INSTRUCTIONS_PER_LOOP,
                     .dp_flops = packed ? 60 : 15, .vector_flops = packed ? 60 : 0, .loads = 4,
                     .bytes = packed ? 128 : 32, .vector_bits = LOOPS[index].vector_bits, .paths = 1});

    add_capture(run, loop);
    for (int i = 0; i < INSTRUCTIONS_PER_LOOP; i++) {
        const int64_t at = address + (int64_t)i * INSTRUCTION_SIZE;

        run_add_code_line(run, &(CodeLine){owner, at, loop, site, instruction(program, i, packed)});
        if (i % HOT_EVERY != 2)
            continue;

        const Id location = run_add_location(run, &(Location){owner, at, NULL, loop, site});
        const Spot spot =
            add_spot(program, caller, location, SPOT_WORK, caller.weight * LOOPS[index].weight / i);

        if (index == LOOPS_PER_KERNEL - 1 && i == 2)
            add_spot(program, spot, program->exp, SPOT_WORK, spot.weight / 2);
    }
}

static void add_kernel(const Program *program, const Stage *stage, int class, int index)
{
    Run *run = program->run;
    const Id module = CLASSES[class].module;
    const char *name = named(program, "flow::%s<double, 3>::%s_%s", CLASSES[class].name, VERBS[index % 5],
                             NOUNS[(index + index / 5 + class) % 5]);
    const Id opener = add_function(program, module, name);
    const Id region = add_function(program, module, named(program, "%s [omp region 0]", name));
    const int64_t line = 1 + (int64_t)index * LINES_PER_KERNEL;

    for (Id id = opener; id <= region; id++) {
        Function *function = run_function(run, id);

        *function = (Function){module,
                               function->address,
                               function->symbol,
                               function->name,
                               id == region ? FUNCTION_OMP_REGION : FUNCTION_PLAIN,
                               id == region ? opener : NONE,
                               stage->file,
                               line,
                               line + LINES_PER_KERNEL - 2,
                               class % 2};
    }
    for (int i = 0; i < LINES_PER_KERNEL; i++)
        run_add_source_line(run, &(SourceLine){stage->file, line + i, named(program, "%s", SOURCE[i])});

    const Id opening = location_in(program, opener, add_site(program, run_function(run, opener), 2));
    const Spot caller = {SPOT_WORK, pow(1 + class + index * (int)G_N_ELEMENTS(CLASSES), -1.1),
                         push(program, push(program, stage->stack, opening), program->parallel),
                         program->team};

    for (int i = 0; i < LOOPS_PER_KERNEL; i++)
        add_loop(program, region, i, caller);
    add_spot(program,
             add_spot(program, caller, location_in(program, region, NONE), SPOT_WORK, caller.weight / 99),
             program->barrier, SPOT_BARRIER, caller.weight);
}

static void add_stages(const Program *program)
{
    const Id calls[] = {add_leaf(program, MPI, "PMPI_Waitall"), add_leaf(program, MPI, "PMPI_Allreduce"),
                        add_leaf(program, MPI, "PMPI_Bcast")};
    const Id progress = add_leaf(program, PAL, "opal_progress"), copy = add_leaf(program, LIBC, "memcpy");

    for (int class = 0; class < (int)G_N_ELEMENTS(CLASSES); class ++) {
        const char *name = named(program, "flow::%s<double, 3>::advance", CLASSES[class].name);
        const SourceFile file = {named(program, "/home/user/flow/src/%s.cpp", CLASSES[class].name),
                                 .state = SOURCE_SOUND};
        Stage stage = {run_add_file(program->run, &file)};

        stage.site = run_add_site(program->run, &(Site){NONE, stage.file, 420 + 7 * class, name});
        stage.stack =
            push(program, program->step,
                 location_in(program, add_function(program, CLASSES[class].module, name), stage.site));
        for (int i = 0; i < KERNELS / (int)G_N_ELEMENTS(CLASSES); i++)
            add_kernel(program, &stage, class, i);

        const Spot serial = {.main_stack = stage.stack, .team_stack = NONE};
        const Spot exchange = add_spot(program, serial, calls[class % 3], SPOT_MPI, 0.1 / (1 + class));

        add_spot(program, exchange, progress, SPOT_MPI, 1.0 / (1 + class));
        add_spot(program, serial, copy, SPOT_SERIAL, 1);
    }
}

static void add_modules(const Program *program)
{
    Run *run = program->run;

    run_add_module(run, &(Module){named(program, "/home/user/flow/build/flow"), named(program, "flow"),
                                  .kind = MODULE_EXECUTABLE, .has_symbols = 1, .has_debug_info = 1});
    for (Id id = PHYSICS; id <= HDF5; id++) {
        const char *name = id == PHYSICS ? named(program, "%s", LIBRARIES[0]) : LIBRARIES[id - PHYSICS];

        run_add_module(run, &(Module){named(program, "/opt/stack/lib/%s", name), name, name, NULL,
                                      MODULE_LIBRARY, 1, id <= HYPRE});
    }
    run_add_compilation(run,
                        &(Compilation){named(program, "GNU C++17 12.2.0 -march=znver3 -g -O3 -fopenmp")});
    run_add_compilation(run,
                        &(Compilation){named(program, "GNU C++17 12.2.0 -march=x86-64-v3 -g -O2 -fopenmp")});
}

GArray *program_add(Run *run, const char *suffix)
{
    Program program = {run, suffix, g_array_new(false, false, sizeof(Spot))};

    add_modules(&program);
    program.step = call(&program, add_root(&program, SOLVER, "_start"), LIBC, "__libc_start_main");
    program.step = call(&program, program.step, SOLVER, "main");

    const Id output = call(&program, program.step, SOLVER, named(&program, "flow::write_checkpoint"));

    add_spot(&program, (Spot){.main_stack = output, .team_stack = NONE}, add_leaf(&program, HDF5, "H5Dwrite"),
             SPOT_SERIAL, 3);
    program.step = call(&program, program.step, SOLVER, named(&program, "flow::Integrator::step"));
    program.team = call(&program, add_root(&program, LIBC, "clone3"), LIBC, "start_thread");
    program.team = call(&program, program.team, GOMP, "gomp_thread_start");
    program.parallel = add_leaf(&program, GOMP, "GOMP_parallel");
    program.barrier = add_leaf(&program, GOMP, "gomp_team_barrier_wait_end");
    program.exp = add_leaf(&program, LIBM, "exp");
    add_stages(&program);
    return program.spots;
}
