// The flame graph of a run. Its keys in the address: form=callers, loops=0|1, inlined=0|1, zoom and search.

import { go, link, parameter, remember } from "hotloop/address.js";
import { categoryColour, legend } from "hotloop/colours.js";
import { card, html } from "hotloop/dom.js";
import { FlameGraph } from "hotloop/flame_graph.js";
import { duration, percent } from "hotloop/format.js";
import { chosenLanes, laneChooser } from "hotloop/lanes.js";
import { buildTree, follow, matchedTime, ownTimes, pathTo } from "hotloop/views/flames_tree.js";

/** @typedef {import("hotloop/views/flames_tree.js").CallNode} CallNode */

/** @type {Record<string, {classes: string, about: string}>} */
const KINDS = {
    root: { classes: "minor", about: "" },
    function: { classes: "", about: "Function" },
    inlined: { classes: "minor", about: "Inlined call" },
    loop: { classes: "minor", about: "Loop" },
    kernel: { classes: "", about: "System calls and page faults of the frame above" },
    truncated: { classes: "unknown", about: "These stacks could not be followed to their start" },
    unsampled: { classes: "unknown", about: "CPU time that no sample accounts for" },
    rare: { classes: "unknown", about: "Light call paths, merged to keep the page small" },
};

const TOP_DOWN = "Each frame is as wide as its CPU time, and beneath it is what it calls. " +
    "Left to right is by size, not by time.";
const CALLERS = "The first row is where the CPU time was spent, and beneath each frame are its callers.";
const KEYS = "Click or Enter zooms; with Ctrl, it opens the source. Arrows move, Backspace zooms out, Home shows all.";

/** A rounding of less than this many percent does not show in any figure. */
const VISIBLE_ROUNDING = 0.05;

const isInverted = () => parameter("form") === "callers";

/**
 * The callers' form starts with functions alone, so that its first row is that of the table of functions.
 * @param {string} key
 */
const isShown = key => (parameter(key) ?? (isInverted() ? "0" : "1")) === "1";

/** @param {CallNode["frame"]} frame */
const inCode = ({ kind, id }) => ({ view: "code", focus: kind === "loop" ? `loop:${id}` : id });

/** @param {CallNode} node */
const categoriesOf = node => [...node.categories].sort((a, b) => b[1] - a[1]);

/** @type {(node: CallNode, search: string) => boolean} */
const matches = ({ parent, frame }, search) =>
    parent !== null && [frame.name, frame.module].some(text => text?.toLowerCase().includes(search));

/** @type {(seconds: number, root: CallNode) => string} */
const share = (seconds, root) => `${duration(seconds)} (${percent(100 * seconds / root.total)})`;

/** @type {(node: CallNode, root: CallNode) => string} */
function describe(node, root) {
    const { name, kind, module } = node.frame;
    const own = Math.max(0, node.children.reduce((rest, child) => rest - child.total, node.total));
    return [
        name,
        module ? `${KINDS[kind].about} in ${module} · ${categoriesOf(node)[0][0]}` : KINDS[kind].about,
        `CPU time: ${share(node.total, root)}`,
        !isInverted() && module && node.children.length &&
            `In nothing beneath it: ${share(own < 1e-9 ? 0 : own, root)}`,
    ].filter(Boolean).join("\n");
}

/** The buttons that choose the tree's form, and how to tell whether each is pressed. */
function formButtons() {
    /** @type {[string, string, () => boolean, () => import("hotloop/address.js").Changes][]} */
    const choices = [
        ["Top down", "From the start of each thread to what it calls", () => !isInverted(), () => ({ form: null })],
        ["Callers", "From where the time was spent back to its callers", isInverted, () => ({ form: "callers" })],
        ["Loops", "Show loops as frames", () => isShown("loops"), () => ({ loops: Number(!isShown("loops")) })],
        ["Inlined calls", "Show inlined calls as frames", () => isShown("inlined"),
            () => ({ inlined: Number(!isShown("inlined")) })],
    ];
    return choices.map(([title, tip, isPressed, changes]) => ({
        isPressed,
        button: html("button", { "data-tip": tip, onclick: () => go({ ...changes(), zoom: null }) }, title),
    }));
}

/** @param {import("hotloop/data.js").Experiment} experiment */
function chosenTree(experiment) {
    const lanes = chosenLanes(experiment), { seconds, rounding } = ownTimes(experiment, lanes);
    const hidden = [isShown("loops") ? "" : "loop", isShown("inlined") ? "" : "inlined", isInverted() ? "kernel" : ""];
    const root = buildTree(experiment, seconds, { name: lanes.name, hidden, inverted: isInverted() });
    const roundingPct = 100 * rounding / root.total;
    const notes = [experiment.table("chart-flames").note,
        roundingPct >= VISIBLE_ROUNDING &&
            `For these threads, times are rounded to ${roundingPct.toFixed(2)}% of the whole.`];
    return { root, notes: notes.filter(Boolean) };
}

/** @type {(zoomed: CallNode, root: CallNode) => (HTMLElement | string)[]} */
function zoomLine(zoomed, root) {
    const { name, id } = zoomed.frame;
    if (!root.total)
        return ["These threads took no CPU time."];
    return [
        html("strong", {}, name),
        html("span", { class: "time" }, share(zoomed.total, root)),
        id ? html("a", { href: link(inCode(zoomed.frame)) }, "Source and assembly") : "",
        zoomed.parent ? html("a", { href: link({ zoom: null }) }, "Reset zoom") : "",
    ];
}

/** @type {import("hotloop/views.js").View} */
export const flames = {
    id: "flames",
    title: "Flame graph",
    kind: "run",
    mount(view, experiment) {
        const buttons = formButtons(), matched = html("output"), zoomed = html("p", { class: "zoomed" });
        const search = html("input", {
            type: "search", placeholder: "Search functions and libraries", "aria-label": "Search",
            oninput: () => {
                remember({ search: search.value || null });
                draw();
            },
        });
        const subtitle = html("p", { class: "subtitle" }), colours = html("div"), notes = html("p", { class: "muted" });
        /** @type {CallNode} */
        let root;
        let wanted = "";
        /** @type {FlameGraph<CallNode>} */
        const graph = new FlameGraph({
            colour: node => categoryColour(node.parent && categoriesOf(node)[0][0]),
            classes: node =>
                `${KINDS[node.frame.kind].classes} ${wanted && (matches(node, wanted) ? "matched" : "faded")}`,
            describe: node => describe(node, root),
            zoom: node => go({ zoom: pathTo(node) }),
            open: ({ frame }) => frame.id && go(inCode(frame)),
        });

        function draw() {
            const node = follow(root, parameter("zoom"));
            wanted = search.value.trim().toLowerCase();
            const seconds = wanted ? matchedTime(root, each => matches(each, wanted)) : 0;
            matched.textContent = wanted && (seconds ? `Matched: ${share(seconds, root)}` : "Nothing matches");
            zoomed.replaceChildren(...zoomLine(node, root));
            graph.element.hidden = !root.total;
            graph.draw(node);
        }

        function update() {
            const tree = chosenTree(experiment);
            root = tree.root;
            search.value = parameter("search") ?? "";
            buttons.forEach(({ button, isPressed }) => button.setAttribute("aria-pressed", String(isPressed())));
            subtitle.textContent = isInverted() ? CALLERS : TOP_DOWN;
            colours.replaceChildren(legend(categoriesOf(root).map(([name, seconds]) =>
                [`${name} ${percent(100 * seconds / root.total)}`, categoryColour(name)])));
            notes.textContent = [KEYS, ...tree.notes].join(" ");
            draw();
        }

        const [form, detail] = [buttons.slice(0, 2), buttons.slice(2)].map(pair =>
            html("span", { class: "pair" }, pair.map(({ button }) => button)));
        view.append(card("Flame graph", null, subtitle,
            html("div", { class: "toolbar" }, form, detail, laneChooser(experiment), matched, search),
            colours, zoomed, graph.element, notes));
        update();
        return update;
    },
};
