// The headline figures of a run.

import { card } from "hotloop/dom.js";

/** @type {import("hotloop/views.js").View} */
export const summary = {
    id: "summary",
    title: "Summary",
    kind: "run",
    mount(root, experiment) {
        root.append(card(experiment.table("summary").heading, null));
    },
};
