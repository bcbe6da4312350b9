// Where the keyboard is in a grid, and what its keys do: as in the treegrid of the ARIA Authoring Practices.
//
// The focus stays on the table, since rows come and go as it scrolls; aria-activedescendant names the place.

import { explainIfCut } from "hotloop/grid/cells.js";
import { isNumeric } from "hotloop/grid/columns.js";
import { NO_ROW } from "hotloop/grid/rows.js";
import { explainElement } from "hotloop/tooltip.js";

/** The row above the first. */
export const HEADER = -1;

let cursors = 0;

export class Cursor {
    /** @param {import("hotloop/grid.js").Grid} grid */
    constructor(grid) {
        this.grid = grid;
        this.id = `grid-cursor-${cursors++}`;
        /** @type {number | null} null until it is first placed */
        this.row = null;
        /** @type {number | null} among those shown; null is the whole row */
        this.column = null;
        /** @type {HTMLElement | undefined} */
        this.element = undefined;
    }

    /**
     * @param {number} row
     * @param {number | null} column
     */
    place(row, column) {
        this.row = row;
        this.column = column;
        this.mark();
    }

    /** Call when rows were drawn. */
    mark() {
        const { sheet, columns } = this.grid, row = this.currentRow();
        const line = row === HEADER ? sheet.header : sheet.drawn.get(row);
        const column = row === HEADER ? this.column ?? 0 : this.column;
        this.element?.removeAttribute("id");
        this.element = column === null ? line : line?.cells[Math.min(column, columns.shown.length - 1)];
        this.element?.setAttribute("id", this.id);
        sheet.table.setAttribute("aria-activedescendant", this.element ? this.id : "");
    }

    /** @param {KeyboardEvent} event */
    press(event) {
        const action = event.altKey || event.metaKey ? undefined : this.actions(event.ctrlKey)[event.key];
        if (!action)
            return;
        event.preventDefault();
        this.row = this.currentRow();
        this.grid.sheet.scrollToRow(this.row);
        action();
        this.show();
    }

    /** Sorts by a header, follows a cell's link, chooses a row, or folds it where rows cannot be chosen. */
    activate() {
        const { grid } = this, row = this.currentRow();
        const link = this.column === null && grid.options.onChoose ? null : this.element?.querySelector("a");
        if (row === HEADER) {
            this.sort();
        } else if (link && grid.sheet.table.matches(":focus-visible")) {
            link.click();
        } else if (grid.options.onChoose) {
            grid.select(row);
            grid.options.onChoose(row);
        } else {
            this.toggleFold();
        }
    }

    toggleFold() {
        const { rows } = this.grid, row = this.currentRow();
        if (!rows.children.has(row) || row === HEADER)
            return;
        rows.fold(row, !rows.folded[row]);
        this.grid.refresh();
    }

    /**
     * Its row, or if that has gone from the list, the nearest ancestor or the first row.
     * @private
     */
    currentRow() {
        const { listed, parents } = this.grid.rows;
        if (this.row === HEADER)
            return HEADER;
        for (let row = this.row ?? NO_ROW; row !== NO_ROW; row = parents[row])
            if (listed.includes(row))
                return row;
        return listed[0] ?? HEADER;
    }

    /**
     * @private
     * @param {boolean} control
     * @returns {Record<string, (() => void) | undefined>}
     */
    actions(control) {
        const { sheet, columns, toolbar } = this.grid;
        const inCells = !control && (this.column !== null || this.row === HEADER);
        return {
            ArrowDown: () => this.step(1),
            ArrowUp: () => this.step(-1),
            PageDown: () => this.step(sheet.pageLength),
            PageUp: () => this.step(-sheet.pageLength),
            Home: () => inCells ? this.column = 0 : this.step(-Infinity),
            End: () => inCells ? this.column = columns.shown.length - 1 : this.step(Infinity),
            ArrowRight: () => this.right(),
            ArrowLeft: () => this.left(),
            Enter: () => this.activate(),
            " ": () => this.activate(),
            "/": () => toolbar.search.focus(),
        };
    }

    /**
     * Only a single step leads up into the header.
     * @private
     * @param {number} distance
     */
    step(distance) {
        const { listed } = this.grid.rows, position = listed.indexOf(this.currentRow()) + distance;
        this.row = listed[Math.max(distance === -1 ? -1 : 0, Math.min(position, listed.length - 1))] ?? HEADER;
    }

    /** @private */
    right() {
        const { rows, columns } = this.grid, row = this.currentRow();
        if (this.column === null && row !== HEADER && rows.children.has(row) && rows.folded[row])
            this.toggleFold();
        else
            this.column = Math.min((this.column ?? (row === HEADER ? 0 : -1)) + 1, columns.shown.length - 1);
    }

    /** @private */
    left() {
        const { rows } = this.grid, row = this.currentRow();
        if (this.column !== null || row === HEADER)
            this.column = this.column ? this.column - 1 : null;
        else if (rows.children.has(row) && !rows.folded[row])
            this.toggleFold();
        else if (rows.parents[row] !== NO_ROW)
            this.row = rows.parents[row];
    }

    /**
     * Numbers start with the greatest, texts with A. The third time gives the first order back.
     * @private
     */
    sort() {
        const { grid } = this, column = grid.columns.shown[this.column ?? 0];
        if (!column || column.added)
            return;
        const orders = isNumeric(column) ? [`-${column.key}`, column.key] : [column.key, `-${column.key}`];
        grid.sort(orders[orders.indexOf(grid.rows.order) + 1] ?? grid.options.sort ?? "");
    }

    /** @private */
    show() {
        this.grid.sheet.scrollToRow(this.currentRow());
        this.mark();
        const cell = this.element instanceof HTMLTableRowElement ? this.element.cells[0] : this.element;
        if (!cell || document.activeElement !== this.grid.sheet.table)
            return;
        cell.scrollIntoView({ block: "nearest", inline: "nearest" });
        explainIfCut(cell);
        // Scrolling hides the tooltip, and is announced just before the next frame.
        requestAnimationFrame(() => explainElement(cell));
    }
}
