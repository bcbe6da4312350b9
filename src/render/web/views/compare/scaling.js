// A scaling study: speedup against workers, for the run and its longest functions.

import { legend, seriesColour } from "hotloop/colours.js";
import { card, html, svg } from "hotloop/dom.js";
import { count, counted, duration, percent, times } from "hotloop/format.js";
import { Grid } from "hotloop/grid.js";
import { warningsCard } from "hotloop/overview.js";
import { drawAxes, drawCurve, linear, logarithmic, MARGIN } from "hotloop/plot.js";
import { cellOf, sidesOf } from "hotloop/views/compare/sides.js";

/** @typedef {import("hotloop/data.js").Table} Table */
/** @typedef {import("hotloop/views/compare/sides.js").Side} Side */
/** @typedef {{side: Side, seconds: number, speedup: number, efficiency: number}} Point */
/** @typedef {{name: string, colour: string, points: Point[]}} Series */
/** @typedef {import("hotloop/plot.js").Axis} Axis */

const WIDTH = 600, HEIGHT = 340, BOTTOM = HEIGHT - MARGIN.bottom;
const MOST_FUNCTIONS = 5, MOST_TICKS = 8;

/** A function with less of the baseline's time has too few samples there for a speedup to mean much. */
const LEAST_SHARE = 0.02;

/**
 * The run first. Points go by workers.
 * @type {(table: Table, sides: Side[]) => Series[]}
 */
function seriesOf(table, sides) {
    /** @param {number} row */
    const baseTime = row => cellOf(table, "time_s", sides[0], row) ?? 0;
    const names = table.values("function"), ordered = [...sides].sort((a, b) => a.workers - b.workers);
    const rows = [...names.keys()].filter(row => baseTime(row) >= LEAST_SHARE * baseTime(0));
    return rows.slice(0, 1 + MOST_FUNCTIONS).map((row, place) => ({
        name: row ? names[row] : "The whole run",
        colour: row ? seriesColour(place - 1) : "var(--text)",
        points: ordered.map(side => ({
            side, seconds: cellOf(table, "time_s", side, row),
            speedup: side.index ? cellOf(table, "speedup", side, row) : 1,
            efficiency: side.index ? cellOf(table, "efficiency_pct", side, row) : 100,
        })).filter(({ speedup }) => speedup > 0),
    }));
}

/**
 * @param {number[]} values
 * @returns {Axis}
 */
function speedupAxis(values) {
    const least = Math.log2(Math.min(...values)), most = Math.log2(Math.max(...values));
    const step = Math.ceil((most - least) / MOST_TICKS) || 1, ticks = [];
    const scale = logarithmic(2 ** least / 1.1, 2 ** most * 1.1, BOTTOM, MARGIN.top);
    for (let power = step * Math.ceil(least / step); power <= most; power += step)
        ticks.push(2 ** power);
    if (most - least < 2)
        ticks.push(...[0.75, 1.25, 1.5, 3].filter(value => value > scale.least && value < scale.most));
    return { ...scale, ticks, text: value => `${Number(value.toPrecision(value < 1 ? 3 : 6))}×` };
}

/**
 * @param {number[]} values
 * @returns {Axis}
 */
function efficiencyAxis(values) {
    const step = 25 * Math.ceil(Math.max(...values) / 25 / MOST_TICKS), steps = Math.ceil(Math.max(...values) / step);
    const ticks = Array.from({ length: steps + 1 }, (_, index) => index * step);
    return { ...linear(0, steps * step, BOTTOM, MARGIN.top), ticks, text: value => `${value}%` };
}

/** @type {(name: string, point: Point) => string} */
const describe = (name, { side, seconds, speedup, efficiency }) => [
    name, `${side.name}: ${duration(seconds)} with ${counted(side.workers, "worker")}`,
    `Speedup ${times(speedup)}, efficiency ${percent(efficiency)}`].join("\n");

/**
 * @param {Series[]} series
 * @param {number[]} workers in order
 * @param {"speedup" | "efficiency"} figure
 * @param {(workers: number) => number} ideal
 */
function plot(series, workers, figure, ideal) {
    const values = [...workers.map(ideal), ...series.flatMap(({ points }) => points.map(point => point[figure]))];
    const x = {
        ...logarithmic(workers[0] / 1.04, workers[workers.length - 1] * 1.04, MARGIN.left, WIDTH - MARGIN.right),
        ticks: workers, text: count, title: "Workers: computing threads over all ranks",
    };
    const axes = { x, y: (figure === "speedup" ? speedupAxis : efficiencyAxis)(values) };
    /** @param {Series} each */
    const curve = ({ name, colour, points }) => drawCurve(axes,
        points.map(point => ({ x: point.side.workers, y: point[figure], tip: describe(name, point) })), colour);

    return svg("svg", { class: `scaling-plot ${figure}`, viewBox: `0 0 ${WIDTH} ${HEIGHT}`, "aria-label": figure },
        drawAxes(axes), drawCurve(axes, workers.map(each => ({ x: each, y: ideal(each) })), "var(--muted)", "ideal"),
        series.map(curve).reverse());
}

/** @type {(table: Table, sides: Side[]) => HTMLElement} */
function scalingGrid(table, sides) {
    const cells = Object.fromEntries(sides.map(({ name }) => [`efficiency_pct_${name}`, { width: 110, grow: true }]));
    return new Grid(table, { address: "", height: "480px", cells }).element;
}

/** @type {import("hotloop/views.js").View} */
export const compareScaling = {
    id: "scaling",
    title: "Scaling",
    kind: "comparison",
    applies: experiment => experiment.has("scaling"),
    mount(root, experiment) {
        const table = experiment.table("scaling"), sides = sidesOf(experiment), series = seriesOf(table, sides);
        const workers = [...new Set(sides.map(side => side.workers))].sort((a, b) => a - b);
        const key = () => legend(series.map(({ name, colour }) => [name, colour]));
        root.classList.add("compare");
        root.append(
            warningsCard(experiment) || "",
            html("div", { class: "side-by-side" },
                card("Speedup", `Over ${sides[0].name}. The dashed line is ideal; both axes are logarithmic.`,
                    plot(series, workers, "speedup", each => each / sides[0].workers), key()),
                card("Efficiency", "The speedup as a share of the ideal one.",
                    plot(series, workers, "efficiency", () => 100), key())),
            card(table.heading, null, scalingGrid(table, sides)));
    },
};
