-- The tables of a run. Times are nanoseconds; instants count from the start of the first process.

CREATE TABLE hosts (
    id INTEGER PRIMARY KEY,
    name TEXT NOT NULL,
    cpu_model TEXT,
    usable_cores INTEGER                  -- physical cores that the run was allowed
);

CREATE TABLE cpus (                       -- logical CPUs
    host_id INTEGER NOT NULL REFERENCES hosts,
    number INTEGER NOT NULL,              -- the kernel's
    core INTEGER,                         -- unique in the host
    package INTEGER,
    numa_node INTEGER
);

CREATE TABLE processes (                  -- launchers included; exec does not make a new one
    id INTEGER PRIMARY KEY,
    host_id INTEGER NOT NULL REFERENCES hosts,
    parent_id INTEGER REFERENCES processes,
    pid INTEGER NOT NULL,
    executable TEXT,                      -- after its last exec
    command TEXT,
    rank_variable TEXT,                   -- such as 'OMPI_COMM_WORLD_RANK'
    rank INTEGER,                         -- that variable's value; a rank's children inherit it
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,              -- its last sign of life, if it was cut short
    cpu_ns INTEGER NOT NULL,              -- what its threads leave of this ran in threads never seen
    peak_rss_kb INTEGER,
    period_ns INTEGER,                    -- the CPU time between samples that was aimed at
    lost_samples INTEGER NOT NULL,
    ending TEXT NOT NULL                  -- 'exited', 'cut short', or 'left agent' by an exec
);

CREATE TABLE threads (
    id INTEGER PRIMARY KEY,
    process_id INTEGER NOT NULL REFERENCES processes,
    tid INTEGER NOT NULL,
    name TEXT,
    omp_thread INTEGER,                   -- its number in its OpenMP team
    start_ns INTEGER NOT NULL,
    end_ns INTEGER NOT NULL,
    cpu_ns INTEGER NOT NULL,              -- exact; what its stack_times leave of this is unsampled
    samples INTEGER NOT NULL
);

CREATE TABLE thread_cpus (                -- where each thread's samples were taken
    thread_id INTEGER NOT NULL REFERENCES threads,
    cpu INTEGER NOT NULL,                 -- cpus.number
    samples INTEGER NOT NULL
);

CREATE TABLE modules (
    id INTEGER PRIMARY KEY,
    path TEXT NOT NULL,                   -- with symbolic links resolved; or '[vdso]', '[anonymous]'
    name TEXT NOT NULL,                   -- the last element of the path
    soname TEXT,
    build_id TEXT,
    kind TEXT NOT NULL,                   -- 'executable', 'library', 'vdso' or 'anonymous'
    has_symbols INTEGER,                  -- more than .dynsym. Only sampled modules are read
    has_debug_info INTEGER
);

CREATE TABLE process_modules (            -- what each process had mapped at any time
    process_id INTEGER NOT NULL REFERENCES processes,
    module_id INTEGER NOT NULL REFERENCES modules
);

CREATE TABLE functions (
    id INTEGER PRIMARY KEY,
    module_id INTEGER NOT NULL REFERENCES modules,
    address INTEGER NOT NULL,             -- of its entry in the ELF file; 0 for "the rest of the module"
    symbol TEXT,                          -- raw
    name TEXT NOT NULL                    -- readable; 'libmpi.so.40+0x5a3c0' without a symbol
);

CREATE TABLE locations (                  -- sampled instructions, and the calls on their stacks
    id INTEGER PRIMARY KEY,
    function_id INTEGER NOT NULL REFERENCES functions,
    address INTEGER NOT NULL,             -- a call is given by its last byte
    callee TEXT                           -- the symbol that a call names
);

CREATE TABLE stacks (                     -- the tree of calling contexts
    id INTEGER PRIMARY KEY,
    parent_id INTEGER REFERENCES stacks,  -- the caller
    location_id INTEGER NOT NULL REFERENCES locations,
    truncated TEXT                        -- NULL, 'no unwind data', 'broken' or 'too deep'
);

CREATE TABLE stack_times (                -- the time of each thread with each stack as its whole stack
    thread_id INTEGER NOT NULL REFERENCES threads,
    stack_id INTEGER NOT NULL REFERENCES stacks,
    samples INTEGER NOT NULL,
    user_ns INTEGER NOT NULL,
    kernel_ns INTEGER NOT NULL
);
