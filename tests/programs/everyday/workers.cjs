// Compiled and recompiled code, garbage, a stack overflow, a WebAssembly trap, worker threads and a child.
const { execFileSync } = require("child_process");
const { Worker, isMainThread, parentPort } = require("worker_threads");

function compute() {
    let sum = 0;
    for (let i = 1; i < 2e6; i++) sum += [Math.sin(i), Math.pow(i, 0.3), `${i}`.length][i % 3];
    return sum;
}

function failureOf(action) {
    try {
        return action();
    } catch (error) {
        return error.message;
    }
}

/** Exports f, which loads from beyond its memory. V8 learns of that through SIGSEGV, and moves %rip. */
const OUT_OF_BOUNDS = "0061736d010000000105016000017f030201000503010001070501016600000a09010700417f2802000b";

if (isMainThread) {
    const descend = () => descend() + 1;
    const { f } = new WebAssembly.Instance(new WebAssembly.Module(Buffer.from(OUT_OF_BOUNDS, "hex"))).exports;
    const results = [1, 2].map(() => new Promise((resolve) => new Worker(__filename).on("message", resolve)));

    console.log(compute(), failureOf(descend), failureOf(f), execFileSync("echo", ["child"]).toString());
    Promise.all(results).then(console.log);
    process.exitCode = 5;
} else {
    parentPort.postMessage(compute());
}
