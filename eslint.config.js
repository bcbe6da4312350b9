import js from "@eslint/js";
import globals from "globals";

const MARKUP = "Text must never become markup: make elements with dom.js.";

export default [js.configs.recommended, {
    languageOptions: { globals: globals.browser },
    rules: {
        "eqeqeq": "error",
        "max-len": ["error", 120],
        "no-eval": "error",
        "no-new-func": "error",
        "no-var": "error",
        "prefer-const": ["error", { destructuring: "all" }],
        "no-restricted-properties": ["error", ...["innerHTML", "outerHTML", "insertAdjacentHTML", "srcdoc", "write"]
            .map(property => ({ property, message: MARKUP }))],
    },
}];
