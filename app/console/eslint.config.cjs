// tools/lint.sh runs ESLint with this.
const { configs } = require("@eslint/js");

const message = "Data must stay text. Build nodes with common/dom.js.";
const markupSinks = ["innerHTML", "outerHTML", "insertAdjacentHTML", "setHTMLUnsafe", "srcdoc"];

module.exports = [
  configs.recommended,
  {
    rules: {
      curly: "error",
      eqeqeq: "error",
      "no-eval": "error",
      "no-restricted-properties": [
        "error",
        ...markupSinks.map((property) => ({ property, message })),
      ],
      "no-undef": "off", // tsc checks this, and knows the browser's names.
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
