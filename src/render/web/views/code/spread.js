// The time of a function or loop in each lane, as bars. A click on one chooses that lane.

import { go } from "hotloop/address.js";
import { html, svg } from "hotloop/dom.js";
import { duration } from "hotloop/format.js";
import { chosenLanes, laneGroups, lanesKey } from "hotloop/lanes.js";

/** @typedef {import("hotloop/data.js").Experiment} Experiment */

/** So that a few lanes do not make slabs. */
const LEAST_SLOTS = 4;
const MOST_BARS = 256, MOST_LABELS = 8, MARGIN = 0.1;

/**
 * Names the processes, or else the nodes or the threads, if there is room for that; otherwise the two ends.
 * @param {Experiment} experiment
 * @param {number} slots
 */
function axis(experiment, slots) {
    const names = experiment.table("chart-lanes").values("name");
    const levels = ["process", "host", "thread"].map(key => laneGroups(experiment, key));
    const groups = levels.find(({ length }) => length > 1 && length <= MOST_LABELS);
    if (!groups)
        return html("div", { class: "axis ends" }, html("span", {}, names[0]), html("span", {}, names.at(-1)));
    return html("div", { class: "axis" }, groups.map(({ name, first, last }) =>
        html("span", { "data-tip": name, style: { width: `${100 * (last - first + 1) / slots}%` } }, name)));
}

/**
 * The lanes that get a bar. Of neighbours that share one it is the largest, so that no outlier is lost.
 * @param {Float64Array} seconds by lane
 * @param {number} step lanes to a bar
 */
function peaks(seconds, step) {
    return Array.from({ length: Math.ceil(seconds.length / step) }, (_, bar) => {
        const neighbours = seconds.subarray(bar * step, (bar + 1) * step);
        return bar * step + neighbours.indexOf(Math.max(...neighbours));
    });
}

/**
 * @param {Experiment} experiment
 * @param {Float64Array} seconds by lane
 */
export function spreadChart(experiment, seconds) {
    const [names, totals] = ["name", "cpu_s"].map(key => experiment.table("chart-lanes").values(key));
    const most = Math.max(...seconds), slots = Math.max(seconds.length, LEAST_SLOTS);
    const step = Math.ceil(seconds.length / MOST_BARS), chosen = chosenLanes(experiment);
    if (most <= 0)
        return html("p", { class: "muted" }, "No thread has time in its own code.");

    const bars = peaks(seconds, step).map((lane, bar) => {
        const x = bar * step, height = seconds[lane] / most;
        return svg("g", {
            class: chosen.first < x + step && x <= chosen.last ? "chosen" : null,
            "data-tip": `${names[lane]}\n${duration(seconds[lane])} of its ${duration(totals[lane])}`,
            onclick: () => go({ lanes: lanesKey({ first: lane, last: lane }) }),
        },
        svg("rect", { class: "slot", x, width: step, height: 1 }),
        svg("rect", { class: "time", x: x + step * MARGIN, y: 1 - height, width: step * (1 - 2 * MARGIN), height }));
    });

    return html("div", { class: "spread" },
        html("div", { class: "scale" }, [most, most / 2, 0].map(time => html("span", {}, duration(time)))),
        svg("svg", { viewBox: `0 0 ${slots} 1`, preserveAspectRatio: "none", role: "img",
            "aria-label": `The most time is in ${names[seconds.indexOf(most)]}` }, bars),
        axis(experiment, slots),
        step > 1 && html("div", { class: "axis" }, `Each bar is the largest of ${step} neighbours.`));
}
