// Moves a chart's span of time by pointer, keys and buttons, and keeps it in the address as from= and to=.

import { parameter, remember } from "hotloop/address.js";
import { html } from "hotloop/dom.js";

const LEAST_SECONDS = 0.005, LEAST_DRAG = 4, REST_MS = 150;

export class Zoom {
    /** @param {import("hotloop/build/chart.js").Chart} chart */
    constructor(chart) {
        this.chart = chart;
        /** Whether the last press of the pointer moved the chart, and so was no click. */
        this.dragged = false;
        this.frame = this.timer = 0;
        this.buttons = [
            html("button", { onclick: () => this.scale(0.5) }, "Zoom in"),
            html("button", { onclick: () => this.scale(2) }, "Zoom out"),
            html("button", { onclick: () => this.show(0, chart.end) }, "Whole build"),
        ];
        chart.canvas.addEventListener("keydown", event => this.onKey(event));
        chart.canvas.addEventListener("wheel", event => this.onWheel(event), { passive: false });
        chart.canvas.addEventListener("pointerdown", event => this.onPress(event));
        chart.canvas.addEventListener("dblclick", ({ offsetX }) => this.scale(0.25, chart.timeAt(offsetX)));
    }

    get length() {
        return this.chart.span.to - this.chart.span.from;
    }

    readAddress() {
        const from = Number(parameter("from")) || 0;
        this.show(from, (Number(parameter("to")) || this.chart.end) - from);
    }

    /**
     * @param {number} start
     * @param {number} seconds
     */
    show(start, seconds) {
        const { chart } = this, length = Math.min(chart.end, Math.max(LEAST_SECONDS, seconds));
        const from = Math.max(0, Math.min(start, chart.end - length)), to = from + length, whole = length === chart.end;
        chart.span = { from, to };
        cancelAnimationFrame(this.frame);
        this.frame = requestAnimationFrame(() => chart.draw());
        // Browsers refuse to change the address as often as a pointer moves.
        clearTimeout(this.timer);
        this.timer = setTimeout(() => chart.canvas.isConnected &&
            remember({ from: whole ? null : from.toFixed(4), to: whole ? null : to.toFixed(4) }), REST_MS);
    }

    /**
     * Brings a time into view, large enough to be seen.
     * @param {number} start
     * @param {number} seconds
     */
    reveal(start, seconds) {
        const length = Math.min(this.length, 200 * seconds), { from, to } = this.chart.span;
        if (length < this.length || start > to || start + seconds < from)
            this.show(start + (seconds - length) / 2, length);
    }

    /**
     * @private
     * @param {number} factor
     * @param {number} fixed the time that stays where it is
     */
    scale(factor, fixed = this.chart.span.from + this.length / 2) {
        this.show(fixed - (fixed - this.chart.span.from) * factor, this.length * factor);
    }

    /**
     * @private
     * @param {KeyboardEvent} event
     */
    onKey(event) {
        const { length, chart: { span: { from }, end } } = this;
        const action = {
            "+": () => this.scale(0.5), "=": () => this.scale(0.5), "-": () => this.scale(2),
            "0": () => this.show(0, end),
            ArrowLeft: () => this.show(from - length / 4, length),
            ArrowRight: () => this.show(from + length / 4, length),
        }[event.key];
        if (action && !event.ctrlKey && !event.metaKey && !event.altKey) {
            event.preventDefault();
            action();
        }
    }

    /**
     * The wheel alone scrolls the page.
     * @private
     * @param {WheelEvent} event
     */
    onWheel(event) {
        if (event.ctrlKey || event.metaKey) {
            event.preventDefault();
            this.scale(2 ** (event.deltaY / 200), this.chart.timeAt(event.offsetX));
        }
    }

    /**
     * @private
     * @param {PointerEvent} press
     */
    onPress(press) {
        const { canvas, width, span: { from } } = this.chart;
        this.dragged = false;
        canvas.setPointerCapture(press.pointerId);
        canvas.onpointermove = ({ clientX }) => {
            this.dragged ||= Math.abs(clientX - press.clientX) >= LEAST_DRAG;
            if (this.dragged)
                this.show(from - (clientX - press.clientX) / width * this.length, this.length);
        };
        canvas.onlostpointercapture = () => canvas.onpointermove = null;
    }
}
