// Categories over time: a band for the run, one for each process, and one for each thread.

import { go, parameter, remember } from "hotloop/address.js";
import { categoryColour, legend, resolve } from "hotloop/colours.js";
import { card, html } from "hotloop/dom.js";
import { duration } from "hotloop/format.js";
import { chosenLanes, laneChooser, laneGroups, lanesKey } from "hotloop/lanes.js";
import { hideTip, showTip } from "hotloop/tooltip.js";

/** @typedef {import("hotloop/data.js").Experiment} Experiment */
/** @typedef {{name: string, colour: string, percents: number[]}} Layer */
/** @typedef {{level: string, name: string, first: number, last: number, layers: Layer[]}} Band */
/** @typedef {{seconds: number, steps: number, from: number, to: number}} Span the steps [from, to) are in view */

const OFF_CPU = { name: "Off CPU", colour: "var(--off-cpu)" };
const FEWEST_STEPS = 8, LABEL_HEIGHT = 16, DRAG_PIXELS = 5;

/** @param {Experiment} experiment */
function readBands(experiment) {
    const lanes = experiment.table("chart-lanes"), shares = experiment.table("chart-shares").values("name");
    const [names, processes] = [lanes.values("name"), lanes.values("process")];
    /** @type {Band[]} */
    const bands = experiment.table("chart-bands").rows().map(({ level, first_lane: first, last_lane: last }) => {
        const group = [...new Set([processes[first], processes[last]])].join(" to ").replace(" to Rank ", " to ");
        const name = level === "run" ? "All threads" : level === "thread" ? names[first] : group;
        return { level, first, last, name, layers: [] };
    });
    for (const { band, share, heights } of experiment.table("chart-layers").rows())
        bands[band].layers.push({
            ...share === null ? OFF_CPU : { name: shares[share], colour: categoryColour(shares[share]) },
            percents: [...heights].map(letter => 2 * (letter.charCodeAt(0) - "A".charCodeAt(0))),
        });
    return bands;
}

/**
 * Moves and widens a range of steps until it fits, and notes it in the address, in seconds.
 * @param {Span} span
 * @param {number} from
 * @param {number} to
 */
function timeKey({ seconds, steps }, from, to) {
    const width = Math.min(steps, Math.max(FEWEST_STEPS, Math.round(to - from)));
    const start = Math.max(0, Math.min(steps - width, Math.round(from)));
    return width === steps ? null : [start, start + width].map(step => (step * seconds / steps).toFixed(6)).join("-");
}

/** @type {(seconds: number, steps: number) => Span} */
function readSpan(seconds, steps) {
    const [from, to] = (parameter("time") ?? "").split("-").map(time => Math.round(Number(time) * steps / seconds));
    return { seconds, steps, ...from >= 0 && from < to && to <= steps ? { from, to } : { from: 0, to: steps } };
}

/** Ticks at round times. @param {Span} span */
function axis({ seconds, steps, from, to }) {
    const start = from * seconds / steps, length = (to - from) * seconds / steps;
    const power = 10 ** Math.floor(Math.log10(length / 10));
    const gap = power * ([1, 2, 5].find(factor => length / (factor * power) <= 12) ?? 10);
    const ticks = [];
    for (let tick = Math.ceil(start / gap); tick * gap <= start + length; tick++)
        ticks.push(html("span", { style: { left: `${100 * (tick * gap - start) / length}%` } },
            `${Number((tick * gap).toPrecision(6))} s`));
    return html("div", { class: "axis" }, ticks);
}

/**
 * @param {Band} band
 * @param {number} step
 * @param {Span} span
 */
function describe(band, step, { seconds, steps }) {
    const parts = band.layers.filter(({ percents }) => percents[step])
        .sort((a, b) => b.percents[step] - a.percents[step]).map(layer => `${layer.name}: ${layer.percents[step]}%`);
    const when = `${duration(seconds / steps)} from ${Number((step * seconds / steps).toPrecision(4))} s`;
    return [band.name, when, ...parts.length ? parts : ["Not started, or ended"]].join("\n");
}

/**
 * @param {HTMLCanvasElement} canvas in the document
 * @param {Band[]} bands
 * @param {Span} span
 * @param {(band: Band) => boolean} isChosen
 */
function paint(canvas, bands, { from, to }, isChosen) {
    canvas.width = canvas.clientWidth * devicePixelRatio;
    canvas.height = canvas.clientHeight * devicePixelRatio;
    const context = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
    const pitch = canvas.height / bands.length, height = pitch - (pitch > 12 ? 2 : pitch > 5 ? 1 : 0);
    const colours = new Map([...new Set(bands.flatMap(band => band.layers.map(layer => layer.colour)))]
        .map(colour => [colour, resolve(colour)]));
    /** @param {number} step */
    const left = step => Math.round((step - from) * canvas.width / (to - from));

    bands.forEach((band, row) => {
        const tops = new Array(to).fill(100);
        context.globalAlpha = isChosen(band) ? 1 : 0.3;
        for (const { colour, percents } of band.layers) {
            context.fillStyle = colours.get(colour) ?? "";
            for (let step = from; step < to; step++) {
                tops[step] -= percents[step];
                if (percents[step])
                    context.fillRect(left(step), row * pitch + height * tops[step] / 100,
                        left(step + 1) - left(step), height * percents[step] / 100);
            }
        }
    });
}

/**
 * Bands above each other, with their names and an axis.
 * @param {string} level
 * @param {() => Span} currentSpan
 * @param {(band: Band) => void} choose
 * @param {() => void} redraw
 */
function bandChart(level, currentSpan, choose, redraw) {
    const canvas = html("canvas"), names = html("div", { class: "names" }), ticks = html("div");
    const mark = html("div", { class: "mark", hidden: true });
    const plot = html("div", { class: "plot", tabindex: 0, role: "img",
        "aria-label": `Categories over time, by ${level}`,
        onpointerdown, onpointermove, onpointerup, onpointerleave: leave, onblur: leave, onkeydown }, canvas, mark);
    const root = html("div", { class: "bands", "data-level": level }, names, plot, html("div"), ticks);
    /** @type {Band[]} */
    let bands = [];
    /** @type {{clientX: number, step: number} | null} */
    let pressed = null;
    let row = 0, step = 0;

    /** Frames the steps from FIRST to the cursor, and describes the latter. @param {number} first */
    function point(first) {
        const span = currentSpan(), width = span.to - span.from, box = plot.getBoundingClientRect();
        step = Math.max(span.from, Math.min(span.to - 1, step));
        row = Math.max(0, Math.min(bands.length - 1, row));
        const start = pressed ? Math.min(first, step) : step, end = pressed ? Math.max(first, step) : step;
        mark.hidden = false;
        Object.assign(mark.style, {
            left: `${100 * (start - span.from) / width}%`, width: `${100 * (end + 1 - start) / width}%`,
            top: pressed ? "0" : `${100 * row / bands.length}%`, height: `${pressed ? 100 : 100 / bands.length}%`,
        });
        showTip({ clientX: box.left + box.width * (step + 1 - span.from) / width,
            clientY: box.top + box.height * (row + 0.5) / bands.length }, describe(bands[row], step, span));
    }
    function leave() {
        mark.hidden = true;
        hideTip();
    }
    /** @param {PointerEvent} event */
    function onpointermove({ clientX, clientY }) {
        const { from, to } = currentSpan(), box = plot.getBoundingClientRect();
        step = Math.floor(from + (to - from) * (clientX - box.left) / box.width);
        row = Math.floor(bands.length * (clientY - box.top) / box.height);
        point(pressed?.step ?? step);
    }
    /** @param {PointerEvent} event */
    function onpointerdown(event) {
        if (event.button)
            return;
        onpointermove(event);
        pressed = { clientX: event.clientX, step };
        plot.setPointerCapture(event.pointerId);
    }
    /** @param {PointerEvent} event */
    function onpointerup({ clientX }) {
        if (pressed && Math.abs(clientX - pressed.clientX) > DRAG_PIXELS)
            go({ time: timeKey(currentSpan(), Math.min(pressed.step, step), Math.max(pressed.step, step) + 1) });
        else if (pressed)
            choose(bands[row]);
        pressed = null;
        leave();
    }
    /** @param {number} factor of the width, about the cursor @param {number} shift in steps */
    function move(factor, shift) {
        const span = currentSpan();
        const [from, to] = [span.from, span.to].map(end => step + shift + (end - step) * factor);
        remember({ time: timeKey(span, from, to) });
        redraw();
    }
    /** @param {KeyboardEvent} event */
    function onkeydown(event) {
        const { from, to } = currentSpan();
        const action = {
            ArrowUp: () => row--, ArrowDown: () => row++, Enter: () => choose(bands[row]),
            ArrowLeft: () => --step < from && move(1, -1), ArrowRight: () => ++step >= to && move(1, 1),
            "+": () => move(0.5, 0), "-": () => move(2, 0),
        }[event.key];
        if (!action || event.ctrlKey || event.metaKey || event.altKey)
            return;
        event.preventDefault();
        action();
        point(step);
    }
    /** @param {Band[]} shown @param {(band: Band) => boolean} isChosen */
    function draw(shown, isChosen) {
        bands = shown;
        const pitch = level === "run" ? 140 : Math.max(2, Math.min(44, Math.floor(600 / bands.length)));
        const every = Math.ceil(LABEL_HEIGHT / pitch);
        plot.style.height = `${pitch * bands.length}px`;
        names.replaceChildren(...bands.flatMap((band, index) => index % every ? [] :
            html("span", { style: { top: `${(index + 0.5) * pitch}px` } }, band.name)));
        ticks.replaceChildren(axis(currentSpan()));
        paint(canvas, bands, currentSpan(), isChosen);
    }
    return { root, draw };
}

/** @type {import("hotloop/views.js").View} */
export const timeline = {
    id: "timeline",
    title: "Timeline",
    kind: "run",
    applies: experiment => experiment.has("chart-bands"),
    mount(root, experiment) {
        const bands = readBands(experiment), table = experiment.table("chart-bands");
        const span = () => readSpan(table.values("seconds")[0], bands[0].layers[0]?.percents.length ?? 1);
        const layers = new Map(bands.flatMap(band => band.layers.map(({ name, colour }) => [name, colour])));
        const whole = html("button", { name: "whole", onclick: () => go({ time: null }) }, "Whole run");
        const hasRanks = experiment.table("chart-lanes").values("rank").some(rank => rank !== null);

        /** A second click takes the choice back. @param {Band} band */
        const choose = band =>
            go({ lanes: band.level === "run" || parameter("lanes") === lanesKey(band) ? null : lanesKey(band) });
        const charts = ["run", "process", "thread"].filter(level => bands.some(band => band.level === level))
            .map(level => ({ level, ...bandChart(level, span, choose, draw) }));

        function draw() {
            const chosen = chosenLanes(experiment);
            /** @type {(a: {first: number, last: number}, b: {first: number, last: number}) => boolean} */
            const meet = (a, b) => a.first <= b.last && b.first <= a.last;
            const processes = laneGroups(experiment, "process").filter(process => meet(process, chosen));
            const around = { first: processes[0].first, last: processes[processes.length - 1].last };
            whole.disabled = span().to - span().from === span().steps;
            for (const { level, draw } of charts)
                draw(bands.filter(band => band.level === level && (level !== "thread" || meet(band, around))),
                    band => meet(band, chosen));
        }
        root.append(
            card("Categories over time", "Drag to zoom, and click a band to choose its threads. " +
                "Keys: arrows, + and −, Enter. Off CPU is time asleep, blocked, or waiting for a core.",
            html("div", { class: "toolbar" }, laneChooser(experiment), whole, legend([...layers])), charts[0].root),
            ...charts.slice(1).map(({ level, root }) =>
                card(level === "thread" ? "Threads" : hasRanks ? "Ranks" : "Processes", null, root)));
        if (table.note)
            root.append(html("p", { class: "muted" }, table.note));
        const resized = new ResizeObserver(() => root.isConnected ? draw() : resized.disconnect());
        resized.observe(root.appendChild(html("div", { class: "ruler" })));
        draw();
        return draw;
    },
};
