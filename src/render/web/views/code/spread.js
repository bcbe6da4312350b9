// The time of a function or loop in each lane, as bars. A click on one chooses that lane.

import { go } from "hotloop/address.js";
import { html, svg } from "hotloop/dom.js";
import { duration } from "hotloop/format.js";
import { chosenLanes, laneGroups, lanesKey } from "hotloop/lanes.js";

/** @typedef {import("hotloop/data.js").Experiment} Experiment */

/** So that a few lanes do not make slabs. */
const LEAST_SLOTS = 4;
const MOST_LABELS = 8, BAR_WIDTH = 0.8;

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
 * @param {Experiment} experiment
 * @param {Float64Array} seconds by lane
 */
export function spreadChart(experiment, seconds) {
    const lanes = experiment.table("chart-lanes"), chosen = chosenLanes(experiment);
    const most = Math.max(...seconds), slots = Math.max(seconds.length, LEAST_SLOTS);
    if (most <= 0)
        return html("p", { class: "muted" }, "No thread has time in its own code.");

    const bars = [...seconds].map((time, lane) => svg("g", {
        class: chosen.first <= lane && lane <= chosen.last ? "chosen" : null,
        "data-tip": `${lanes.values("name")[lane]}\n${duration(time)} of its ${duration(lanes.values("cpu_s")[lane])}`,
        onclick: () => go({ lanes: lanesKey({ first: lane, last: lane }) }),
    },
    svg("rect", { class: "slot", x: lane, width: 1, height: 1 }),
    svg("rect", { class: "time", x: lane + (1 - BAR_WIDTH) / 2, y: 1 - time / most, width: BAR_WIDTH, height: time / most })));

    return html("div", { class: "spread" },
        html("div", { class: "scale" }, [most, most / 2, 0].map(time => html("span", {}, duration(time)))),
        svg("svg", { viewBox: `0 0 ${slots} 1`, preserveAspectRatio: "none", role: "img",
            "aria-label": `The most time is in ${lanes.values("name")[seconds.indexOf(most)]}` }, bars),
        axis(experiment, slots));
}
