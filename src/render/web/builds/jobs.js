// A build's jobs and components, from the tables of tables/page/build_jobs.c.

import { seriesColour } from "hotloop/colours.js";
import { Table } from "hotloop/data.js";
import { counted, duration, memory } from "hotloop/format.js";

/** @typedef {import("hotloop/data.js").Experiment} Experiment */

const BLANK = "{}";

/** So many components have a strong colour. The others repeat these colours, paler. */
export const STRONG_COLOURS = 8;

/** @param {number[]} values */
export const greatest = values => values.reduce((a, b) => Math.max(a, b), 0);

/**
 * @param {Experiment} experiment
 * @returns {Map<string, string>} the colour of each component that has jobs, the costliest first
 */
export function componentColours(experiment) {
    const busy = experiment.table("components").rows().filter(({ jobs }) => jobs > 0);
    return new Map(busy.map(({ component }, index) => [component, index < STRONG_COLOURS ? seriesColour(index)
        : `color-mix(in srgb, ${seriesColour(index % STRONG_COLOURS)} 40%, transparent)`]));
}

/**
 * Joined with +, the commands of a target share their pattern's memory.
 * @param {Table} table
 */
function commands(table) {
    const names = table.values("name"), elements = table.values("elements");
    /** @type {Map<string, string[]>} */
    const split = new Map();
    return table.values("pattern").map((pattern, job) => {
        if (!elements[job])
            return pattern;
        const end = names[job].replace(/\.[^./]*$/, "").split("/").slice(-elements[job]).join("/");
        const pieces = split.get(pattern) ?? /** @type {string[]} */ (pattern.split(BLANK));
        split.set(pattern, pieces);
        return pieces.reduce((command, piece) => command + end + piece);
    });
}

/**
 * The listed jobs, with whole commands in place of the patterns.
 * @param {Experiment} experiment
 */
export function listedJobs(experiment) {
    const table = experiment.table("chart-jobs");
    const kept = table.columns.filter(({ key }) => key !== "pattern" && key !== "elements")
        .map(column => ({ ...column, texts: undefined, values: table.values(column.key) }));
    return new Table({
        ...table, name: "jobs", columns: [...kept, {
            key: "command", title: "Command", shortTitle: "Command", unit: null, type: "text", decimals: 0,
            help: "of its busiest step, quoted as for a shell, with secrets masked", flags: ["in_text"],
            values: commands(table),
        }],
    });
}

/**
 * @param {Record<string, any>} job a listed one, or some merged ones
 * @returns {string[]} its name, and then lines about it
 */
export function describeJob(job) {
    const time = `${duration(job.wall_s)}, from ${duration(job.start_s)}`;
    if (job.jobs)
        return [counted(job.jobs, "unlisted job"), time];
    return [
        job.name, `${job.kind} in ${job.component}`, time,
        `CPU ${duration(job.cpu_s)}, memory ${memory(job.max_rss_mb)}`,
        job.critical && "On the critical path", job.failure && `Failed: ${job.failure}`,
    ].filter(Boolean);
}
