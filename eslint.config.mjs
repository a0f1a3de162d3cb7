// The explorer's files are plain scripts, which name what they share in `global` comments.
const browser = `
  atob cancelAnimationFrame console DecompressionStream document performance requestAnimationFrame
  ResizeObserver Response window`;

const rules = `
  array-callback-return constructor-super eqeqeq for-direction no-cond-assign no-const-assign
  no-constant-binary-expression no-constant-condition no-debugger no-dupe-args no-dupe-class-members
  no-dupe-else-if no-dupe-keys no-duplicate-case no-empty no-eval no-fallthrough no-func-assign
  no-global-assign no-implied-eval no-invalid-regexp no-loss-of-precision no-new-func no-redeclare
  no-self-assign no-self-compare no-sparse-arrays no-this-before-super no-undef
  no-unexpected-multiline no-unreachable no-unsafe-negation no-unsafe-optional-chaining
  no-unused-vars no-useless-assignment no-useless-escape no-var prefer-const use-isnan valid-typeof`;

const each = (words, value) =>
  Object.fromEntries(words.match(/\S+/g).map((word) => [word, value]));

export default [
  {
    files: ["hatchio/report/explorer/static/*.js"],
    languageOptions: { ecmaVersion: 2022, sourceType: "script", globals: each(browser, "readonly") },
    rules: {
      ...each(rules, "error"),
      "no-restricted-syntax": [
        "error",
        {
          selector: "Identifier[name=/^(innerHTML|outerHTML|insertAdjacentHTML|srcdoc)$/]",
          message: "Text from a file stays text: use element() or textContent.",
        },
      ],
    },
  },
];
