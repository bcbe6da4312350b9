// One colour for each category, everywhere. The colours themselves are in page.css.

import { html } from "hotloop/dom.js";

const CATEGORIES = [
    "Binary", "MPI", "OMP", "TBB", "Math", "System", "Pthread", "IO", "String", "Memory", "GPU", "Others",
];
const SERIES_COLOURS = 8, LIBRARY_COLOURS = 3;

/** @type {Map<string, number>} */
const libraries = new Map();

/**
 * Call before any of them is drawn.
 * @param {string[]} names of the columns of the categorization, libraries among them
 */
export function nameCategories(names) {
    for (const name of names)
        if (!CATEGORIES.includes(name) && !libraries.has(name))
            libraries.set(name, libraries.size);
}

/**
 * @param {string | null} name of a category, or of a library that has a column of its own
 * @returns {string} a CSS colour
 */
export function categoryColour(name) {
    const library = libraries.get(name ?? "");
    if (library !== undefined)
        return `var(--library-${library % LIBRARY_COLOURS})`;
    return `var(--${name && CATEGORIES.includes(name) ? name.toLowerCase() : "others"})`;
}

/**
 * For things other than categories, such as components. Past the palette's end they are grey.
 * @param {number} index
 */
export function seriesColour(index) {
    return index < SERIES_COLOURS ? `var(--series-${index})` : "var(--others)";
}

/**
 * A canvas knows no CSS variables. A change of theme mounts the view again.
 * @param {string} colour as in "var(--mpi)"
 */
export function resolve(colour) {
    return getComputedStyle(document.documentElement).getPropertyValue(colour.slice("var(".length, -1)).trim();
}

/** @param {string} [colour] */
export function swatch(colour = "none") {
    return html("span", { class: "swatch", style: { background: colour } });
}

/** @param {[string | Node, string][]} entries names and their colours */
export function legend(entries) {
    return html("ul", { class: "legend" }, entries.map(([name, colour]) => html("li", {}, swatch(colour), name)));
}
