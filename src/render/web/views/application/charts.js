// The charts of labelled bars: the profiles of functions and of loops, and the MPI calls of each rank.

import { stackedBar } from "hotloop/bars.js";
import { legend, seriesColour } from "hotloop/colours.js";
import { card, html, remark } from "hotloop/dom.js";
import { count, duration, percent } from "hotloop/format.js";
import { laneGroups } from "hotloop/lanes.js";

/** @typedef {import("hotloop/data.js").Experiment} Experiment */

const MOST_BARS = 32;

/**
 * @param {string[]} titles of the label and of the figures
 * @param {{label: string, parts: import("hotloop/bars.js").Part[], figures: string[]}[]} rows
 */
function barChart([first, ...titles], rows) {
    return html("table", { class: "bar-chart" },
        html("tr", {}, html("th", {}, first), html("td"), titles.map(title => html("th", {}, title))),
        rows.map(({ label, parts, figures }) => html("tr", {}, html("td", {}, label),
            html("td", { class: "bar" }, stackedBar(parts)), figures.map(figure => html("td", {}, figure)))));
}

/**
 * @param {import("hotloop/data.js").Table} table
 * @param {string} counted the key of the column that counts
 * @param {Record<string, string>} series the names of a bar's parts, by their keys
 */
export function profileCard(table, counted, series) {
    const entries = Object.entries(series);
    const rows = table.rows().map(row => ({
        label: row.bucket,
        parts: entries.map(([key, name], index) => ({ name, percent: row[key] ?? 0, colour: seriesColour(index) })),
        figures: [count(row[counted]), percent(row.coverage_pct), percent(row.cumulative_pct)],
    }));
    return card(table.heading, `The ${counted}, grouped by how much of the CPU time each takes.`,
        barChart(["Each takes", "Count", "Coverage", "Cumulative"], rows),
        entries.length > 1 && legend(entries.map(([, name], index) => [name, seriesColour(index)])),
        remark(table.note));
}

/**
 * A bar for each rank. Of many ranks, those that spent most and least time in MPI.
 * @param {Experiment} experiment
 */
export function callsCard(experiment) {
    const ranks = laneGroups(experiment, "process")
        .map(group => ({ ...group, total: 0, /** @type {Map<string, number>} */ calls: new Map() }));
    /** @type {Map<string, number>} */
    const totals = new Map();
    let at = 0;
    for (const { lane, call, time_s: seconds } of experiment.table("chart-calls").rows()) {
        const name = call ?? "Other calls";
        while (ranks[at].last < lane)
            at++;
        ranks[at].total += seconds;
        for (const sums of [ranks[at].calls, totals])
            sums.set(name, (sums.get(name) ?? 0) + seconds);
    }
    const names = [...totals].sort((a, b) => b[1] - a[1]).map(([name]) => name);
    const sorted = [...ranks].sort((a, b) => b.total - a.total), many = ranks.length > MOST_BARS;
    const shown = many ? [...sorted.slice(0, MOST_BARS / 2), ...sorted.slice(-MOST_BARS / 2)] : ranks;
    const rows = shown.map(({ name: label, calls, total }) => ({
        label, figures: [duration(total)],
        parts: names.map((name, index) => ({ name, colour: seriesColour(index), text: duration(calls.get(name) ?? 0),
            percent: 100 * (calls.get(name) ?? 0) / sorted[0].total })),
    }));
    return card("MPI calls by rank", many ? `The ${MOST_BARS / 2} with most time in MPI, then those with least.`
        : "The ranks with short bars are those that the others wait for.",
    barChart(["Rank", "In MPI"], rows), legend(names.map((name, index) => [name, seriesColour(index)])));
}
