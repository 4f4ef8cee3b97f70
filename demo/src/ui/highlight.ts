/** Colours code that is only to be read. The classes are those that the editor uses. */

import { h } from "./dom";

/** Enough of TypeScript and WGSL for both. */
const TOKENS = {
  comment: /\/\/.*|\/\*[^]*?\*\//,
  string: /"[^"\n]*"|@\w+/,
  keyword: /\b(?:alias|await|const|else|enable|export|fn|for|from|function|if|import|let|return|struct|var|while)\b/,
  number: /\b\d[\w.]*/,
  function: /\b\w+(?=\()/,
};
const PATTERN = new RegExp(
  Object.values(TOKENS)
    .map(({ source }) => `(${source})`)
    .join("|"),
);

export function listing(source: string, label: string): HTMLElement {
  // Splitting gives plain text, and then one piece for each kind of token, over and over.
  const kinds = [undefined, ...Object.keys(TOKENS)];
  const pieces = source.split(PATTERN).map((text: string | undefined, index) => {
    const kind = kinds[index % kinds.length];
    return text && kind ? h("span", { className: `tok-${kind}` }, text) : text;
  });
  const code = h("code");
  for (const piece of pieces) if (piece) code.append(piece);
  return h("pre", { className: "listing", tabIndex: 0, role: "group", ariaLabel: label }, code);
}
