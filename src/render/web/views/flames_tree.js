// The tree that the flame graph shows, made from the tables of tables/page/flames.c.

/** @typedef {import("hotloop/data.js").Experiment} Experiment */

/**
 * @typedef {object} Frame a row of "chart-flame-frames"
 * @property {string} name
 * @property {string | null} label
 * @property {string} kind
 * @property {string | null} module
 * @property {string | null} id
 */

/**
 * @typedef {object} CallNode
 * @property {number} key its frame's row, which tells it from its siblings
 * @property {Frame} frame
 * @property {string} label
 * @property {number} total seconds
 * @property {Map<string, number>} categories the same by category
 * @property {CallNode | null} parent
 * @property {CallNode[]} children largest first
 */

const DIGITS = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
const DIGIT_VALUES = Uint8Array.from({ length: 128 }, (_, code) => DIGITS.indexOf(String.fromCharCode(code)));

/**
 * Undoes pack_lane.
 * @param {string} packed
 * @param {number} step in seconds
 * @param {number[]} seconds by row, to add to
 */
function addLane(packed, step, seconds) {
    for (let at = 0, row = 0, number = 0, shift = 0; at < packed.length; at++) {
        const digit = DIGIT_VALUES[packed.charCodeAt(at)];
        number |= (digit & 31) << shift;
        shift += 5;
        if (digit >= 32)
            continue;
        if (number & 1)
            row += (number >> 1) + 1;
        else
            seconds[row++] += ((number >> 1) + 1) * step;
        number = shift = 0;
    }
}

/**
 * @param {Experiment} experiment
 * @param {{first: number, last: number, all: boolean}} lanes
 * @returns {{seconds: number[], rounding: number}} the own time of each row of "chart-flames", and by how many
 *     seconds a frame's total may be off
 */
export function ownTimes(experiment, { first, last, all }) {
    const seconds = experiment.table("chart-flames").values("self_us").map(us => all ? us / 1e6 : 0);
    let rounding = 0;
    for (let lane = first; !all && lane <= last; lane++) {
        const { steps, nodes } = experiment.table("chart-flame-lanes").row(lane);
        const step = experiment.table("chart-lanes").values("cpu_s")[lane] / steps;
        addLane(nodes, step, seconds);
        rounding += step;
    }
    return { seconds, rounding };
}

/**
 * @param {number} key
 * @param {Frame} frame
 * @param {CallNode | null} parent
 * @returns {CallNode}
 */
function newNode(key, frame, parent) {
    return { key, frame, parent, label: frame.label ?? frame.name, total: 0, categories: new Map(), children: [] };
}

/** @type {(node: CallNode, category: string, seconds: number) => void} */
function addTime(node, category, seconds) {
    node.total += seconds;
    node.categories.set(category, (node.categories.get(category) ?? 0) + seconds);
}

/**
 * @param {Experiment} experiment
 * @param {number[]} seconds from ownTimes
 * @param {{name: string, hidden: string[], inverted: boolean}} form the root's name; the kinds of frame whose time
 *     goes to their parents; and whether a node's children are its callers
 */
export function buildTree(experiment, seconds, { name, hidden, inverted }) {
    const table = experiment.table("chart-flames"), keys = table.values("frame"), categories = table.values("category");
    const frames = /** @type {Frame[]} */ (experiment.table("chart-flame-frames").rows());
    const root = newNode(-1, { name, label: null, kind: "root", module: null, id: null }, null), nodes = [root];
    /** @type {number[]} */
    const path = [];

    seconds.forEach((own, row) => {
        path.length = table.depths?.[row] ?? 0;
        path.push(row);
        if (!own)
            return;
        const shown = path.filter(each => !hidden.includes(frames[keys[each]].kind));
        let node = root;
        for (const each of inverted ? shown.reverse() : shown) {
            const key = keys[each];
            let child = node.children.find(sibling => sibling.key === key);
            if (!child) {
                node.children.push(child = newNode(key, frames[key], node));
                nodes.push(child);
            }
            addTime(node = child, categories[inverted && each === shown[0] ? row : each], own);
        }
        addTime(root, categories[row], own);
    });
    nodes.forEach(node => node.children.sort((a, b) => b.total - a.total));
    return root;
}

/**
 * The time beneath the frames that match. One within another counts once.
 * @param {CallNode} root
 * @param {(node: CallNode) => boolean} matches
 */
export function matchedTime(root, matches) {
    let seconds = 0;
    for (let pending = [root], node; (node = pending.pop());) {
        if (matches(node))
            seconds += node.total;
        else
            pending.push(...node.children);
    }
    return seconds;
}

/**
 * Names a node in the address. Null for the root.
 * @param {CallNode} node
 */
export function pathTo(node) {
    const keys = [];
    for (; node.parent; node = node.parent)
        keys.unshift(node.key);
    return keys.join(".") || null;
}

/**
 * Follows a path as far as the tree has it: other threads may not have come this way.
 * @param {CallNode} node
 * @param {string | null} path
 */
export function follow(node, path) {
    for (const key of path?.split(".") ?? []) {
        const child = node.children.find(each => String(each.key) === key);
        if (!child)
            break;
        node = child;
    }
    return node;
}
