// Draws a build on a canvas, in bands over one time axis: concurrency, memory, the critical path and the jobs.

import { resolve, seriesColour } from "hotloop/colours.js";
import { count, duration, memory } from "hotloop/format.js";
import { describeJob, greatest, STRONG_COLOURS } from "hotloop/builds/jobs.js";
import { ticks, Zoom } from "hotloop/time_axis.js";

/** @typedef {import("hotloop/data.js").Table} Table */
/** @typedef {{top: number, height: number}} Band */

/**
 * @typedef {object} Scene
 * @property {Table} jobs
 * @property {Table} merged
 * @property {Table} load
 * @property {Record<string, any>} figures of the table `summary`
 * @property {Map<string, string>} colours by component
 */

const LEFT = 104;
const AXIS = 22, GAP = 14, CURVE = 60, PATH = 16, ALL_ROWS = 340, TALLEST_ROW = 24, LABELLED_WIDTH = 56;
const FAINT = 0.15, PALE = 0.4, LEAST_SECONDS = 0.005;

export class Chart {
    /**
     * @param {HTMLCanvasElement} canvas
     * @param {Scene} scene
     */
    constructor(canvas, scene) {
        this.canvas = canvas;
        this.pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
        this.scene = scene;
        this.ranks = new Map([...scene.colours.keys()].map((name, rank) => [name, rank]));
        this.palette = Array.from({ length: STRONG_COLOURS }, (_, index) => resolve(seriesColour(index)));
        this.ink = Object.fromEntries(["text", "muted", "line", "card", "bar", "bad", "others"]
            .map(name => [name, resolve(`var(--${name})`)]));
        this.zoom = new Zoom("build", scene.load.values("end_s").at(-1) || 1, LEAST_SECONDS, () => this.draw());
        /** @type {{job: number | null, component: string | null}} */
        this.choice = { job: null, component: null };
        this.width = 1;

        const rows = 1 + Math.max(greatest(scene.jobs.values("row")), greatest(scene.merged.values("row")));
        this.rowHeight = Math.max(1, Math.min(TALLEST_ROW, Math.floor(ALL_ROWS / rows)));
        this.height = AXIS;
        this.concurrency = this.addBand(CURVE);
        this.memory = scene.figures.peak_total_rss_mb === null ? null : this.addBand(CURVE);
        this.path = this.addBand(PATH);
        this.rows = this.addBand(rows * this.rowHeight);
    }

    /**
     * @private
     * @param {number} height
     * @returns {Band}
     */
    addBand(height) {
        this.height += height + GAP;
        return { top: this.height - height - GAP / 2, height };
    }

    get span() {
        return this.zoom.span;
    }

    /** @param {number} time */
    xOf(time) {
        return LEFT + (time - this.span.from) / (this.span.to - this.span.from) * this.width;
    }

    /** @param {number} x */
    timeAt(x) {
        return this.span.from + (x - LEFT) / this.width * (this.span.to - this.span.from);
    }

    /**
     * The job at a point, or within a pixel or two of it; or -1.
     * @param {number} x
     * @param {number} y
     */
    jobAt(x, y, table = this.scene.jobs) {
        const starts = table.values("start_s"), walls = table.values("wall_s"), rows = table.values("row");
        const onPath = table === this.scene.jobs && y >= this.path.top && y < this.path.top + PATH;
        const critical = this.scene.jobs.values("critical");
        const row = Math.floor((y - this.rows.top) / this.rowHeight), time = this.timeAt(x);
        /** @param {number} slack */
        const find = slack => starts.findIndex((start, job) => (onPath ? critical[job] : rows[job] === row)
            && start - slack <= time && time <= start + walls[job] + slack);
        const exact = find(0);
        return x < LEFT ? -1 : exact >= 0 ? exact : find(this.timeAt(x + 2) - time);
    }

    /**
     * @param {number} x
     * @param {number} y
     * @returns {string | null}
     */
    tipAt(x, y) {
        const { jobs, merged, load } = this.scene;
        for (const table of [jobs, merged]) {
            const job = this.jobAt(x, y, table);
            if (job >= 0)
                return describeJob(table.row(job)).join("\n");
        }
        const index = load.values("end_s").findIndex(end => end >= this.timeAt(x));
        if (x < LEFT || y >= this.path.top || index < 0)
            return null;
        const slice = load.row(index);
        return [`At ${duration(slice.start_s)}`, `Jobs: ${count(slice.peak_concurrency)}`,
            `Memory: ${memory(slice.peak_total_rss_mb)}`].join("\n");
    }

    draw() {
        const { canvas, pen, scene: { figures, jobs, merged } } = this;
        canvas.style.height = `${this.height}px`;
        canvas.width = canvas.clientWidth * devicePixelRatio;
        canvas.height = this.height * devicePixelRatio;
        this.width = Math.max(1, canvas.clientWidth - LEFT);
        pen.scale(devicePixelRatio, devicePixelRatio);
        pen.font = "12px system-ui, sans-serif";
        pen.textBaseline = "middle";
        this.drawAxis();
        this.drawCurve(this.concurrency, "Jobs at once", "avg_concurrency", figures.cpus, count, "CPUs");
        if (this.memory)
            this.drawCurve(this.memory, "Memory", "peak_total_rss_mb", figures.memory_limit_mb, memory, "limit");
        this.label("Critical path", 0, this.path.top + PATH / 2);
        this.label("Jobs", 0, this.rows.top + Math.min(this.rows.height, PATH) / 2);
        pen.rect(LEFT, 0, this.width, this.height);
        pen.clip();
        this.drawBars(merged);
        this.drawBars(jobs);
        this.drawMarks();
    }

    /**
     * @private
     * @param {string} text
     * @param {number} x
     * @param {number} y
     */
    label(text, x, y, colour = this.ink.text) {
        this.pen.fillStyle = colour;
        this.pen.fillText(text, x, y);
    }

    /** @private */
    drawAxis() {
        for (const [time, label] of ticks(this.span, this.width)) {
            const x = Math.round(this.xOf(time));
            this.pen.fillStyle = this.ink.line;
            this.pen.fillRect(x, 4, 1, this.height);
            if (x + 4 + this.pen.measureText(label).width < LEFT + this.width)
                this.label(label, x + 4, AXIS / 2, this.ink.muted);
        }
    }

    /**
     * The greatest of a column of the load under each pixel.
     * @private
     * @param {string} key
     */
    peaks(key) {
        const { load } = this.scene, starts = load.values("start_s"), ends = load.values("end_s");
        const peaks = new Float64Array(Math.ceil(this.width));
        load.values(key).forEach((value, slice) => {
            const last = Math.min(peaks.length, this.xOf(ends[slice]) - LEFT);
            for (let x = Math.max(0, Math.floor(this.xOf(starts[slice]) - LEFT)); x < last; x++)
                peaks[x] = Math.max(peaks[x], value);
        });
        return peaks;
    }

    /**
     * A limit far above the curve would flatten it, and is only named.
     * @private
     * @param {Band} band
     * @param {string} title
     * @param {string} key
     * @param {number | null} limit
     * @param {(value: number) => string} word
     * @param {string} limitName
     */
    drawCurve({ top, height }, title, key, limit, word, limitName) {
        const { pen, ink } = this, { load } = this.scene;
        const peak = greatest(load.values(key === "avg_concurrency" ? "peak_concurrency" : key));
        const drawnLimit = limit && limit <= 8 * peak ? limit : 0;
        const scale = height / (Math.max(peak, drawnLimit) || 1);
        pen.fillStyle = ink.bar;
        this.peaks(key).forEach((value, x) => pen.fillRect(LEFT + x, top + height, 1, -value * scale));
        this.label(title, 0, top + 8);
        this.label(`peak ${word(peak)}`, 0, top + 24, ink.muted);
        if (limit)
            this.label(`${limitName} ${word(limit)}`, 0, top + 40, drawnLimit ? ink.bad : ink.muted);
        pen.fillStyle = ink.bad;
        for (let x = 0; drawnLimit && x < this.width; x += 8)
            pen.fillRect(LEFT + x, Math.round(top + height - drawnLimit * scale), 5, 1);
    }

    /**
     * @private
     * @param {Table} table
     * @returns {(job: number) => [number, number, number, number] | null} its rectangle, if it is in view
     */
    boxes(table) {
        const starts = table.values("start_s"), walls = table.values("wall_s"), rows = table.values("row");
        const height = this.rowHeight - Number(this.rowHeight > 3);
        return job => {
            if (starts[job] > this.span.to || starts[job] + walls[job] < this.span.from)
                return null;
            const left = Math.round(Math.max(LEFT - 2, this.xOf(starts[job])));
            const width = Math.round(Math.min(LEFT + this.width + 2, this.xOf(starts[job] + walls[job]))) - left;
            return [left, this.rows.top + rows[job] * this.rowHeight, Math.max(1, width - Number(width > 4)), height];
        };
    }

    /**
     * Sets the pen to a component's colour. One that is picked out is strong, and then all others are faint.
     * @private
     * @param {string} component
     */
    dip(component) {
        const rank = this.ranks.get(component) ?? 0, picked = this.choice.component;
        this.pen.fillStyle = this.palette[rank % STRONG_COLOURS];
        if (picked === null)
            this.pen.globalAlpha = rank < STRONG_COLOURS ? 1 : PALE;
        else
            this.pen.globalAlpha = component === picked ? 1 : FAINT;
    }

    /**
     * @private
     * @param {Table} table
     */
    drawBars(table) {
        const { pen, choice } = this, boxOf = this.boxes(table), names = table.cells.get("name");
        /** @type {Map<number, number>} how far each row is painted, so that no pixel is painted for many jobs */
        const painted = new Map();
        table.values("component").forEach((component, job) => {
            const box = boxOf(job), picked = component === choice.component;
            if (!box || (!picked && box[0] + box[2] <= (painted.get(box[1]) ?? 0)))
                return;
            painted.set(box[1], box[0] + box[2]);
            this.dip(component);
            if (!names)
                pen.fillStyle = this.ink.others;
            pen.fillRect(...box);
            if (names && box[2] >= LABELLED_WIDTH && box[3] >= PATH)
                this.drawName(String(names[job]), box);
        });
        pen.globalAlpha = 1;
    }

    /**
     * In a colour that stands out from the present fill.
     * @private
     * @param {string} name
     * @param {number[]} box
     */
    drawName(name, [x, y, width, height]) {
        const { pen } = this, green = parseInt(String(pen.fillStyle).slice(3, 5), 16);
        let text = (name.includes(" ") ? name : name.slice(name.lastIndexOf("/") + 1)).slice(0, width / 4);
        while (text.length > 2 && pen.measureText(text).width > width - 8)
            text = `${text.slice(0, -2)}…`;
        const colour = pen.globalAlpha < 1 ? this.ink.text : green < 128 ? "#fff" : "#000";
        pen.globalAlpha = 1;
        this.label(text, x + 4, y + height / 2 + 1, colour);
    }

    /**
     * The critical path, the failed jobs and the chosen one. Each differs in shape, not only in colour.
     * @private
     */
    drawMarks() {
        const { pen, ink, scene: { jobs } } = this, boxOf = this.boxes(jobs), components = jobs.values("component");
        jobs.values("critical").forEach((critical, job) => {
            const box = critical && boxOf(job);
            if (!box)
                return;
            this.dip(components[job]);
            pen.fillRect(box[0], this.path.top, box[2], PATH);
            Object.assign(pen, { fillStyle: ink.text, globalAlpha: 1 });
            pen.fillRect(box[0], this.path.top + PATH, box[2], -3);
            pen.fillRect(box[0], box[1] + box[3], box[2], -Math.min(3, box[3]));
        });
        jobs.values("failure").forEach((failure, job) => {
            const box = failure && boxOf(job);
            if (box)
                this.drawCross(Math.min(box[0] + box[2], LEFT + this.width - 7), box[1] + box[3] / 2);
        });
        const chosen = this.choice.job !== null && boxOf(this.choice.job);
        if (chosen) {
            const [x, y, width, height] = chosen;
            Object.assign(pen, { strokeStyle: ink.text, fillStyle: ink.text, lineWidth: 2 });
            pen.strokeRect(x - 2, y - 2, width + 4, height + 4);
            pen.globalAlpha = FAINT;
            pen.fillRect(x, AXIS, width, this.height);
        }
    }

    /**
     * @private
     * @param {number} x
     * @param {number} y
     */
    drawCross(x, y) {
        const cross = new Path2D(`M${x - 4} ${y - 4}l8 8m0 -8l-8 8`);
        Object.assign(this.pen, { strokeStyle: this.ink.card, lineWidth: 6, lineCap: "round" }).stroke(cross);
        Object.assign(this.pen, { strokeStyle: this.ink.bad, lineWidth: 2.5 }).stroke(cross);
    }
}
