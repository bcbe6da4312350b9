// The time axis of every chart: its ticks, and the span in view, which the address holds in seconds as time=FROM-TO.

import { go, parameter, remember } from "hotloop/address.js";
import { html } from "hotloop/dom.js";

/** @typedef {{from: number, to: number}} Span in seconds */

const TICK_PIXELS = 80, LEAST_DRAG = 4, REST_MS = 150;

/**
 * Round times with their labels, far enough apart for an axis of so many PIXELS.
 * @param {Span} span
 * @param {number} pixels
 * @returns {[number, string][]}
 */
export function ticks({ from, to }, pixels) {
    const least = (to - from) * TICK_PIXELS / Math.max(1, pixels);
    const [unit, name] = least > 1800 ? [3600, "h"] : least > 30 ? [60, "min"] : [1, "s"];
    const power = 10 ** Math.floor(Math.log10(least / unit));
    const step = power * ([1, 2, 5].find(factor => factor * power * unit >= least) ?? 10);
    const first = Math.ceil(from / unit / step), last = Math.floor(to / unit / step);
    return Array.from({ length: last - first + 1 }, (_, index) => (first + index) * step)
        .map(value => [value * unit, `${Number(value.toPrecision(10))} ${name}`]);
}

/** Whether the pointer has gone too far for a click. @type {(press: MouseEvent, now: MouseEvent) => boolean} */
export const isDrag = (press, now) => Math.abs(now.clientX - press.clientX) >= LEAST_DRAG;

export class Zoom {
    /**
     * @param {string} subject "run" or "build"
     * @param {number} end of the axis
     * @param {number} least the shortest span
     * @param {() => void} draw is called in the frame after a change
     */
    constructor(subject, end, least, draw) {
        this.end = end;
        this.least = least;
        this.draw = draw;
        /** @type {Span} */
        this.span = { from: 0, to: end };
        /** Whether the last press of the pointer moved the chart, and so was no click. */
        this.dragged = false;
        this.frame = this.timer = 0;
        this.buttons = [
            html("button", { onclick: () => this.scale(0.5) }, "Zoom in"),
            html("button", { onclick: () => this.scale(2) }, "Zoom out"),
            html("button", { name: "whole", onclick: () => this.jump(0, end) }, `Whole ${subject}`),
        ];
    }

    get length() {
        return this.span.to - this.span.from;
    }

    readAddress() {
        const [from, to] = (parameter("time") ?? "").split("-").map(Number);
        if (from < to)
            this.fit(from, to - from);
        else
            this.fit(0, this.end);
    }

    /**
     * A move without a step in the history.
     * @param {number} start
     * @param {number} seconds
     */
    show(start, seconds) {
        const time = this.fit(start, seconds);
        // Browsers refuse to change the address as often as a pointer moves.
        this.timer = setTimeout(() => this.buttons[0].isConnected && remember({ time }), REST_MS);
    }

    /**
     * A move that Back undoes.
     * @param {number} start
     * @param {number} seconds
     */
    jump(start, seconds) {
        go({ time: this.fit(start, seconds) });
    }

    /**
     * Brings a time into view, large enough to be seen.
     * @param {number} start
     * @param {number} seconds
     */
    reveal(start, seconds) {
        const length = Math.min(this.length, 200 * seconds), { from, to } = this.span;
        if (length < this.length || start > to || start + seconds < from)
            this.show(start + (seconds - length) / 2, length);
    }

    /**
     * @param {number} factor
     * @param {number} fixed the time that stays where it is
     */
    scale(factor, fixed = this.span.from + this.length / 2) {
        const length = Math.max(this.least, this.length * factor);
        this.show(fixed - (fixed - this.span.from) * length / this.length, length);
    }

    /**
     * @param {KeyboardEvent} event
     * @param {number} [fixed] the time that zooming leaves where it is
     * @param {Record<string, () => unknown>} [own] a chart's own keys, which come first
     * @returns {boolean} whether the key did something
     */
    onKey(event, fixed, own) {
        const { length, span: { from } } = this;
        const action = own?.[event.key] ?? {
            "+": () => this.scale(0.5, fixed), "=": () => this.scale(0.5, fixed), "-": () => this.scale(2, fixed),
            "0": () => this.show(0, this.end),
            ArrowLeft: () => this.show(from - length / 4, length),
            ArrowRight: () => this.show(from + length / 4, length),
        }[event.key];
        if (!action || event.ctrlKey || event.metaKey || event.altKey)
            return false;
        event.preventDefault();
        action();
        return true;
    }

    /**
     * Ctrl with the wheel zooms. The wheel alone scrolls the page.
     * @param {HTMLElement} element
     * @param {(x: number) => number} timeAt
     */
    followWheel(element, timeAt) {
        element.addEventListener("wheel", event => {
            if (event.ctrlKey || event.metaKey) {
                event.preventDefault();
                this.scale(2 ** (event.deltaY / 200), timeAt(event.offsetX));
            }
        }, { passive: false });
    }

    /**
     * Dragging moves the span.
     * @param {HTMLElement} element
     * @param {(x: number) => number} timeAt
     */
    followDrag(element, timeAt) {
        element.addEventListener("pointerdown", press => {
            const { from } = this.span;
            this.dragged = false;
            element.setPointerCapture(press.pointerId);
            element.onpointermove = now => {
                this.dragged ||= isDrag(press, now);
                if (this.dragged)
                    this.show(from + timeAt(press.clientX) - timeAt(now.clientX), this.length);
            };
            element.onlostpointercapture = () => element.onpointermove = null;
        });
    }

    /**
     * Moves and widens a span until it is on the axis, and takes it.
     * @private
     * @param {number} start
     * @param {number} seconds
     * @returns {string | null} its value in the address
     */
    fit(start, seconds) {
        const length = Math.min(this.end, Math.max(this.least, seconds));
        const from = Math.max(0, Math.min(start, this.end - length));
        this.span = { from, to: from + length };
        clearTimeout(this.timer);
        cancelAnimationFrame(this.frame);
        this.frame = requestAnimationFrame(this.draw);
        return length === this.end ? null : `${from.toFixed(6)}-${this.span.to.toFixed(6)}`;
    }
}
