// A table as CSV, cell for cell as render/data.c writes it.

import { html } from "hotloop/dom.js";

/** @typedef {import("hotloop/grid/columns.js").Columns} Columns */

/**
 * An apostrophe keeps a spreadsheet from taking the text for a formula. Control characters come spelled out.
 * @param {string} raw
 */
function csvText(raw) {
    const text = /^ *[=+\-@]/.test(raw) ? `'${raw}` : raw;
    return /[",;]/.test(text) ? `"${text.replaceAll('"', '""')}"` : text;
}

/**
 * As printf's %.15g, or %.17g where that does not read back as the same number.
 * @param {number} value
 */
function csvReal(value) {
    const precision = Number(value.toPrecision(15)) === value ? 15 : 17;
    const [digits, power] = value.toExponential(precision - 1).split("e"), exponent = Number(power);
    const trim = (/** @type {string} */ text) => text.includes(".") ? text.replace(/\.?0*$/, "") : text;
    if (exponent >= -4 && exponent < precision)
        return trim(value.toPrecision(precision));
    return `${trim(digits)}e${power[0]}${power.slice(1).padStart(2, "0")}`;
}

/**
 * @param {import("hotloop/data.js").Value} value
 * @param {string} type
 */
function csvCell(value, type) {
    if (typeof value === "string")
        return csvText(value);
    return value !== null && type === "real" ? csvReal(Number(value)) : String(value ?? "");
}

/**
 * The whole table in its own order, whatever is sorted, folded or hidden.
 * @param {Columns} columns
 */
export function downloadCsv(columns) {
    const { table } = columns, written = table.columns.filter(({ flags }) => !flags.includes("not_in_data"));
    const values = written.map(({ key }) => columns.values(key));
    const lines = [`${written.map(({ key }) => csvText(key))}\r\n`];
    for (let row = 0; row < table.rowCount; row++)
        lines.push(`${written.map(({ type }, i) => csvCell(values[i][row], type))}\r\n`);
    const href = URL.createObjectURL(new Blob([lines.join("")], { type: "text/csv" }));
    html("a", { href, download: `${table.name}.csv` }).click();
    URL.revokeObjectURL(href);
}
